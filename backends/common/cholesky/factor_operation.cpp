#include "backends/common/cholesky/factor_operation.hpp"

#include "backends/common/cholesky/operation.hpp"

namespace sheaf::impl {
namespace {

bool has_work(const CholeskyProblem& problem) {
  return problem.count > 0 && (problem.factors() || problem.task != CholeskyTask::none || problem.log_determinant);
}

// The arguments of a problem that has work, with null for each that it does not use.
CholeskyOperands checked_operands(const Backend& backend, const FactorRequest& request, const CholeskyOperands& given) {
  const CholeskyProblem& problem = request.problem;
  // An inverse in place stands for A too, since the two have the same elements.
  const bool over_a = problem.in_place && given.b == given.a;
  static constexpr CheckedBatch kUnused;
  const CheckedBatch& mean = problem.mean ? request.mean : kUnused;
  check_arguments(backend, {{request.a, given.a, problem.stores_factor() || over_a},
                            {over_a ? kUnused : request.b, given.b, problem.task != CholeskyTask::quadratic_form},
                            {request.shift, given.shift, false},
                            {mean, given.mean, false},
                            {request.log_determinant, given.log_determinant, true},
                            {request.quadratic_form, given.quadratic_form, true},
                            {info_batch(problem.count, given.info), given.info, problem.factors()}});
  const auto if_used = [](const CheckedBatch& batch, auto* data) { return batch.empty() ? nullptr : data; };
  return {if_used(request.a, given.a),
          if_used(request.b, given.b),
          given.info,
          if_used(request.shift, given.shift),
          if_used(mean, given.mean),
          if_used(request.log_determinant, given.log_determinant),
          if_used(request.quadratic_form, given.quadratic_form)};
}

}  // namespace

FactorOperation::FactorOperation(std::shared_ptr<const Backend> backend, const Settings& settings,
                                 const FactorRequest& request)
    : OperationOf(request.is_triangular_solve ? kTriangularKind : kPosdefKind, std::move(backend), settings),
      request_(request),
      usual_solve_(this->backend(), request.a, request.a, request.b) {
  if (!has_work(request.problem)) return;
  plan_ = &prepare(0, plan_cholesky(request.problem, planner()));
  mention("", *plan_);
}

const ByteRange* FactorOperation::operand_range(int32_t operand) const {
  static constexpr ByteRange kNothing;
  if (operand == SHEAF_OPERAND_A) return &request_.a.range;
  if (operand == SHEAF_OPERAND_B) return request_.has_inverse ? &kNothing : &request_.b.range;
  if (request_.is_triangular_solve) return nullptr;
  if (operand == SHEAF_OPERAND_INVERSE) return request_.has_inverse ? &request_.b.range : &kNothing;
  if (operand == SHEAF_OPERAND_SHIFT) return &request_.shift.range;
  if (operand == SHEAF_OPERAND_MEAN) return &request_.mean.range;
  if (operand == SHEAF_OPERAND_LOG_DETERMINANT) return &request_.log_determinant.range;
  return operand == SHEAF_OPERAND_QUADRATIC_FORM ? &request_.quadratic_form.range : nullptr;
}

void FactorOperation::solve(const void* a, void* b, const int32_t* info, const sheaf_launch* launch) const {
  const CholeskyOperands operands{const_cast<void*>(a), b, const_cast<int32_t*>(info)};
  if (!usual_solve_.is(a, a, b, info, launch)) return check_and_run(operands, launch);
  impl::execute(backend(), *plan_, operands, {}, Workspace::kept);
}

[[gnu::noinline]] void FactorOperation::check_and_run(const CholeskyOperands& arguments,
                                                      const sheaf_launch* given_launch) const {
  const DeviceScope scope(backend());
  const Launch launch = checked_launch(backend(), given_launch, workspace_bytes());
  const CholeskyProblem& problem = request_.problem;
  if (!has_work(problem)) return;
  CholeskyOperands operands = checked_operands(backend(), request_, arguments);
  with_info(backend(), problem.count, problem.factors(), arguments.info, launch.context.stream, [&](int32_t* info) {
    operands.info = info;
    run(
        0, [&] { return problem; }, operands, launch);
  });
}

void FactorOperation::execute(const sheaf_posdef_data* given_data, const sheaf_launch* launch) const {
  const sheaf_posdef_data& data = checked_struct("data", given_data, 0);
  check_and_run({data.a, request_.has_inverse ? data.inverse : data.b, data.info, data.shift, data.mean,
                 data.log_determinant, data.quadratic_form},
                launch);
}

PlannedCall<CholeskyProblem> plan_call(const Planner& planner, const FactorRequest& request,
                                       const CholeskyOperands& arguments) {
  if (!has_work(request.problem)) return {};
  const CholeskyOperands operands = checked_operands(planner.backend(), request, arguments);
  return {plan_cholesky(request.problem, planner), operands};
}

}  // namespace sheaf::impl
