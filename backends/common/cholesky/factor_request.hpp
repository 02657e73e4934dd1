#pragma once

#include "backends/common/batch_arguments.hpp"
#include "backends/common/cholesky/problem.hpp"
#include "backends/common/matrix/request.hpp"

namespace sheaf::impl {

// A checked sheaf_posdef_desc or sheaf_triangular_desc. Unlike a Cholesky plan, which has three calls, it is always the
// same problem. The batches are the operands of that problem, so `b` may be the inverse; one that is absent is empty.
struct FactorRequest {
  CheckedBatch a, b, shift, mean, log_determinant, quadratic_form;
  CholeskyProblem problem;
  bool is_triangular_solve = false;
  bool has_inverse = false;

  // The factor and B become those of the problem.
  void describe_problem(Factor factor, CholeskyTask task);
  void describe_inverse(Factor factor, bool mirrors, bool in_place);
};

struct CheckedTriangularSolve {
  // A refusal calls the four arguments by these names.
  struct Names {
    const char *side, *triangle, *op, *diagonal;
  };
  CheckedTriangularSolve(const Names& names, int32_t side, int32_t triangle, int32_t trans, int32_t diagonal);

  // From a request whose A and B are as the caller stores them.
  void describe(FactorRequest& request) const;

  bool from_right, upper, unit_diagonal;
  CheckedOp op;
};

FactorRequest checked_request(const sheaf_posdef_desc* desc);
FactorRequest checked_request(const sheaf_triangular_desc* desc);

}  // namespace sheaf::impl
