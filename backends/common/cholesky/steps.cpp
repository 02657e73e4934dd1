#include "backends/common/cholesky/composed.hpp"
#include "backends/common/cholesky/loops.hpp"
#include "backends/common/cholesky/packing.hpp"

namespace sheaf::impl {
namespace {

// One chunk. A matrix that must be kept is copied to the start of the workspace, and factored there.
class StepwisePlan final : public ComposedPlan<CholeskyProblem> {
 public:
  StepwisePlan(const CholeskyProblem& problem, const Planner& planner)
      : backend_(planner.backend()), shift_(problem.shift), given_(with_given_factor(problem, problem.a)) {
    if (problem.factor == Factor::temporary) {
      given_.a = packed_strides(problem.count, problem.order, problem.order);
      reserve_workspace(packed_bytes(problem, problem.count, problem.order));
      pack_ = plan_copy(planner, problem, CholeskyPart::triangle_of_a, problem.a, given_.a);
    }
    if (problem.factors()) {
      factor_ = planner.plan_child(CholeskyProblem{problem.type, problem.count, problem.order, 0, given_.a, {}});
    }
    if (problem.task != CholeskyTask::none) {
      CholeskyProblem task = given_;
      task.log_determinant.reset();
      task_ = planner.plan_child(task);
    }
    children_offset_ = reserve_for({pack_.get(), factor_.get(), task_.get()});
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    CholeskyOperands given = with_given_factor(operands, pack_ ? context.workspace : operands.a);
    if (pack_) pack_->execute(copy_operands(operands.a, given.a), children);
    if (shift_) {
      const ShiftLoop shift{.type = given_.type,
                            .places = {given_.count, given_.order, 1, given_.a},
                            .a = {given_.a, given_.type.bytes(), given.a},
                            .shift = {*shift_, real_type(given_).bytes(), operands.shift}};
      backend_.run_loop({shift}, context.stream);
    }
    if (factor_) factor_->execute({given.a, nullptr, given.info}, children);
    if (given_.log_determinant) backend_.run_loop({log_determinant_loop(given_, given)}, context.stream);
    given.log_determinant = nullptr;
    if (task_) task_->execute(given, children);
  }

 private:
  std::string details() const override { return in_order({factor_.get(), task_.get()}); }

  const Backend& backend_;
  std::optional<BatchStrides> shift_;
  CholeskyProblem given_;  // what is left after the factorization
  PlanPtr<MatrixProblem> pack_;
  PlanPtr<CholeskyProblem> factor_, task_;
  int64_t children_offset_ = 0;
};

class EmptyCholeskyPlan final : public CholeskyPlan {
 public:
  EmptyCholeskyPlan(const CholeskyProblem& problem, const Planner& planner)
      : backend_(planner.backend()), problem_(problem) {
    if (!problem.factors()) return;
    clear_info_ = planner.plan_child(zero_fill(problem.count * int64_t{sizeof(int32_t)}));
    reserve_workspace(clear_info_->workspace_bytes());
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    if (clear_info_) clear_info_->execute(copy_operands(nullptr, operands.info), context);
    if (problem_.log_determinant) backend_.run_loop({log_determinant_loop(problem_, operands)}, context.stream);
    if (problem_.task == CholeskyTask::quadratic_form) {
      backend_.run_loop({squared_norm_loop(problem_, operands, {})}, context.stream);
    }
  }

 private:
  std::string details() const override { return "empty"; }

  const Backend& backend_;
  CholeskyProblem problem_;
  PlanPtr<MatrixProblem> clear_info_;
};

}  // namespace

Attempt<CholeskyProblem> plan_cholesky_in_steps(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.is_plain() || (!problem.factors() && !problem.log_determinant)) return Decline{"there is only one step"};
  // A chunk stays in the cache from one step to the next. From a given factor, only the diagonal is used twice.
  const int64_t item_bytes = packed_bytes(problem, 1, problem.factors() ? problem.order : 1);
  return plan_in_chunks<StepwisePlan>(problem, item_bytes, planner);
}

PlanPtr<CholeskyProblem> plan_empty_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  return planner.make<EmptyCholeskyPlan>(problem, planner);
}

}  // namespace sheaf::impl
