#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sheaf/batch.hpp"

namespace sheaf {

// A batch of matrices in interleaved storage, which is the fast way to chain factors, solves and products. It converts
// to a MatrixBatch for making a plan, and to its data for executing one. The elements start uninitialised. On a GPU,
// reach them by a CopyPlan, and not by the two accessors.
template <Element T>
class Interleaved {
 public:
  Interleaved(const Handle& handle, int64_t count, int64_t rows, int64_t cols)
      : layout_(interleaved<T>(count, rows, cols)), elements_(handle, size_of(layout_)) {}

  const MatrixBatch& layout() const { return layout_; }
  operator const MatrixBatch&() const { return layout_; }

  // Element (i, j) of matrix k.
  T& operator()(int64_t k, int64_t i, int64_t j) { return data()[offset(i, j) + k]; }
  const T& operator()(int64_t k, int64_t i, int64_t j) const { return data()[offset(i, j) + k]; }

  // Element (i, j) of all matrices. A loop over these vectorises.
  std::span<T> across(int64_t i, int64_t j) { return {data() + offset(i, j), static_cast<size_t>(layout_.count)}; }
  std::span<const T> across(int64_t i, int64_t j) const {
    return {data() + offset(i, j), static_cast<size_t>(layout_.count)};
  }

  // The whole storage, with its padding.
  size_t size() const { return elements_.size(); }
  T* data() { return elements_.data(); }
  const T* data() const { return elements_.data(); }
  T* begin() { return elements_.begin(); }
  const T* begin() const { return elements_.begin(); }
  T* end() { return elements_.end(); }
  const T* end() const { return elements_.end(); }

 private:
  static size_t size_of(const MatrixBatch& layout) {
    if (layout.count < 0 || layout.rows < 0 || layout.cols < 0) {
      throw Error(SHEAF_INVALID_ARGUMENT, "count, rows and cols must not be negative");
    }
    // In doubles, since the strides of an absurd batch have wrapped around. A Buffer refuses the largest size.
    const auto padded = [](int64_t extent) { return static_cast<double>(extent) + 64; };
    if (padded(layout.count) * padded(layout.rows) * padded(layout.cols) > 0x1p62) return SIZE_MAX;
    return static_cast<size_t>(layout.rows * layout.row_stride);
  }

  int64_t offset(int64_t i, int64_t j) const { return i * layout_.row_stride + j * layout_.col_stride; }

  MatrixBatch layout_;
  Buffer<T> elements_;
};

}  // namespace sheaf
