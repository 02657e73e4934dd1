#pragma once

#include <cstdint>
#include <optional>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"
#include "backends/common/plan.hpp"

namespace sheaf::impl {

// Those that the problem does not have are null.
struct CholeskyOperands {
  void* a;
  void* b;
  int32_t* info;  // A factorization writes it. With a given factor it is read, and null says that all are good.
  const void* shift = nullptr;
  const void* mean = nullptr;
  void* log_determinant = nullptr;
  void* quadratic_form = nullptr;
};

// Where the lower triangular L comes from.
enum class Factor : uint8_t {
  stored,     // A = L·Lᴴ is factored, and L overwrites it.
  temporary,  // A is factored but only read, so L lives in registers or scratch memory.
  given,      // A holds L already, and is only read.
};

// What is done with L and B. The B of a failed matrix stays unchanged, and its other results become NaN.
enum class CholeskyTask : uint8_t {
  none,            // There is no B.
  solve,           // B ← L⁻ᴴ·L⁻¹·B
  forward,         // B ← L⁻¹·B, with a given factor only.
  backward,        // B ← L⁻ᴴ·B, with a given factor only.
  quadratic_form,  // ‖L⁻¹·(b − mean)‖² of each column b of B, which is only read.
  inverse,         // The lower triangle of B ← L⁻ᴴ·L⁻¹, with a real diagonal. B is square, and is not read.
};

// What is read of the diagonal of a given factor. It is `real` for all tasks but `forward` and `backward`.
enum class Diagonal : uint8_t {
  real,     // The real parts.
  complex,  // Both parts.
  unit,     // Nothing: it counts as ones.
};

// Everything that is done with a triangular factor. The triangle is always the lower one: a request turns an upper
// one, a transposition and a solve from the right into this by swapping strides.
struct CholeskyProblem {
  using Operands = CholeskyOperands;

  ElementType type;  // f32 or f64, real or complex
  int64_t count = 0, order = 0;
  int64_t rhs_count = 0;  // The columns of B, which are zero exactly if the task is `none`.
  BatchStrides a, b;      // An operand that is not written may have any strides, zero too.
  Factor factor = Factor::stored;
  CholeskyTask task = CholeskyTask::none;
  Diagonal diagonal = Diagonal::real;
  bool conjugate = false;  // The task uses conj(L) for L. Never set for a real type, or for an inverse.

  // Of an inverse: the upper triangle of B is written too, as the exact mirror image of the lower one.
  bool mirrors = false;
  // Of an inverse: B has the strides of A, and each item of B may be that of A.
  bool in_place = false;

  // The optional operands. The mean is a column of `order` elements of `type`, and goes with a quadratic form only.
  // The others are real numbers of the same precision, and their strides count those.
  std::optional<BatchStrides> shift{};  // One for each matrix: A + shift·I is factored. Never with a given factor.
  std::optional<BatchStrides> mean{};
  std::optional<BatchStrides> log_determinant{};  // One for each matrix: 2·Σ log |L(i, i)|.
  BatchStrides quadratic_form{};                  // A row of `rhs_count` for each matrix.

  bool factors() const { return factor != Factor::given; }
  bool stores_factor() const { return factor == Factor::stored; }

  // Whether it asks for no more than LAPACK's potrf, potrs or posv do.
  bool is_plain() const {
    return (task == CholeskyTask::none || task == CholeskyTask::solve) && !shift && !log_determinant;
  }
  bool is_triangular_solve() const { return task == CholeskyTask::forward || task == CholeskyTask::backward; }

  // Whether all items have the same L.
  bool shares_matrix() const {
    const auto is_shared = [](const BatchStrides& strides) { return !strides.by_pointer && strides.batch == 0; };
    return count > 1 && is_shared(a) && (!shift || is_shared(*shift));
  }
};

using CholeskyPlan = Plan<CholeskyProblem>;

inline constexpr Decline kNotPlain{"it only factors and solves"};

}  // namespace sheaf::impl
