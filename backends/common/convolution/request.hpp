#pragma once

#include "backends/common/array_operation.hpp"
#include "backends/common/convolution/problem.hpp"

namespace sheaf::impl {

// A checked convolution descriptor. Its tiles are not chosen yet, since they depend on the backend.
struct ConvolutionRequest : ArrayRequest {
  // The outputs are the points from `offset` on of the full convolution.
  struct Axis {
    int64_t in_extent, in_stride, out_extent, out_stride;
    int64_t kernel_extent, kernel_stride;  // the extent counts samples, also if the kernel is a spectrum
    int64_t offset;
  };
  struct BatchAxis {
    int64_t length, in_stride, out_stride, kernel_stride;
  };

  Layout kernel;
  ElementType type;
  bool circular = false, correlate = false, kernel_is_spectrum = false;
  // These are empty if there is no work. A real kernel's spectrum is halved along the last axis.
  Axes<Axis> axes;        // as they were listed, until `sort_axes`
  Axes<BatchAxis> batch;  // as in a ConvolutionProblem
};

ConvolutionRequest checked_request(const sheaf_convolution_desc* desc);

// Puts the axes in the order of the output's memory, as far as a given half spectrum allows.
void sort_axes(ConvolutionRequest& request);

// With the tiles that cost least.
ConvolutionProblem tiled_problem(const ConvolutionRequest& request, const Planner& planner);

}  // namespace sheaf::impl
