// LAPACK as a second oracle. On matrices that are hard for both, Sheaf's errors must be no worse than a small multiple
// of LAPACK's, as the long-double oracle measures them. These are the routines that LAPACKE calls.
#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/linear_oracle.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/sweep.hpp"

// NOLINTBEGIN(readability-identifier-naming): LAPACK's names
extern "C" {
using OnTriangle = void(const char*, const int*, void*, const int*, int*, size_t);
using Substitute = void(const char*, const char*, const char*, const int*, const int*, const void*, const int*, void*,
                        const int*, int*, size_t, size_t, size_t);
OnTriangle spotrf_, dpotrf_, cpotrf_, zpotrf_, spotri_, dpotri_, cpotri_, zpotri_;
Substitute strtrs_, dtrtrs_, ctrtrs_, ztrtrs_;
}
// NOLINTEND(readability-identifier-naming)

namespace sheaf::test {
namespace {

using oracle::Matrix;
using Bytes = std::vector<std::byte>;

struct Lapack {
  int32_t dtype;
  OnTriangle *potrf, *potri;
  Substitute* trtrs;
};
const Lapack kLapacks[] = {{SHEAF_F32, spotrf_, spotri_, strtrs_},
                           {SHEAF_F64, dpotrf_, dpotri_, dtrtrs_},
                           {SHEAF_COMPLEX_F32, cpotrf_, cpotri_, ctrtrs_},
                           {SHEAF_COMPLEX_F64, zpotrf_, zpotri_, ztrtrs_}};

// Column-major, and `count` times over.
Bytes stored(Format format, const Matrix& matrix, int64_t count) {
  const Values values = oracle::transposed(matrix).values;
  Bytes bytes(count * std::ssize(values) * format.bytes());
  for (int64_t index = 0; index < count * std::ssize(values); ++index) {
    format.store(&bytes[index * format.bytes()], values[index % std::ssize(values)]);
  }
  return bytes;
}

Matrix last_of(Format format, const Bytes& bytes, int64_t rows, int64_t cols) {
  Matrix transposed(cols, rows);
  const std::byte* first = bytes.data() + bytes.size() - rows * cols * format.bytes();
  for (int64_t index = 0; index < rows * cols; ++index)
    transposed.values[index] = format.load(first + index * format.bytes());
  return oracle::transposed(transposed);
}

// From the lower triangle; the upper one becomes its mirror image, or zero.
Matrix completed(Matrix matrix, bool hermitian) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t col = 0; col < row; ++col) matrix(col, row) = hermitian ? std::conj(matrix(row, col)) : 0;
  }
  return matrix;
}

enum class Hardship : uint8_t { gaussian_kernel, hilbert, graded };

// Almost singular, with just enough on the diagonal to be factored. A graded one's rows have very different scales too.
Matrix hard_matrix(Hardship hardship, Format format, int64_t n, Random& random) {
  Values scales;
  for (int64_t i = 0; i < n; ++i) {
    const int most = hardship == Hardship::graded ? format.exponent_bias() / 4 : 0;
    const Exact size = std::ldexp(1.0L, static_cast<int>(random.between(-most, most)));
    scales.push_back(std::polar<Exact>(size, format.complex ? 3 * random.uniform() : 0));
  }
  Matrix a(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      const Exact distance = static_cast<Exact>(i - j) / n;
      const Exact element = hardship == Hardship::hilbert ? 1.0L / (i + j + 1) : std::exp(-8 * distance * distance);
      const Value scale = i == j ? std::norm(scales[i]) : scales[i] * std::conj(scales[j]);
      a(i, j) = format.rounded((element + (i == j ? 20 * n * format.epsilon() : 0)) * scale);
    }
  }
  return completed(a, true);
}

// What either library gives for A and one column b.
struct Results {
  Matrix factor, whitened, inverse;
  Exact log_determinant, form;
};

