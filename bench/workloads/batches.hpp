#pragma once

#include <algorithm>
#include <complex>
#include <limits>
#include <vector>

#include "bench/device.hpp"

// What the workloads and jobs around a Cholesky factor share: their layouts, and the plain arithmetic that checks them.
namespace bench {

inline sheaf_matrix_batch batch_of(Type type, bool interleaved, int64_t count, int64_t rows, int64_t cols) {
  return (interleaved ? sheaf_interleaved : sheaf_col_major)(sheaf_type(type), count, rows, cols);
}

inline int64_t elements_of(const sheaf_matrix_batch& batch) {
  return std::max(batch.rows * batch.row_stride, batch.count * batch.rows * batch.cols);
}

// One item of a batch, in double precision.
struct CheckedMatrix {
  using Value = std::complex<double>;

  CheckedMatrix(int64_t row_count, int64_t col_count) : rows(row_count), cols(col_count), values(rows * cols) {}

  // `offset(i, j)` is where an element lies in `data`.
  template <class Offset>
  static CheckedMatrix read(Type type, const void* data, int64_t rows, int64_t cols, const Offset& offset) {
    CheckedMatrix matrix(rows, cols);
    with_blas_type(type, [&]<class T>(T) {
      matrix.for_each([&](int64_t i, int64_t j, Value& value) { value = static_cast<const T*>(data)[offset(i, j)]; });
    });
    return matrix;
  }
  static CheckedMatrix read(Type type, const void* data, const sheaf_matrix_batch& batch, int64_t item) {
    return read(type, data, batch.rows, batch.cols, [&](int64_t i, int64_t j) {
      return item * batch.batch_stride + i * batch.row_stride + j * batch.col_stride;
    });
  }

  static CheckedMatrix identity(int64_t order) {
    CheckedMatrix matrix(order, order);
    for (int64_t i = 0; i < order; ++i) matrix(i, i) = 1;
    return matrix;
  }

  Value& operator()(int64_t i, int64_t j) { return values[i + j * rows]; }
  const Value& operator()(int64_t i, int64_t j) const { return values[i + j * rows]; }

  template <class Visit>
  void for_each(const Visit& visit) {
    for (int64_t j = 0; j < cols; ++j) {
      for (int64_t i = 0; i < rows; ++i) visit(i, j, (*this)(i, j));
    }
  }

  CheckedMatrix adjoint(bool indeed = true) const {
    if (!indeed) return *this;
    CheckedMatrix result(cols, rows);
    result.for_each([&](int64_t i, int64_t j, Value& value) { value = std::conj((*this)(j, i)); });
    return result;
  }

  CheckedMatrix lower() const {
    CheckedMatrix result = *this;
    result.for_each([](int64_t i, int64_t j, Value& value) { value = i >= j ? value : 0; });
    return result;
  }

  CheckedMatrix plus(double factor, const CheckedMatrix& other) const {
    CheckedMatrix result = *this;
    result.for_each([&](int64_t i, int64_t j, Value& value) { value += factor * other(i, j); });
    return result;
  }

  CheckedMatrix operator*(const CheckedMatrix& other) const {
    CheckedMatrix result(rows, other.cols);
    result.for_each([&](int64_t i, int64_t j, Value& value) {
      for (int64_t k = 0; k < cols; ++k) value += times((*this)(i, k), other(k, j));
    });
    return result;
  }

  // Whether the two differ by no more than `terms` roundings of the type, in the Frobenius norm. An element counts as
  // at least `least`, since a sum of random terms may be small by chance.
  bool is_near(const CheckedMatrix& expected, Type type, int64_t terms, double least = 0) const {
    double error = 0;
    double size = 0;
    for (size_t index = 0; index < values.size(); ++index) {
      error += std::norm(values[index] - expected.values[index]);
      size += std::norm(expected.values[index]) + least * least;
    }
    const double epsilon =
        real_part(type) == Type::f32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
    const double bound = static_cast<double>(terms + 10) * epsilon;
    return error <= bound * bound * size;
  }

  int64_t rows, cols;
  std::vector<Value> values;
};

// Overwrites the columns of `b` with L⁻¹·b.
inline void substitute(const CheckedMatrix& l, CheckedMatrix& b) {
  b.for_each([&](int64_t i, int64_t j, CheckedMatrix::Value& value) {
    for (int64_t k = 0; k < i; ++k) value -= times(l(i, k), b(k, j));
    value /= l(i, i).real();
  });
}

inline CheckedMatrix factor_of(const CheckedMatrix& a) {
  CheckedMatrix l = a.lower();
  l.for_each([&](int64_t i, int64_t j, CheckedMatrix::Value& value) {
    if (i < j) return;
    for (int64_t k = 0; k < j; ++k) value -= times(l(i, k), std::conj(l(j, k)));
    value = i == j ? std::sqrt(value.real()) : value / l(j, j).real();
  });
  return l;
}

inline CheckedMatrix inverse_from(const CheckedMatrix& l) {
  CheckedMatrix x = CheckedMatrix::identity(l.rows);
  substitute(l, x);
  return x.adjoint() * x;
}

// Whether `is_right(item)` holds for the first and the last item, and for as many between as a short time allows. An
// item takes about `products` multiplications to check.
template <class IsRight>
bool sample_is_right(int64_t count, int64_t products, const IsRight& is_right) {
  constexpr int64_t kBudget = 2'000'000;
  const int64_t step = count / std::max<int64_t>(kBudget / (products + 100), 1) | 1;
  for (int64_t item = 0; item < count - 1; item += step) {
    if (!is_right(item)) return false;
  }
  return is_right(count - 1);
}

}  // namespace bench
