#include "backends/common/cholesky/composed.hpp"
#include "backends/common/cholesky/packing.hpp"
#include "backends/common/chunks.hpp"

namespace sheaf::impl {
namespace {

class SharedCholeskyPlan final : public ComposedPlan<CholeskyProblem> {
 public:
  SharedCholeskyPlan(const CholeskyProblem& problem, const Planner& planner) {
    const CholeskyProblem one{.type = problem.type,
                              .count = 1,
                              .order = problem.order,
                              .a = packed_strides(1, problem.order, problem.order),
                              .b = {},
                              .shift = problem.shift};
    pack_ = plan_copy(planner, one, CholeskyPart::triangle_of_a, problem.a, one.a);
    factor_ = planner.plan_child(one);

    // A plain copy of f32 keeps every bit, so it serves for int32.
    MatrixProblem spread;
    spread.axes.push_back({problem.count, 1, {0, 0}});
    spread.sources.push_back({spread.out_type});
    spread_info_ = planner.plan_child(spread);

    if (problem.task != CholeskyTask::none || problem.log_determinant) {
      rest_ = planner.plan_child(with_given_factor(problem, one.a));
    }
    reserve_workspace(packed_bytes(problem, 1, problem.order));
    info_offset_ = reserve_workspace(sizeof(int32_t));
    children_offset_ = reserve_for({pack_.get(), factor_.get(), spread_info_.get(), rest_.get()});
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    void* factor = context.workspace;
    auto* info = reinterpret_cast<int32_t*>(context.workspace + info_offset_);
    pack_->execute(copy_operands(operands.a, factor), children);
    factor_->execute({factor, nullptr, info, operands.shift}, children);
    spread_info_->execute(copy_operands(info, operands.info), children);
    if (rest_) rest_->execute(with_given_factor(operands, factor), children);
  }

 private:
  std::string details() const override { return in_order({factor_.get(), rest_.get()}); }

  PlanPtr<MatrixProblem> pack_, spread_info_;
  PlanPtr<CholeskyProblem> factor_, rest_;
  int64_t info_offset_ = 0, children_offset_ = 0;
};

}  // namespace

Attempt<CholeskyProblem> plan_shared_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.shares_matrix() || !problem.factors()) return Decline{"no one matrix is factored for the whole batch"};
  return planner.make<SharedCholeskyPlan>(problem, planner);
}

}  // namespace sheaf::impl
