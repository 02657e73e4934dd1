#pragma once

#include <cstdint>

#include "bench/scalars.hpp"

// The cases around a Cholesky factor. All matrices are dense and column-major, and each triangle is the lower one.
namespace bench {

enum class FactorTask : uint8_t {
  trsm,     // B = L⁻¹·B, or L⁻ᴴ·B; always `factored`
  inverse,  // the lower triangle of A⁻¹ overwrites A
  logdet,   // the factor overwrites A
  density,  // the log-determinant and the quadratic form of each column of B, which leaves A and B unchanged
};

// The operands are {A, B, results}. The results are the log-determinants, the quadratic forms and the info, in a row.
struct FactorCase {
  Type type = Type::f32;
  FactorTask task = FactorTask::trsm;
  int64_t order = 1, count = 1, right_sides = 0;
  bool factored = false;  // A holds its factor already
  bool adjoint = false;
  bool interleaved = false;  // as sheaf_interleaved describes; peers are not asked then

  int64_t a_elements() const { return order * order; }
  int64_t b_elements() const { return order * right_sides; }
  bool has_log_determinant() const { return task == FactorTask::logdet || task == FactorTask::density; }
  int64_t forms() const { return task == FactorTask::density ? right_sides : 0; }  // of each item
  int64_t real_results() const { return count * (has_log_determinant() + forms()); }

  template <class Real>
  struct Results {
    Real *log_determinants, *forms;
    int32_t* info;
  };
  template <class Real>
  Results<Real> results_in(void* operand) const {
    Real* first = static_cast<Real*>(operand);
    return {first, first + count, reinterpret_cast<int32_t*>(first + real_results())};
  }
};

// C = op(A)·op(B), or C += that; op(A) is rows × depth. The operands are {A, B, C}. A Gram matrix is the lower triangle
// of A·Aᴴ: it has no B of its own, and a peer may write the other triangle too.
struct ProductCase {
  Type type = Type::f32;
  int64_t rows = 1, cols = 1, depth = 1, count = 1;
  bool adjoint_a = false, adjoint_b = false;
  bool gram = false;
  bool adds = false;
  // A link of a chain, so each library has the data in the layout that it likes best: Sheaf as sheaf_interleaved
  // describes it, MKL's compact routines in their own, and the others dense.
  bool interleaved = false;

  int64_t a_rows() const { return adjoint_a ? depth : rows; }
  int64_t a_cols() const { return adjoint_a ? rows : depth; }
  int64_t b_rows() const { return adjoint_b ? cols : depth; }
  int64_t b_cols() const { return adjoint_b ? depth : cols; }
};

template <class T>
using RealOf = decltype(std::abs(T()));

}  // namespace bench
