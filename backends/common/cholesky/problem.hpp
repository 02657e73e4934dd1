#pragma once

#include <cstdint>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"
#include "backends/common/plan.hpp"

namespace sheaf::impl {

struct CholeskyOperands {
  void* a;
  void* b;        // null without right-hand sides
  int32_t* info;  // written by a factorization; a solve reads it, unless it is null
};

// Always the lower triangle: A = L·Lᴴ, and then A·X = B with X over B.
struct CholeskyProblem {
  using Operands = CholeskyOperands;

  ElementType type;  // f32 or f64, real or complex
  int64_t count = 0, order = 0;
  int64_t rhs_count = 0;        // zero: only factor
  BatchStrides a, b;            // an A that is not written may have any strides, zero too
  bool factors = true;          // else A holds L already
  bool stores_factor = true;    // else A is only read
  bool conjugate = false;       // solve conj(A)·X = B: the stored triangle is the upper one of a complex matrix
  bool complex_aligned = true;  // complex elements are known to be aligned to their size

  bool shares_matrix() const { return count > 1 && !a.by_pointer && a.batch == 0; }
};

using CholeskyPlan = Plan<CholeskyProblem>;

}  // namespace sheaf::impl
