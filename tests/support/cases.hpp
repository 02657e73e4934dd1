#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tests/support/library.hpp"
#include "tests/support/linear_cases.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/spectral/cases.hpp"

// A case is a descriptor, and how to call its plan: on what data, and where the operands lie.
namespace sheaf::test {

// Where an input lies: apart from the output, or this many scalars after its pointer. Zero is in place.
using Shift = std::optional<int64_t>;

struct FftCase {
  int32_t kind = SHEAF_FFT_FORWARD, precision = SHEAF_F32;
  uint32_t flags = 0;
  Extents shape{};
  int32_t axis_count = 1;
  Extents axes{}, lengths{}, in_strides{}, out_strides{};  // empty: null
  int32_t scaling = SHEAF_SCALE_NONE;
  double scale = 0;

  Shift shift{};
  int64_t misalignment = 0;    // in scalars
  int64_t part_distance = 0;   // from a real part to its imaginary part, in scalars; zero: another buffer
  bool crosses_parts = false;  // the real input lies with the imaginary output, and the other way round
  bool poisoned = false;       // one item holds a NaN, and another an infinity
  Values values{};             // the input; empty: random, each item at a magnitude of its own
  uint64_t seed = 0;

  sheaf_fft_desc descriptor() const;
  Extents transformed_axes() const;  // counted from zero
  Extents logical_lengths() const;
  Extents out_shape() const;
  Extents strides_in() const;  // with the defaults filled in
  Extents strides_out() const;
};

// A dense transform of the last axes. `logical_shape` is that of the real side, if there is one.
FftCase dense_fft(int32_t kind, int32_t precision, const Extents& logical_shape, int32_t axis_count = 1);
FftCase in_place(FftCase fft);

struct Source {
  sheaf_matrix_batch matrices{};
  int32_t op = SHEAF_OP_NONE;
  std::optional<sheaf_scalar> scalar{};
  // With a pointer array on either side, any shift puts each item at its own output; 1 leaves the odd ones apart.
  Shift shift{};
  bool null = false;  // only with a scalar of zero

  bool transposes() const { return op == SHEAF_OP_TRANSPOSE || op == SHEAF_OP_CONJ_TRANSPOSE; }
};

// A copy has one source and an add has two.
struct MatrixCase {
  uint32_t flags = 0;
  std::vector<Source> sources{};
  sheaf_matrix_batch out{};

  int64_t misalignment = 0;
  bool extreme_values = false;  // if nothing is multiplied or added: any bits, and ties of the output's rounding
  Values values{};              // of each source; empty: random
  uint64_t seed = 0;

  sheaf_copy_desc copy_descriptor() const;
  sheaf_add_desc add_descriptor() const;
};

MatrixCase transposition(int32_t dtype, int64_t count, int64_t rows, int64_t cols);  // dense and row-major
MatrixCase in_place(MatrixCase matrix);

enum class CholeskyCall : uint8_t { factor, solve, factor_solve, factor_then_solve, posdef };

struct CholeskyCase {
  uint32_t flags = 0;
  int32_t triangle = SHEAF_LOWER;
  sheaf_matrix_batch a{}, b{};

  CholeskyCall call = CholeskyCall::factor_solve;
  bool null_info = false;
  int failing_percent = 0;  // of the matrices: by a negative or zero pivot
  bool poisoned = false;    // or by a NaN or an infinity
  bool ill_conditioned = false;
  int exponent = 0;  // A and B are scaled by this power of two
  int64_t misalignment = 0;
  Values values{};  // each A, whole; empty: random
  uint64_t seed = 0;

  // These go with CholeskyCall::posdef, which makes a posdef plan.
  sheaf_matrix_batch shift{}, mean{}, log_determinant{}, quadratic_form{}, inverse{};
  bool inverse_over_a = false;  // if the flags allow it
  bool graded = false;          // the rows and columns of A are scaled by very different powers of two

  sheaf_cholesky_desc descriptor() const;
  sheaf_posdef_desc posdef_descriptor() const;
};

CholeskyCase systems(int32_t dtype, int64_t count, int64_t n, int64_t columns);  // dense and row-major
// Likewise, and keeping A: log-determinants with quadratic forms about a mean, and whole inverses.
CholeskyCase gaussian_densities(int32_t dtype, int64_t count, int64_t n, int64_t columns);
CholeskyCase inverses(int32_t dtype, int64_t count, int64_t n);

using Case =
    std::variant<FftCase, MatrixCase, CholeskyCase, TriangularCase, ProductCase, DctCase, ConvolutionCase, StftCase>;

const int64_t* or_null(const Extents& extents);
// Counted from zero. Without any `axes`, they are the last ones.
Extents listed_axes(int64_t rank, int32_t axis_count, const Extents& axes);
std::string list(const Extents& extents);  // in braces
// About how many elements an array has or spans.
double size_of(const Extents& shape, const Extents& strides);

Extents shape_of(const sheaf_matrix_batch& batch);
Extents strides_of(const sheaf_matrix_batch& batch);
void set_strides(sheaf_matrix_batch& batch, const Extents& strides);

sheaf_status create_plan(sheaf_handle* handle, const Case& test_case, sheaf_plan** plan);
PlanPtr plan_of(sheaf_handle* handle, const Case& test_case);  // throws if there is none

const char* operation_of(const Case& test_case);  // how the names of its implementations begin
// Of a valid case: about how many elements its largest operand has or spans.
double size_of(const Case& test_case);
std::string to_text(const Case& test_case);

}  // namespace sheaf::test
