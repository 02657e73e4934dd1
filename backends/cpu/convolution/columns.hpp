#pragma once

#include "backends/common/convolution/problem.hpp"

namespace sheaf::impl::cpu {

// Takes one complex axis whose items are neighbouring columns, and convolves a vector of them in three to five sweeps.
// That is the work between the FFTs of an image's rows.
Attempt<ConvolutionProblem> plan_convolution_in_columns(const ConvolutionProblem& problem, const Planner& planner);
inline constexpr Implementation<ConvolutionProblem> kConvolutionInColumns{"convolution.columns",
                                                                          plan_convolution_in_columns};

}  // namespace sheaf::impl::cpu
