#pragma once

#include "backends/common/cholesky/packing.hpp"
#include "backends/common/loops/loops.hpp"

// The portable loops that write the real results of a problem.
namespace sheaf::impl {

inline LogDeterminantLoop log_determinant_loop(const CholeskyProblem& problem, const CholeskyOperands& operands) {
  const BatchStrides out = problem.log_determinant.value_or(BatchStrides{});
  return {.type = problem.type,
          .places = {problem.count, 1, 1, out},
          .order = problem.order,
          .factor = {problem.a, problem.type.bytes(), operands.a},
          .out = {out, real_type(problem).bytes(), operands.log_determinant},
          .info = operands.info};
}

// The quadratic forms, from X = L⁻¹·(B − mean).
inline SquaredNormLoop squared_norm_loop(const CholeskyProblem& problem, const CholeskyOperands& operands,
                                         const BatchView& x) {
  return {.type = problem.type,
          .places = {problem.count, 1, problem.rhs_count, problem.quadratic_form},
          .rows = problem.order,
          .x = x,
          .out = {problem.quadratic_form, real_type(problem).bytes(), operands.quadratic_form},
          .info = operands.info};
}

}  // namespace sheaf::impl
