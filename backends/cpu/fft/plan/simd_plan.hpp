#pragma once

#include "backends/common/fft/problem.hpp"

namespace sheaf::impl::cpu {

// Sheaf's own FFT: any length, axes, strides and storage type.
Attempt<FftProblem> plan_simd_fft(const FftProblem& problem, const Planner& planner);
inline constexpr Implementation<FftProblem> kSimdFft{"fft.simd", plan_simd_fft};

}  // namespace sheaf::impl::cpu
