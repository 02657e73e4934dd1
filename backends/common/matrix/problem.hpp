#pragma once

#include <array>
#include <cstdint>

#include "backends/common/axes.hpp"
#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"
#include "backends/common/plan.hpp"
#include "sheaf.h"

namespace sheaf::impl {

// Strides count elements of their operand's type, and may be negative; a source's may be zero.
struct MatrixAxis {
  int64_t length;
  int64_t out_stride;
  std::array<int64_t, 2> in_stride;
};

struct MatrixSource {
  ElementType type;
  bool conjugate = false;  // only of a complex type
  bool by_pointer = false;
  // Even with `none`, a source with the output's strides and element size may *be* the output: every implementation
  // reads each element before it writes it, and writes it once. `in_place` is for other layouts at the output's
  // address; where a pointer array takes part, each item may be at its output's address or apart from it.
  Overlap overlap = Overlap::none;
};

struct MatrixOperands {
  // Exactly 1 multiplies nothing, so bits survive. One without an imaginary part multiplies as a real number.
  std::array<sheaf_scalar, 2> alpha;
  std::array<const void*, 2> in;
  void* out;
};

// out = Σ alpha·source over an N-dimensional index space: a copy, an add, or with no source a fill with zeros. Two
// sources have the output's type; one may have another precision. Arithmetic is in the wider type, at least f32, and
// the result is rounded once.
struct MatrixProblem {
  using Operands = MatrixOperands;

  // Sorted by falling |out_stride| and fused; none has length 1, so a single element has no axis. But with any
  // pointer array, axes[0] counts the items, whatever its length, and its stride is 0 for those operands.
  Axes<MatrixAxis> axes;
  StaticVector<MatrixSource, 2> sources;
  ElementType out_type;
  bool out_by_pointer = false;
  // The axes are exactly (item, column, row), unsorted, and only elements with row >= column are read and written.
  bool lower_triangle = false;

  bool has_pointer_arrays() const {
    bool any = out_by_pointer;
    for (const MatrixSource& source : sources) any |= source.by_pointer;
    return any;
  }
  bool overlaps() const {
    bool any = false;
    for (const MatrixSource& source : sources) any |= source.overlap != Overlap::none;
    return any;
  }
  int64_t element_count() const {
    int64_t count = 1;
    for (const MatrixAxis& axis : axes) count *= axis.length;
    return count;
  }

  Layout in_layout(int source) const;
  Layout out_layout() const;

  // Establishes the order above.
  void normalize();
};

using MatrixPlan = Plan<MatrixProblem>;

// Of a multiple of four bytes.
MatrixProblem zero_fill(int64_t bytes);

inline constexpr sheaf_scalar kOne{1, 0};

inline MatrixOperands copy_operands(const void* in, void* out, sheaf_scalar alpha = kOne) {
  return {{alpha, kOne}, {in, nullptr}, out};
}

}  // namespace sheaf::impl
