#pragma once

#include <string>

#include "tests/support/numbers.hpp"

// What the operations around a Cholesky factor mean, in long double.
namespace sheaf::test::oracle {

// LAPACK's own tests accept a residual of this many roundings.
inline constexpr Exact kLapackThreshold = 30;

// Dense and row-major.
struct Matrix {
  Matrix(int64_t row_count, int64_t col_count) : rows(row_count), cols(col_count), values(rows * cols) {}
  Matrix(int64_t row_count, int64_t col_count, const Value* first)
      : rows(row_count), cols(col_count), values(first, first + rows * cols) {}

  Value& operator()(int64_t row, int64_t col) { return values[row * cols + col]; }
  const Value& operator()(int64_t row, int64_t col) const { return values[row * cols + col]; }

  int64_t rows, cols;
  Values values;
};

Matrix transposed(const Matrix& matrix);
Matrix magnitudes(Matrix matrix);
Matrix times(const Matrix& a, const Matrix& b);

// The largest ‖A·x − b‖ / (n·‖A‖·‖x‖) of any column, in the 1-norm, for any square A.
Exact residual(const Matrix& a, const Matrix& x, const Matrix& b);

// A Hermitian positive definite matrix, which measures the errors of what was computed from it. A backward stable
// method gives the exact result for a matrix whose element (i, j) is off by a few times ε·sqrt(A(i, i)·A(j, j)). Each
// error is relative to what a change of that size, with ε = 1, can cause. So it stays a few ε at any condition and any
// scaling of the rows and columns. A NaN gives NaN.
class PositiveDefinite {
 public:
  explicit PositiveDefinite(const Matrix& a);

  Exact log_determinant_error(Exact computed) const;
  Exact quadratic_form_error(const Matrix& column, Exact computed) const;
  Exact inverse_error(const Matrix& computed) const;
  // ‖I − A·X‖ / (n·‖A‖·‖X‖), as in LAPACK's test of potri.
  Exact inverse_residual(const Matrix& computed) const;

 private:
  Exact weighted_sum(const Matrix& matrix, int64_t col) const;

  Matrix a_, inverse_;
  Exact log_determinant_ = 0, sum_of_logarithms_ = 0;
};

}  // namespace sheaf::test::oracle
