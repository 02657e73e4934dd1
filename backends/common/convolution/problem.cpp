#include "backends/common/convolution/problem.hpp"

namespace sheaf::impl {

int64_t ConvolutionProblem::tile_count() const {
  int64_t count = 1;
  for (const ConvolutionAxis& axis : axes) count *= axis.tiles();
  return count;
}

int64_t ConvolutionProblem::tile_size() const {
  int64_t size = 1;
  for (const ConvolutionAxis& axis : axes) size = capped_product(size, axis.length);
  return size;
}

Layout ConvolutionProblem::in_layout() const {
  Layout layout{type.bytes(), {}};
  for (const ConvolutionBatchAxis& axis : batch) layout.dimensions.push_back({axis.length, axis.in_stride});
  for (const ConvolutionAxis& axis : axes) layout.dimensions.push_back({axis.in_extent, axis.in_stride});
  return layout;
}

Layout ConvolutionProblem::out_layout() const {
  Layout layout{type.bytes(), {}};
  for (const ConvolutionBatchAxis& axis : batch) layout.dimensions.push_back({axis.length, axis.out_stride});
  for (const ConvolutionAxis& axis : axes) layout.dimensions.push_back({axis.out_extent, axis.out_stride});
  return layout;
}

bool ConvolutionProblem::fits_in_place() const {
  for (int axis = 0; axis < batch.size(); ++axis) {
    if (!separates(in_layout(), out_layout(), axis)) return false;
  }
  return true;
}

LoopAxis ConvolutionProblem::loop_along(const ConvolutionBatchAxis& axis) const {
  LoopAxis loop{axis.length, {axis.in_stride * type.bytes(), axis.out_stride * type.bytes()}};
  loop.step[kSpectrumStep] = axis.spectrum_stride * 2 * bytes_of(type.real);
  return loop;
}

}  // namespace sheaf::impl
