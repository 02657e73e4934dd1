#include "backends/common/cholesky/composed.hpp"
#include "backends/common/cholesky/packing.hpp"

namespace sheaf::impl {

namespace {

// One chunk. An operand that the child can reach where it is, is not copied.
class StagedCholeskyPlan final : public ComposedPlan<CholeskyProblem> {
 public:
  StagedCholeskyPlan(const CholeskyProblem& problem, const Planner& planner) {
    const bool solves = problem.rhs_count > 0;
    const bool planned = (solves && attempt(problem, false, true, planner)) || attempt(problem, true, false, planner) ||
                         (solves && attempt(problem, true, true, planner));
    if (!planned) fail(SHEAF_UNSUPPORTED, "no implementation in this build takes this Cholesky problem");
    children_offset_ = reserve_for({pack_a_.get(), pack_b_.get(), child_.get(), unpack_a_.get(), unpack_b_.get()});
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    CholeskyOperands packed = operands;
    if (pack_a_) pack_a_->execute(copy_operands(operands.a, packed.a = context.workspace), children);
    if (pack_b_) pack_b_->execute(copy_operands(operands.b, packed.b = context.workspace + b_offset_), children);
    child_->execute(packed, children);
    if (unpack_a_) unpack_a_->execute(copy_operands(packed.a, operands.a), children);
    if (unpack_b_) unpack_b_->execute(copy_operands(packed.b, operands.b), children);
  }

 private:
  bool attempt(const CholeskyProblem& problem, bool packs_a, bool packs_b, const Planner& planner) {
    CholeskyProblem child = problem;
    if (packs_a) {
      child.a = packed_strides(problem.count, problem.order, problem.order);
      if (problem.factors()) child.factor = Factor::stored;
    }
    if (packs_b) {
      child.b = packed_strides(problem.count, problem.order, problem.rhs_count);
      child.conjugate = false;
    }
    child_ = planner.try_direct_child(child);
    if (!child_) return false;

    if (packs_a) {
      reserve_workspace(packed_bytes(problem, problem.count, problem.order));
      pack_a_ = plan_copy(planner, problem, CholeskyPart::triangle_of_a, problem.a, child.a);
      if (problem.stores_factor())
        unpack_a_ = plan_copy(planner, problem, CholeskyPart::triangle_of_a, child.a, problem.a);
    }
    if (packs_b) {
      b_offset_ = reserve_workspace(packed_bytes(problem, problem.count, problem.rhs_count));
      pack_b_ = plan_copy(planner, problem, CholeskyPart::b, problem.b, child.b);
      unpack_b_ = plan_copy(planner, problem, CholeskyPart::b, child.b, problem.b);
    }
    return true;
  }

  std::string details() const override {
    return in_order({pack_a_.get(), pack_b_.get(), child_.get(), unpack_a_.get(), unpack_b_.get()});
  }

  PlanPtr<MatrixProblem> pack_a_, pack_b_, unpack_a_, unpack_b_;
  PlanPtr<CholeskyProblem> child_;
  int64_t b_offset_ = 0, children_offset_ = 0;
};

}  // namespace

Attempt<CholeskyProblem> plan_general_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain() && !problem.is_triangular_solve()) return kNotPlain;
  const int64_t item_bytes = packed_bytes(problem, 1, problem.order) + packed_bytes(problem, 1, problem.rhs_count);
  return plan_in_chunks<StagedCholeskyPlan>(problem, item_bytes, planner);
}

}  // namespace sheaf::impl
