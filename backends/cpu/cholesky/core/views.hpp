// How kernels address matrices, and the few helpers that all of them use.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"
#include "backends/common/portable.hpp"

namespace sheaf::impl::cpu {

// The most matrices that a kernel with one matrix in each lane takes at a time.
inline constexpr int kMostMatricesPerRound = 128;

// A size or stride that the compiler knows.
template <int64_t Value>
using Fixed = std::integral_constant<int64_t, Value>;

// The product of two strides or signs, which stays Fixed if both are.
template <int64_t A, int64_t B>
constexpr Fixed<A * B> times(Fixed<A> /*a*/, Fixed<B> /*b*/) {
  return {};
}
constexpr int64_t times(int64_t a, int64_t b) { return a * b; }

// Hides a value from the optimiser, which would otherwise precompute every address in a loop nest and spill most.
template <class Integer>
SHEAF_ALWAYS_INLINE inline Integer opaque(Integer value) {
  asm volatile("" : "+r"(value));
  return value;
}

// A matrix of numbers or of vectors. The strides count reals, and are Fixed where the compiler should know them.
template <class T, class RowStride = int64_t, class ColStride = int64_t>
struct View {
  T* origin;
  RowStride row;
  ColStride col;

  SHEAF_ALWAYS_INLINE T* at(int64_t i, int64_t j) const { return origin + i * row + j * col; }
  SHEAF_ALWAYS_INLINE View from(int64_t i, int64_t j) const { return {at(i, j), row, col}; }
  SHEAF_ALWAYS_INLINE View shifted(int64_t reals) const { return {origin + reals, row, col}; }
};

template <class T, class RowStride, class ColStride>
View(T*, RowStride, ColStride) -> View<T, RowStride, ColStride>;

// All matrices of one operand, be it an input or an output. An element is `Parts` reals: two if it is complex.
template <class T, int Parts>
struct Batch {
  const void* data;
  BatchStrides strides;

  T* item(int64_t index) const {
    return strides.by_pointer ? static_cast<T* const*>(data)[index]
                              : static_cast<T*>(const_cast<void*>(data)) + index * strides.batch * Parts;
  }
  View<T> matrix(int64_t index) const { return {item(index), strides.row * Parts, strides.col * Parts}; }
};

// The same for code that knows the type only at run time.
inline void* item_of(const void* data, const BatchStrides& strides, ElementType type, int64_t index) {
  if (strides.by_pointer) return static_cast<void* const*>(data)[index];
  return static_cast<char*>(const_cast<void*>(data)) + index * strides.batch * type.bytes();
}

template <class T>
SHEAF_ALWAYS_INLINE inline bool is_good_pivot(T pivot) {
  return pivot > 0 && pivot <= std::numeric_limits<T>::max();
}

// Returns LAPACK's `info`, given the diagonal of a factor or its reciprocals.
template <class T>
int32_t first_bad_pivot(const T* pivots, int64_t stride, int64_t count) {
  for (int64_t j = 0; j < count; ++j) {
    if (!is_good_pivot(pivots[j * stride])) return static_cast<int32_t>(j + 1);
  }
  return 0;
}

// A null `info` says that all are good.
SHEAF_ALWAYS_INLINE inline bool any_failed(const int32_t* info, int64_t count) {
  if (info == nullptr) return false;
  int32_t any = 0;
  for (int64_t item = 0; item < count; ++item) any |= info[item];
  return any != 0;
}

// Turns a run-time type into template arguments: returns Kernel<T, Complex>::kEntry.
template <template <class, bool> class Kernel>
const auto& entry_for(ElementType type) {
  if (type.real == Real::f32) return type.complex ? Kernel<float, true>::kEntry : Kernel<float, false>::kEntry;
  return type.complex ? Kernel<double, true>::kEntry : Kernel<double, false>::kEntry;
}

}  // namespace sheaf::impl::cpu
