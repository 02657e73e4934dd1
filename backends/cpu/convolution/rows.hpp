#pragma once

#include "backends/common/convolution/problem.hpp"

namespace sheaf::impl::cpu {

// Takes several axes: FFTs of a tile's rows, the convolution of columns.hpp down the first axis, and inverse FFTs of
// the rows. Rows of padding, and rows that are not wanted, get no FFT.
Attempt<ConvolutionProblem> plan_convolution_by_rows(const ConvolutionProblem& problem, const Planner& planner);
inline constexpr Implementation<ConvolutionProblem> kConvolutionByRows{"convolution.rows", plan_convolution_by_rows};

}  // namespace sheaf::impl::cpu
