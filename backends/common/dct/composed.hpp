#pragma once

#include "backends/common/dct/problem.hpp"

namespace sheaf::impl {

// Takes contiguous f32 or f64 lines without padding: a map of each line, a child FFT, and another map.
Attempt<DctProblem> plan_dct_by_fft(const DctProblem& problem, const Planner& planner);
inline constexpr Implementation<DctProblem> kDctByFft{"dct.fft", plan_dct_by_fft};

// Takes several axes of f32 or f64, one after the other, in the output.
Attempt<DctProblem> plan_dct_axes(const DctProblem& problem, const Planner& planner);
inline constexpr Implementation<DctProblem> kDctAxes{"dct.axes", plan_dct_axes, true};

// Takes everything: packs chunks of the batch, transforms them in place, and unpacks.
Attempt<DctProblem> plan_general_dct(const DctProblem& problem, const Planner& planner);
inline constexpr Implementation<DctProblem> kGeneralDct{"dct.general", plan_general_dct, true};

}  // namespace sheaf::impl
