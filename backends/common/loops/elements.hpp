// How portable code, which runs on the host and in CUDA kernels, reaches the elements of a batch and computes with
// them.
#pragma once

#include <cstdint>

#include "backends/common/arithmetic.hpp"
#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"

namespace sheaf::impl {

// A batch of matrices with its address. The strides count bytes.
struct BatchView {
  BatchView() = default;
  BatchView(const BatchStrides& strides, int element_bytes, const void* origin = nullptr)
      : data(const_cast<void*>(origin)),
        batch(strides.batch * element_bytes),
        row(strides.row * element_bytes),
        col(strides.col * element_bytes),
        by_pointer(strides.by_pointer) {}

  SHEAF_HOST_DEVICE char* at(int64_t item, int64_t i = 0, int64_t j = 0) const {
    char* matrix = by_pointer ? static_cast<char* const*>(data)[item] : static_cast<char*>(data) + item * batch;
    return matrix + i * row + j * col;
  }

  void* data = nullptr;
  int64_t batch = 0, row = 0, col = 0;
  bool by_pointer = false;
};

// A real or complex number. It moves part by part, since a pointer needs only the alignment of its real type.
template <class T, bool Complex>
struct Number {
  using Part = T;
  static constexpr bool kComplex = Complex;

  T re = 0, im = 0;  // A real number's `im` is never looked at.

  static SHEAF_HOST_DEVICE T& real_at(char* address) { return *reinterpret_cast<T*>(address); }

  static SHEAF_HOST_DEVICE Number load(const char* address, bool conjugate = false) {
    const T* parts = reinterpret_cast<const T*>(address);
    return Number{parts[0], Complex ? parts[Complex ? 1 : 0] : 0}.conjugated(conjugate);
  }

  SHEAF_HOST_DEVICE void store(char* address) const {
    real_at(address) = re;
    if constexpr (Complex) real_at(address + sizeof(T)) = im;
  }

  SHEAF_HOST_DEVICE Number conjugated(bool indeed = true) const { return {re, Complex && indeed ? -im : im}; }
  SHEAF_HOST_DEVICE T norm() const { return Complex ? re * re + im * im : re * re; }

  SHEAF_HOST_DEVICE Number operator+(Number other) const { return {re + other.re, Complex ? im + other.im : 0}; }
  SHEAF_HOST_DEVICE Number operator*(T factor) const { return {re * factor, Complex ? im * factor : 0}; }
  SHEAF_HOST_DEVICE Number operator/(T divisor) const { return {re / divisor, Complex ? im / divisor : 0}; }

  SHEAF_HOST_DEVICE Number operator*(Number other) const {
    if constexpr (!Complex) return *this * other.re;
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }

  // The number is scaled to about 1 first, since its norm could overflow or underflow.
  SHEAF_HOST_DEVICE Number reciprocal() const {
    if (!Complex || im == 0) return {1 / re};
    const T real_size = re < 0 ? -re : re;
    const T imaginary_size = im < 0 ? -im : im;
    const T size = real_size > imaginary_size ? real_size : imaginary_size;
    const Number scaled = *this / size;
    return scaled.conjugated() / scaled.norm() / size;
  }
};

// Calls `visit` with a Number of the given type, which is f32 or f64, real or complex.
template <class Visit>
auto with_number(ElementType type, const Visit& visit) {
  if (type.real == Real::f32) return type.complex ? visit(Number<float, true>{}) : visit(Number<float, false>{});
  return type.complex ? visit(Number<double, true>{}) : visit(Number<double, false>{});
}

struct Place {
  int64_t item, row, col;
};

// The places of a loop, numbered so that neighbours in the count are close in the memory of one operand.
class Places {
 public:
  Places(int64_t count, int64_t rows, int64_t cols, const BatchStrides& strides)
      : count_(count),
        rows_(rows),
        cols_(cols),
        items_fastest_(magnitude(strides.batch) == 1),
        rows_before_cols_(magnitude(strides.row) < magnitude(strides.col)) {}

  SHEAF_HOST_DEVICE int64_t size() const { return count_ * rows_ * cols_; }

  SHEAF_HOST_DEVICE Place operator[](int64_t index) const {
    const int64_t item = items_fastest_ ? index % count_ : index / (rows_ * cols_);
    const int64_t within = items_fastest_ ? index / count_ : index % (rows_ * cols_);
    return rows_before_cols_ ? Place{item, within % rows_, within / rows_}
                             : Place{item, within / cols_, within % cols_};
  }

  // Calls visit(place) for each place in turn, without the divisions that an index costs.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const int64_t inner = rows_before_cols_ ? rows_ : cols_;
    const int64_t outer = rows_before_cols_ ? cols_ : rows_;
    const int64_t together = items_fastest_ ? count_ : 1;
    for (int64_t first = 0; first < count_; first += together) {
      for (int64_t line = 0; line < outer; ++line) {
        for (int64_t at = 0; at < inner; ++at) {
          for (int64_t item = first; item < first + together; ++item) {
            visit(rows_before_cols_ ? Place{item, at, line} : Place{item, line, at});
          }
        }
      }
    }
  }

 private:
  int64_t count_, rows_, cols_;
  bool items_fastest_, rows_before_cols_;
};

SHEAF_HOST_DEVICE inline bool has_failed(const int32_t* info, int64_t item) {
  return info != nullptr && info[item] != 0;
}

}  // namespace sheaf::impl
