#pragma once

#include "backends/common/convolution/problem.hpp"

namespace sheaf::impl {

// Takes small chunks of tiles through a child FFT, the product and an inverse FFT. It takes every problem whose output
// overwrites no input that is still needed.
Attempt<ConvolutionProblem> plan_convolution_by_fft(const ConvolutionProblem& problem, const Planner& planner);
inline constexpr Implementation<ConvolutionProblem> kConvolutionByFft{"convolution.fft", plan_convolution_by_fft};

// Takes the others: it copies the input, in chunks of the batch if it can, and convolves the copy.
Attempt<ConvolutionProblem> plan_staged_convolution(const ConvolutionProblem& problem, const Planner& planner);
inline constexpr Implementation<ConvolutionProblem> kStagedConvolution{"convolution.staged", plan_staged_convolution,
                                                                       true};

}  // namespace sheaf::impl
