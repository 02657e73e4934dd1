#include "backends/common/dct/problem.hpp"

#include <algorithm>

namespace sheaf::impl {

FftProblem DctProblem::outline() const {
  FftProblem fft;
  fft.precision = precision;
  // The strides of a split complex side count scalars, as these do.
  fft.split = true;
  for (const DctAxis& axis : axes) fft.axes.push_back(axis);
  fft.batch = batch;
  fft.scale = scale;
  return fft;
}

bool DctProblem::fits_in_place() const {
  const auto is_same_axis = [](const DctAxis& axis) { return axis.in_extent < 2 || axis.in_stride == axis.out_stride; };
  const auto is_same_batch = [](const FftBatchAxis& axis) { return axis.in_stride == axis.out_stride; };
  return std::all_of(axes.begin(), axes.end(), is_same_axis) && std::all_of(batch.begin(), batch.end(), is_same_batch);
}

Layout DctProblem::in_layout() const { return outline().in_layout(); }
Layout DctProblem::out_layout() const { return outline().out_layout(); }

LoopAxis DctProblem::loop_along(const FftBatchAxis& axis) const {
  return {axis.length, {axis.in_stride * bytes_of(precision), axis.out_stride * bytes_of(precision)}};
}

void DctProblem::normalize() {
  FftProblem fft = outline();
  fft.normalize();
  batch = fft.batch;
  insertion_sort(axes.begin(), axes.end(),
                 [](const DctAxis& a, const DctAxis& b) { return magnitude(a.out_stride) > magnitude(b.out_stride); });
}

}  // namespace sheaf::impl
