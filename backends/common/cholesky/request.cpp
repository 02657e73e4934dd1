#include "backends/common/cholesky/request.hpp"

namespace sheaf::impl {

const char* CholeskyRequest::why_not(CholeskyCall call) const {
  if (call != CholeskyCall::factor && !has_b) return "plan was made with an all-zero b, so it only factors";
  if (call != CholeskyCall::factor_solve && keeps_matrix) {
    return "plan was made with SHEAF_KEEP_MATRIX, so it runs by sheaf_cholesky_factor_solve alone";
  }
  if (call != CholeskyCall::solve && !keeps_matrix && !can_write_a) {
    return "plan has a broadcast a, which this call would write; use SHEAF_KEEP_MATRIX or sheaf_cholesky_solve";
  }
  return nullptr;
}

CholeskyProblem CholeskyRequest::problem(CholeskyCall call) const {
  const bool solves = call != CholeskyCall::factor && !b.empty();
  return {.type = a.type,
          .count = a.count,
          .order = a.rows,
          .rhs_count = solves ? b.cols : 0,
          .a = a.strides,
          .b = solves ? b.strides : BatchStrides{},
          .factor = call == CholeskyCall::solve ? Factor::given
                    : keeps_matrix              ? Factor::temporary
                                                : Factor::stored,
          .task = solves ? CholeskyTask::solve : CholeskyTask::none,
          .conjugate = solves && upper && a.type.complex};
}

CholeskyRequest checked_request(const sheaf_cholesky_desc* given_desc) {
  const sheaf_cholesky_desc& desc = checked_struct("desc", given_desc, SHEAF_KEEP_MATRIX | SHEAF_BROADCAST);
  check_reserved(desc.reserved);
  CholeskyRequest request;
  request.upper = is_upper("desc.triangle", desc.triangle);
  request.keeps_matrix = (desc.flags & SHEAF_KEEP_MATRIX) != 0;

  CheckedBatch& a = request.a = checked_leading_batch("a", desc.a);
  check_square(a);
  const bool may_broadcast = (desc.flags & SHEAF_BROADCAST) != 0;
  a.check_as_input(may_broadcast);
  request.can_write_a = a.layout().nested();
  if (!request.can_write_a && !may_broadcast && !request.keeps_matrix) a.check_as_output();
  if (request.upper) a.transpose();

  request.has_b = is_described(desc.b);
  if (!request.has_b) return request;
  const CheckedBatch& b = request.b = checked_following_batch("b", desc.b, a);
  if (b.rows != a.rows) refuse("b.rows is ", b.rows, ", but a.rows is ", a.rows);
  b.check_as_output();
  return request;
}

}  // namespace sheaf::impl
