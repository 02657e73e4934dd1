#pragma once

#include "backends/common/chunks.hpp"
#include "backends/common/fft/problem.hpp"

namespace sheaf::impl {

struct DctKind {
  int type;  // 1 to 4
  bool sine;

  // A transform of n points is part of a DFT of this many.
  long double logical_size(long double n) const { return 2 * (type > 1 ? n : sine ? n + 1 : n - 1); }
};

struct DctAxis : FftAxis {
  DctKind kind;
};

struct DctOperands {
  const void* in;
  void* out;
};

inline DctOperands advanced(const DctOperands& operands, const OperandOffsets& offsets) {
  return {advanced(operands.in, offsets[0]), advanced(operands.out, offsets[1])};
}

// Cosine and sine transforms along some axes of a real array.
struct DctProblem {
  using Operands = DctOperands;

  Real precision = Real::f32;
  Axes<DctAxis> axes;        // at least one, sorted by falling |out_stride|; each has its `listed`
  Axes<FftBatchAxis> batch;  // as in an FftProblem
  double scale = 1;
  bool orthogonalize = false;
  Overlap overlap = Overlap::none;  // `in_place` also means that the two sides have the same strides
  bool complex_aligned = true;

  // The shapes, the strides and the scale, as those of an FFT whose elements are not halved.
  FftProblem outline() const;
  bool has_extreme_scale() const { return outline().has_extreme_scale(); }
  bool fits_in_place() const;

  Layout in_layout() const;
  Layout out_layout() const;
  LoopAxis loop_along(const FftBatchAxis& axis) const;

  // Establishes the order above.
  void normalize();
};

using DctPlan = Plan<DctProblem>;

}  // namespace sheaf::impl