Results by_lapack(const Lapack& lapack, const Matrix& a, const Matrix& b) {
  const Format format = Format::of(lapack.dtype);
  const int n = static_cast<int>(a.rows), one = 1;
  Bytes matrix = stored(format, a, 1), x = stored(format, b, 1);
  int info = 0;
  lapack.potrf("L", &n, matrix.data(), &n, &info, 1);
  REQUIRE(info == 0);
  lapack.trtrs("L", "N", "N", &n, &one, matrix.data(), &n, x.data(), &n, &info, 1, 1, 1);
  const Matrix factor = last_of(format, matrix, n, n), whitened = last_of(format, x, n, 1);
  lapack.potri("L", &n, matrix.data(), &n, &info, 1);
  Results results{factor, whitened, last_of(format, matrix, n, n), 0, 0};
  for (int i = 0; i < n; ++i) {
    results.log_determinant += 2 * std::log(factor(i, i).real());
    results.form += std::norm(whitened(i, 0));
  }
  return results;
}

Results by_sheaf(sheaf_handle* handle, int32_t dtype, int64_t count, const Matrix& a, const Matrix& b) {
  const Format format = Format::of(dtype), real{format.precision};
  const int64_t n = a.rows;
  Bytes matrix = stored(format, a, count), x = stored(format, b, count), inverse = matrix;
  Bytes log_determinant(count * real.bytes()), form = log_determinant;
  const sheaf_posdef_data data{
      sizeof data, 0, matrix.data(), x.data(), nullptr, nullptr, log_determinant.data(), form.data(), inverse.data()};
  CholeskyCase inverting = inverses(dtype, count, n), density = gaussian_densities(dtype, count, n, 1);
  inverting.a = inverting.inverse = density.a = sheaf_col_major(dtype, count, n, n);
  density.flags = 0;
  density.mean = {};
  must(sheaf_posdef_execute(plan_of(handle, inverting).get(), &data, nullptr));
  must(sheaf_posdef_execute(plan_of(handle, density).get(), &data, nullptr));
  const PlanPtr solve = plan_of(handle, TriangularCase{.a = density.a, .b = density.b});
  must(sheaf_triangular_solve(solve.get(), matrix.data(), x.data(), nullptr, nullptr));
  return {last_of(format, matrix, n, n), last_of(format, x, n, 1), last_of(format, inverse, n, n),
          last_of(real, log_determinant, 1, 1)(0, 0).real(), last_of(real, form, 1, 1)(0, 0).real()};
}

// In the order of kErrorNames.
constexpr const char* kErrorNames[] = {"triangular solve", "log-determinant", "quadratic form", "inverse",
                                       "inverse's residual"};

std::vector<Exact> errors_of(const Results& results, const oracle::PositiveDefinite& reference, const Matrix& b) {
  const Matrix inverse = completed(results.inverse, true);
  return {oracle::residual(completed(results.factor, false), results.whitened, b),
          reference.log_determinant_error(results.log_determinant), reference.quadratic_form_error(b, results.form),
          reference.inverse_error(inverse), reference.inverse_residual(inverse)};
}

TEST_CASE("The errors on ill-conditioned and badly scaled matrices are LAPACK's") {
  const HandlePtr handle = open_handle(1);
  Random random(settings().seed);
  for (const Lapack& lapack : kLapacks) {
    for (const int64_t n : {3, 8, 17, 40, 110}) {
      for (const Hardship hardship : {Hardship::gaussian_kernel, Hardship::hilbert, Hardship::graded}) {
        const Format format = Format::of(lapack.dtype);
        const Matrix a = hard_matrix(hardship, format, n, random);
        Matrix b(n, 1);
        for (int64_t i = 0; i < n; ++i) b(i, 0) = format.rounded(random.uniform() * std::sqrt(a(i, i).real()));
        const oracle::PositiveDefinite reference(a);
        const std::vector<Exact> theirs = errors_of(by_lapack(lapack, a, b), reference, b);
        for (const std::string& isa : isas_of(handle.get())) {
          must(sheaf_handle_set_isa(handle.get(), isa.c_str()));
          // One matrix and a batch go to different kernels.
          for (const int64_t count : {1, n < 100 ? 16 : 2}) {
            const std::vector<Exact> ours = errors_of(by_sheaf(handle.get(), lapack.dtype, count, a, b), reference, b);
            for (size_t index = 0; index < ours.size(); ++index) {
              CAPTURE(lapack.dtype, n, hardship, isa, count, kErrorNames[index]);
              // Either may be lucky, so an error of about one rounding always passes.
              CHECK(ours[index] <= 4 * theirs[index] + 2 * format.epsilon());
            }
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace sheaf::test
