#pragma once

#include "backends/common/stft/problem.hpp"

namespace sheaf::impl {

// The two halves of the next.
PlanPtr<StftProblem> plan_forward_stft(const StftProblem& problem, const Planner& planner);
PlanPtr<StftProblem> plan_inverse_stft(const StftProblem& problem, const Planner& planner);

// Takes a few frames at a time through a child FFT. It takes every problem without overlap.
inline Attempt<StftProblem> plan_stft_by_fft(const StftProblem& problem, const Planner& planner) {
  if (problem.overlap != Overlap::none) return Decline{"the input or the window overlaps the output"};
  return problem.is_inverse() ? plan_inverse_stft(problem, planner) : plan_forward_stft(problem, planner);
}
inline constexpr Implementation<StftProblem> kStftByFft{"stft.fft", plan_stft_by_fft};

// Takes the others: it copies the input and the window first.
Attempt<StftProblem> plan_staged_stft(const StftProblem& problem, const Planner& planner);
inline constexpr Implementation<StftProblem> kStagedStft{"stft.staged", plan_staged_stft, true};

}  // namespace sheaf::impl
