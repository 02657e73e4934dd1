#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "sheaf/plan.hpp"

namespace sheaf {

// Element (i, j) of matrix k is at k*batch_stride + i*row_stride + j*col_stride. rows and cols are as stored.
struct MatrixBatch {
  int64_t count = 0, rows = 0, cols = 0;
  int64_t batch_stride = 0, row_stride = 0, col_stride = 0;
  bool by_pointer = false;  // the data is an array of `count` pointers, and batch_stride is ignored

  constexpr MatrixBatch as_pointer_array() const { return {count, rows, cols, 0, row_stride, col_stride, true}; }
  // The first matrix, for each of `items`. A plan takes this with Flags::broadcast.
  constexpr MatrixBatch broadcast(int64_t items) const { return {items, rows, cols, 0, row_stride, col_stride}; }
};

namespace detail {

inline MatrixBatch untyped(const sheaf_matrix_batch& batch) {
  return {batch.count, batch.rows, batch.cols, batch.batch_stride, batch.row_stride, batch.col_stride};
}

template <Element T>
sheaf_matrix_batch typed(const MatrixBatch& batch) {
  return {.dtype = kDtype<T>,
          .addressing = batch.by_pointer ? SHEAF_POINTER_ARRAY : SHEAF_STRIDED,
          .count = batch.count,
          .rows = batch.rows,
          .cols = batch.cols,
          .batch_stride = batch.batch_stride,
          .row_stride = batch.row_stride,
          .col_stride = batch.col_stride};
}

struct BatchReach {
  Reach bytes;
  bool by_pointer = false;
};

[[noreturn]] inline void wrong_addressing(const char* name, bool by_pointer) {
  throw Error(SHEAF_INVALID_ARGUMENT,
              std::string(name) + (by_pointer ? " holds elements, but the plan takes a pointer array"
                                              : " holds pointers, but the plan takes a strided batch"));
}

}  // namespace detail

// `count` dense matrices, one after the other.
inline MatrixBatch row_major(int64_t count, int64_t rows, int64_t cols) {
  return detail::untyped(sheaf_row_major(SHEAF_F32, count, rows, cols));
}
inline MatrixBatch col_major(int64_t count, int64_t rows, int64_t cols) {
  return detail::untyped(sheaf_col_major(SHEAF_F32, count, rows, cols));
}

// With a batch_stride of 1, and the others padded to suit the cache. Interleaved<T> owns such storage.
template <Element T>
MatrixBatch interleaved(int64_t count, int64_t rows, int64_t cols) {
  return detail::untyped(sheaf_interleaved(kDtype<T>, count, rows, cols));
}

// A batch's data: whatever converts to a span of its elements or, for a pointer array, to a span of pointers.
template <class T>
class Matrices {
 public:
  Matrices() = default;
  template <std::convertible_to<std::span<T>> Range>
  Matrices(Range&& elements) : elements_(std::forward<Range>(elements)) {}  // NOLINT(bugprone-forwarding-*)
  template <std::convertible_to<std::span<T* const>> Range>
  Matrices(Range&& pointers) : pointers_(std::forward<Range>(pointers)) {}  // NOLINT(bugprone-forwarding-*)

  // The C API's data argument.
  void* origin(const char* name, const detail::BatchReach& reach) const {
    if (reach.by_pointer ? !elements_.empty() : !pointers_.empty()) detail::wrong_addressing(name, reach.by_pointer);
    return const_cast<void*>(reach.by_pointer ? static_cast<const void*>(reach.bytes.origin(name, pointers_))
                                              : reach.bytes.origin(name, elements_));
  }

 private:
  std::span<T> elements_;
  std::span<T* const> pointers_;
};

}  // namespace sheaf
