#include "backends/common/cholesky/factor_request.hpp"

namespace sheaf::impl {
namespace {

constexpr uint32_t kPosdefFlags =
    SHEAF_KEEP_MATRIX | SHEAF_BROADCAST | SHEAF_IN_PLACE | SHEAF_FACTORED | SHEAF_BOTH_TRIANGLES;

void check_posdef_combination(const sheaf_posdef_desc& desc) {
  const auto has = [&](uint32_t flag) { return (desc.flags & flag) != 0; };
  const bool inverts = is_described(desc.inverse);
  if (is_described(desc.shift) && has(SHEAF_FACTORED)) {
    refuse("shift is described, but with SHEAF_FACTORED nothing is factored");
  }
  if (is_described(desc.mean) && !is_described(desc.quadratic_form)) {
    refuse("mean is described, but serves only quadratic_form, which is not");
  }
  if (is_described(desc.quadratic_form) && !is_described(desc.b)) {
    refuse("quadratic_form is described, but b, whose columns it takes, is not");
  }
  if (inverts && is_described(desc.b)) refuse("b and inverse are both described, but a plan takes only one of them");
  if (!inverts && (has(SHEAF_IN_PLACE) || has(SHEAF_BOTH_TRIANGLES))) {
    refuse("desc.flags has ", has(SHEAF_IN_PLACE) ? "SHEAF_IN_PLACE" : "SHEAF_BOTH_TRIANGLES",
           ", which concerns only inverse, but that is not described");
  }
  if (has(SHEAF_IN_PLACE) && has(SHEAF_KEEP_MATRIX)) {
    refuse("desc.flags has SHEAF_IN_PLACE, which lets inverse overwrite a, and also SHEAF_KEEP_MATRIX");
  }
  if (has(SHEAF_FACTORED) && !inverts && !is_described(desc.b) && !is_described(desc.log_determinant)) {
    refuse("desc.flags has SHEAF_FACTORED, but none of b, log_determinant and inverse is described");
  }
}

// An operand beside A, whose items are `rows` × `cols`. `rule` says so in words.
CheckedBatch checked_beside(const CheckedBatch& a, const char* name, const sheaf_matrix_batch& batch, Elements elements,
                            int64_t rows, int64_t cols, const char* rule) {
  if (!is_described(batch)) return {};
  const CheckedBatch checked = checked_following_batch(name, batch, a, elements);
  if (checked.rows != rows || checked.cols != cols) {
    refuse(name, ".rows and cols are ", checked.rows, " x ", checked.cols, ", but must be ", rows, " x ", cols, rule);
  }
  return checked;
}

std::optional<BatchStrides> strides_if_used(const CheckedBatch& batch) {
  return batch.empty() ? std::nullopt : std::optional(batch.strides);
}

}  // namespace

void FactorRequest::describe_problem(Factor factor, CholeskyTask task) {
  // Quadratic forms of vectors without elements are still written, as zeros.
  const bool has_task = task == CholeskyTask::quadratic_form ? !quadratic_form.empty() : !b.empty();
  problem = {.type = a.type,
             .count = a.count,
             .order = a.rows,
             .rhs_count = has_task ? b.cols : 0,
             .a = a.strides,
             .b = b.strides,
             .factor = factor,
             .task = has_task ? task : CholeskyTask::none,
             .shift = strides_if_used(shift),
             .mean = has_task ? strides_if_used(mean) : std::nullopt,
             .log_determinant = strides_if_used(log_determinant),
             .quadratic_form = quadratic_form.strides};
}

void FactorRequest::describe_inverse(Factor factor, bool mirrors, bool in_place) {
  has_inverse = true;
  describe_problem(factor, CholeskyTask::inverse);
  problem.mirrors = mirrors;
  problem.in_place = in_place;
}

FactorRequest checked_request(const sheaf_posdef_desc* given_desc) {
  const sheaf_posdef_desc& desc = checked_struct("desc", given_desc, kPosdefFlags);
  check_reserved(desc.reserved);
  const bool upper = is_upper("desc.triangle", desc.triangle);
  const auto has = [&](uint32_t flag) { return (desc.flags & flag) != 0; };
  const Factor factor = has(SHEAF_FACTORED)      ? Factor::given
                        : has(SHEAF_KEEP_MATRIX) ? Factor::temporary
                                                 : Factor::stored;
  check_posdef_combination(desc);

  FactorRequest request;
  CheckedBatch& a = request.a = checked_leading_batch("a", desc.a);
  check_square(a);
  const int64_t n = a.rows;
  const bool inverts = is_described(desc.inverse);
  const bool has_forms = is_described(desc.quadratic_form);
  CheckedBatch& b = request.b =
      inverts ? checked_beside(a, "inverse", desc.inverse, Elements::alike, n, n, ", as those of a are")
              : checked_beside(a, "b", desc.b, Elements::alike, n, desc.b.cols, ", with the rows of a");
  request.shift = checked_beside(a, "shift", desc.shift, Elements::real, 1, 1, ": one number for each matrix");
  request.mean = checked_beside(a, "mean", desc.mean, Elements::alike, n, 1, ": one column with the rows of a");
  request.log_determinant =
      checked_beside(a, "log_determinant", desc.log_determinant, Elements::real, 1, 1, ": one number for each matrix");
  request.quadratic_form = checked_beside(a, "quadratic_form", desc.quadratic_form, Elements::real, 1, b.cols,
                                          ": one number for each column of b");

  for (const CheckedBatch* input : {&a, &request.shift, &request.mean}) input->check_as_input(has(SHEAF_BROADCAST));
  if (factor == Factor::stored && has(SHEAF_BROADCAST) && !a.layout().nested()) {
    refuse("a is broadcast, but its factor would overwrite it; add SHEAF_KEEP_MATRIX");
  }
  if (factor == Factor::stored) a.check_as_output();
  has_forms ? b.check_as_input(has(SHEAF_BROADCAST)) : b.check_as_output();
  request.log_determinant.check_as_output();
  request.quadratic_form.check_as_output();
  if (has(SHEAF_IN_PLACE) && b.strides != a.strides) {
    refuse("desc.flags has SHEAF_IN_PLACE, but inverse has not the addressing and the strides of a");
  }

  // The upper triangle of A is the lower one of its transpose, which is conj(A). The inverse of that is the transpose
  // of the one that is wanted.
  if (upper) a.transpose();
  if (inverts) {
    if (upper) b.transpose();
    request.describe_inverse(factor, has(SHEAF_BOTH_TRIANGLES), has(SHEAF_IN_PLACE));
  } else {
    request.describe_problem(factor, has_forms ? CholeskyTask::quadratic_form : CholeskyTask::solve);
    request.problem.conjugate = upper && a.type.complex && !b.empty();
  }
  return request;
}

CheckedTriangularSolve::CheckedTriangularSolve(const Names& names, int32_t side, int32_t triangle, int32_t trans,
                                               int32_t diagonal)
    : from_right(side == SHEAF_RIGHT),
      upper(is_upper(names.triangle, triangle)),
      unit_diagonal(diagonal == SHEAF_UNIT_DIAGONAL),
      op(names.op, trans) {
  if (!from_right && side != SHEAF_LEFT)
    refuse(names.side, " is ", Named{side}, ", but must be SHEAF_LEFT or SHEAF_RIGHT");
  if (!unit_diagonal && diagonal != SHEAF_NON_UNIT_DIAGONAL) {
    refuse(names.diagonal, " is ", Named{diagonal}, ", but must be SHEAF_NON_UNIT_DIAGONAL or SHEAF_UNIT_DIAGONAL");
  }
}

void CheckedTriangularSolve::describe(FactorRequest& request) const {
  // An upper triangle is the transpose of a lower one, L. X·M = B is Mᵀ·Xᵀ = Bᵀ. What is left is a solve with L or Lᵀ,
  // conjugated or not, and Lᵀ is the conjugate transpose of conj(L).
  if (upper) request.a.transpose();
  if (from_right) request.b.transpose();
  const bool backward = (upper != from_right) != op.transposes;
  const bool complex = request.a.type.complex;
  request.is_triangular_solve = true;
  request.describe_problem(Factor::given, backward ? CholeskyTask::backward : CholeskyTask::forward);
  request.problem.conjugate = complex && op.conjugates != backward;
  request.problem.diagonal = unit_diagonal ? Diagonal::unit : complex ? Diagonal::complex : Diagonal::real;
}

FactorRequest checked_request(const sheaf_triangular_desc* given_desc) {
  const sheaf_triangular_desc& desc = checked_struct("desc", given_desc, SHEAF_BROADCAST);
  const CheckedTriangularSolve solve({"desc.side", "desc.triangle", "desc.op", "desc.diagonal"}, desc.side,
                                     desc.triangle, desc.op, desc.diagonal);
  FactorRequest request;
  const CheckedBatch& a = request.a = checked_leading_batch("a", desc.a);
  const CheckedBatch& b = request.b = checked_following_batch("b", desc.b, a);
  check_square(a);
  if (solve.from_right && b.cols != a.rows) refuse("b.cols is ", b.cols, ", but on the right a.rows is ", a.rows);
  if (!solve.from_right && b.rows != a.rows) refuse("b.rows is ", b.rows, ", but on the left a.cols is ", a.cols);
  a.check_as_input((desc.flags & SHEAF_BROADCAST) != 0);
  b.check_as_output();
  solve.describe(request);
  return request;
}

}  // namespace sheaf::impl
