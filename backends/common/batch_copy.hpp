#pragma once

#include <cstdint>

#include "backends/common/matrix/problem.hpp"

// What a composed plan needs to pack a batch of matrices into its workspace, and to unpack it.
namespace sheaf::impl {

// Dense and column-major.
inline BatchStrides packed_strides(int64_t count, int64_t rows, int64_t cols) {
  return {count > 1 ? rows * cols : 0, rows > 1 ? 1 : 0, cols > 1 ? rows : 0, false};
}

inline BatchStrides transposed(const BatchStrides& strides) {
  return {strides.batch, strides.col, strides.row, strides.by_pointer};
}

struct BatchCopy {
  ElementType type;
  int64_t count, rows, cols;
  BatchStrides from, to;
  bool conjugate = false;
  bool lower_triangle = false;

  MatrixProblem problem() const {
    MatrixProblem copy;
    copy.lower_triangle = lower_triangle;
    copy.axes = {{count, to.batch, {from.batch, 0}}, {cols, to.col, {from.col, 0}}, {rows, to.row, {from.row, 0}}};
    copy.sources.push_back({type, conjugate, from.by_pointer});
    copy.out_type = type;
    copy.out_by_pointer = to.by_pointer;
    copy.normalize();
    return copy;
  }
};

}  // namespace sheaf::impl
