#pragma once

#include "backends/common/convolution/problem.hpp"

namespace sheaf::impl::cpu {

// Takes long signals with short kernels. Neighbouring tiles of a signal lie across the lanes, and a real signal has one
// tile in the real parts and the next in the imaginary parts, so no spectrum is reordered or untangled.
Attempt<ConvolutionProblem> plan_convolution_in_lanes(const ConvolutionProblem& problem, const Planner& planner);
inline constexpr Implementation<ConvolutionProblem> kConvolutionInLanes{"convolution.lanes", plan_convolution_in_lanes};

}  // namespace sheaf::impl::cpu
