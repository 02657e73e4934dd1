#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl::cpu {

template <int64_t Value>
using Fixed = std::integral_constant<int64_t, Value>;

// The product of two strides or signs, which stays Fixed if both are.
template <int64_t A, int64_t B>
constexpr Fixed<A * B> times(Fixed<A> /*a*/, Fixed<B> /*b*/) {
  return {};
}
constexpr int64_t times(int64_t a, int64_t b) { return a * b; }

// Hides a value from the optimiser, which would else precompute every address in a loop nest and spill most of them.
template <class Integer>
[[gnu::always_inline]] inline Integer pinned(Integer value) {
  asm volatile("" : "+r"(value));
  return value;
}

// A matrix of numbers or of vectors. The strides count reals, and are Fixed where the compiler should know them.
template <class T, class RowStride = int64_t, class ColStride = int64_t>
struct View {
  T* origin;
  RowStride row;
  ColStride col;

  [[gnu::always_inline]] T* at(int64_t i, int64_t j) const { return origin + i * row + j * col; }
  [[gnu::always_inline]] View from(int64_t i, int64_t j) const { return {at(i, j), row, col}; }
  [[gnu::always_inline]] View shifted(int64_t reals) const { return {origin + reals, row, col}; }
};

template <class T, class RowStride, class ColStride>
View(T*, RowStride, ColStride) -> View<T, RowStride, ColStride>;

// One operand, whose elements are `Parts` reals each.
template <class T, int Parts>
struct Batch {
  void* data;
  BatchStrides strides;

  T* item(int64_t index) const {
    return strides.by_pointer ? static_cast<T* const*>(data)[index]
                              : static_cast<T*>(data) + index * strides.batch * Parts;
  }
  View<T> matrix(int64_t index) const { return {item(index), strides.row * Parts, strides.col * Parts}; }
};

template <class T>
[[gnu::always_inline]] inline bool is_good_pivot(T pivot) {
  return pivot > 0 && pivot <= std::numeric_limits<T>::max();
}

// LAPACK's `info`, from the diagonal of a factor or from its inverses.
template <class T>
int32_t first_bad_pivot(const T* pivots, int64_t stride, int64_t count) {
  for (int64_t j = 0; j < count; ++j) {
    if (!is_good_pivot(pivots[j * stride])) return static_cast<int32_t>(j + 1);
  }
  return 0;
}

// Kernel<T, Complex>::kEntry, for the type of a problem.
template <template <class, bool> class Kernel>
const auto& entry_for(ElementType type) {
  if (type.real == Real::f32) return type.complex ? Kernel<float, true>::kEntry : Kernel<float, false>::kEntry;
  return type.complex ? Kernel<double, true>::kEntry : Kernel<double, false>::kEntry;
}

inline bool is_interleaved(const CholeskyProblem& problem) {
  return problem.a.batch == 1 && (problem.rhs_count == 0 || problem.b.batch == 1);
}

// About how long one core with vectors of `vector_bytes` takes, for deciding how many threads to wake.
inline double estimated_nanoseconds(const CholeskyProblem& problem, int vector_bytes) {
  const auto order = static_cast<double>(problem.order);
  const auto rhs_count = static_cast<double>(problem.rhs_count);
  const double products = order * order * ((problem.factors() ? order / 6 : 0) + rhs_count);
  const double moves = order * (order * 0.6 + rhs_count);
  const double pivots = order * (problem.factors() ? 10 : 3) * (problem.type.complex ? 0.25 : 1);
  const double vectors = static_cast<double>(problem.count) * problem.type.bytes() / vector_bytes;
  return vectors * (products * (problem.type.complex ? 0.35 : 0.175) + moves + pivots);
}

}  // namespace sheaf::impl::cpu
