#include "tests/support/linear_oracle.hpp"

#include <cmath>

#include "tests/support/oracle.hpp"

namespace sheaf::test::oracle {
namespace {

Exact length_of(Value value) { return value.imag() == 0 ? std::abs(value.real()) : std::sqrt(std::norm(value)); }

// Unlike std::max, this keeps a NaN.
Exact larger(Exact a, Exact b) { return a > b || std::isnan(a) ? a : b; }

Exact column_sum(const Matrix& matrix, int64_t col) {
  Exact sum = 0;
  for (int64_t row = 0; row < matrix.rows; ++row) sum += length_of(matrix(row, col));
  return sum;
}

Exact one_norm(const Matrix& matrix) {
  Exact norm = 0;
  for (int64_t col = 0; col < matrix.cols; ++col) norm = larger(norm, column_sum(matrix, col));
  return norm;
}

Exact relative(Exact error, Exact size) { return error == 0 ? 0 : error / size; }

}  // namespace

Matrix transposed(const Matrix& matrix) {
  Matrix result(matrix.cols, matrix.rows);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t col = 0; col < matrix.cols; ++col) result(col, row) = matrix(row, col);
  }
  return result;
}

Matrix magnitudes(Matrix matrix) {
  for (Value& value : matrix.values) value = length_of(value);
  return matrix;
}

Matrix times(const Matrix& a, const Matrix& b) {
  Matrix c(a.rows, b.cols);
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t col = 0; col < b.cols; ++col) {
      // Part by part, since the product of std::complex is slow.
      Exact re = 0, im = 0;
      for (int64_t k = 0; k < a.cols; ++k) {
        const Value &x = a(row, k), &y = b(k, col);
        re += x.real() * y.real() - x.imag() * y.imag();
        im += x.real() * y.imag() + x.imag() * y.real();
      }
      c(row, col) = {re, im};
    }
  }
  return c;
}

Exact residual(const Matrix& a, const Matrix& x, const Matrix& b) {
  Matrix difference = times(a, x);
  for (size_t index = 0; index < b.values.size(); ++index) difference.values[index] -= b.values[index];
  const Exact size = a.rows * one_norm(a);
  Exact worst = 0;
  for (int64_t col = 0; col < x.cols; ++col) {
    worst = larger(worst, relative(column_sum(difference, col), size * column_sum(x, col)));
  }
  return worst;
}

PositiveDefinite::PositiveDefinite(const Matrix& a) : a_(a), inverse_(a.rows, a.rows) {
  const int64_t n = a.rows;
  Matrix lower = a;
  factor(lower.values, n);
  // The rows of `inverted` solve Lᴴ·x = e one after the other, so it is L⁻ᴴ, and the inverse is that times its adjoint.
  Matrix inverted(n, n);
  for (int64_t row = n - 1; row >= 0; --row) {
    const Exact pivot = lower(row, row).real();
    log_determinant_ += 2 * std::log(pivot);
    sum_of_logarithms_ += 2 * std::abs(std::log(pivot));
    for (int64_t col = row; col < n; ++col) {
      Value sum = row == col ? 1 : 0;
      for (int64_t k = row + 1; k <= col; ++k) sum -= std::conj(lower(k, row)) * inverted(k, col);
      inverted(row, col) = sum / pivot;
    }
  }
  Matrix adjoint = transposed(inverted);
  for (Value& value : adjoint.values) value = std::conj(value);
  inverse_ = times(inverted, adjoint);
}

Exact PositiveDefinite::weighted_sum(const Matrix& matrix, int64_t col) const {
  Exact sum = 0;
  for (int64_t row = 0; row < matrix.rows; ++row) sum += length_of(matrix(row, col)) * std::sqrt(a_(row, row).real());
  return sum;
}

Exact PositiveDefinite::log_determinant_error(Exact computed) const {
  Exact size = sum_of_logarithms_;
  for (int64_t col = 0; col < a_.cols; ++col) size += weighted_sum(inverse_, col) * std::sqrt(a_(col, col).real());
  return relative(std::abs(computed - log_determinant_), size);
}

Exact PositiveDefinite::quadratic_form_error(const Matrix& column, Exact computed) const {
  const Matrix solution = times(inverse_, column);
  Exact form = 0;
  for (int64_t row = 0; row < a_.rows; ++row) form += (std::conj(column(row, 0)) * solution(row, 0)).real();
  const Exact size = weighted_sum(solution, 0);
  return relative(std::abs(computed - form), size * size);
}

Exact PositiveDefinite::inverse_error(const Matrix& computed) const {
  std::vector<Exact> sizes;
  for (int64_t col = 0; col < a_.cols; ++col) sizes.push_back(weighted_sum(inverse_, col));
  Exact worst = 0;
  for (int64_t row = 0; row < a_.rows; ++row) {
    for (int64_t col = 0; col < a_.cols; ++col) {
      worst = larger(worst, length_of(computed(row, col) - inverse_(row, col)) / (sizes[row] * sizes[col]));
    }
  }
  return worst;
}

Exact PositiveDefinite::inverse_residual(const Matrix& computed) const {
  Matrix difference = times(a_, computed);
  for (int64_t i = 0; i < a_.rows; ++i) difference(i, i) -= 1;
  return relative(one_norm(difference), a_.rows * one_norm(a_) * one_norm(computed));
}

}  // namespace sheaf::test::oracle
