// The implementation `fft.simd`, which is the FFT engine as the rest of the library sees it.
#pragma once

#include "backends/common/fft/problem.hpp"

namespace sheaf::impl::cpu {

// Sheaf's own FFT: any length, axes, strides and storage type.
Attempt<FftProblem> plan_simd_fft(const FftProblem& problem, const Planner& planner);
const char* simd_fft_way_at(int index);
inline constexpr Implementation<FftProblem> kSimdFft{"fft.simd", plan_simd_fft, false, simd_fft_way_at};

}  // namespace sheaf::impl::cpu
