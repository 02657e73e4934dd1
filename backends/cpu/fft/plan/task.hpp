// A task is what the parts of the engine ask of each other: a transform, the loops around it, and where its data is.

#pragma once

#include <vector>

#include "backends/common/fft/problem.hpp"
#include "backends/cpu/fft/steps/step.hpp"

namespace sheaf::impl::cpu::fft {

// What a step must do besides the transform, and what it may count on.
struct Conditions {
  enum Aliasing : uint8_t {
    apart,
    by_item,  // an item's output may overwrite its input
    by_line,  // and each line along the last axis overwrites only itself
  };

  double scale = 1;
  Aliasing aliasing = apart;
  int threads = 1;
  bool cold_in = false, cold_out = false;  // not in cache, and not being fetched
};

// A transform in nested loops, with strides in bytes.
struct Task : Conditions {
  FftKind kind = FftKind::forward;
  Real in_real = Real::f32, out_real = Real::f32;
  bool destroy_input = false;
  std::vector<FftAxis> axes{};
  Loop items{1, 0, 0};        // the step's own loop
  std::vector<Loop> loops{};  // within an item, outermost first

  bool is_inverse() const { return kind == FftKind::inverse || kind == FftKind::real_inverse; }
  bool is_real() const { return kind == FftKind::real_forward || kind == FftKind::real_inverse; }
  ElementType in_type() const { return {in_real, kind != FftKind::real_forward}; }
  ElementType out_type() const { return {out_real, kind != FftKind::real_inverse}; }
  int64_t padded_in_extent(size_t axis) const { return extent(axis, FftKind::real_inverse); }
  int64_t out_extent(size_t axis) const { return extent(axis, FftKind::real_forward); }

  // The innermost loop is contiguous on both sides of a complex transform.
  bool has_columns() const {
    return !is_real() && axes.back().length > 1 && !loops.empty() && loops.back().in_step == in_type().bytes() &&
           loops.back().out_step == out_type().bytes();
  }

 private:
  int64_t extent(size_t axis, FftKind halving) const {
    return kind == halving && axis + 1 == axes.size() ? axes[axis].length / 2 + 1 : axes[axis].length;
  }
};

}  // namespace sheaf::impl::cpu::fft
