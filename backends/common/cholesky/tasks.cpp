// The tasks with a given factor that reduce to a triangular solve.
#include "backends/common/cholesky/composed.hpp"
#include "backends/common/cholesky/loops.hpp"
#include "backends/common/cholesky/packing.hpp"

namespace sheaf::impl {
namespace {

// A substitution with the problem's factor in a packed X, which has the shape of B.
CholeskyProblem packed_substitution(const CholeskyProblem& problem, CholeskyTask direction) {
  return {.type = problem.type,
          .count = problem.count,
          .order = problem.order,
          .rhs_count = problem.rhs_count,
          .a = problem.a,
          .b = packed_strides(problem.count, problem.order, problem.rhs_count),
          .factor = Factor::given,
          .task = direction,
          .conjugate = problem.conjugate};
}

// X = B − mean, or X = B without a mean.
MatrixProblem centring(const CholeskyProblem& problem, const BatchStrides& x) {
  const BatchStrides& b = problem.b;
  const BatchStrides mean = problem.mean.value_or(BatchStrides{});
  MatrixProblem sum;
  sum.axes = {{problem.count, x.batch, {b.batch, mean.batch}},
              {problem.rhs_count, x.col, {b.col, 0}},
              {problem.order, x.row, {b.row, mean.row}}};
  sum.sources.push_back({problem.type, false, b.by_pointer});
  if (problem.mean) sum.sources.push_back({problem.type, false, mean.by_pointer});
  sum.out_type = problem.type;
  sum.normalize();
  return sum;
}

// One chunk, whose X lies at the start of the workspace.
class QuadraticFormPlan final : public ComposedPlan<CholeskyProblem> {
 public:
  QuadraticFormPlan(const CholeskyProblem& problem, const Planner& planner)
      : backend_(planner.backend()), problem_(problem) {
    const CholeskyProblem substitution = packed_substitution(problem, CholeskyTask::forward);
    x_ = substitution.b;
    centre_ = planner.plan_child(centring(problem, x_));
    substitute_ = planner.plan_child(substitution);
    reserve_workspace(packed_bytes(problem, problem.count, problem.rhs_count));
    children_offset_ = reserve_for({centre_.get(), substitute_.get()});
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    void* x = context.workspace;
    centre_->execute({{kOne, {-1, 0}}, {operands.b, operands.mean}, x}, children);
    substitute_->execute({operands.a, x, operands.info}, children);
    backend_.run_loop({squared_norm_loop(problem_, operands, {x_, problem_.type.bytes(), x})}, context.stream);
  }

 private:
  std::string details() const override { return in_order({centre_.get(), substitute_.get()}); }

  const Backend& backend_;
  CholeskyProblem problem_;
  BatchStrides x_;
  PlanPtr<MatrixProblem> centre_;
  PlanPtr<CholeskyProblem> substitute_;
  int64_t children_offset_ = 0;
};

// One chunk, whose X = L⁻ᴴ lies at the start of the workspace. L has been read by the time that X·Xᴴ is written. The
// backward substitution makes Xᴴ·L − I small, as LAPACK does; a forward one would lose digits if A is ill-conditioned.
class InversePlan final : public ComposedPlan<CholeskyProblem> {
 public:
  InversePlan(const CholeskyProblem& problem, const Planner& planner) : backend_(planner.backend()), problem_(problem) {
    const CholeskyProblem substitution = packed_substitution(problem, CholeskyTask::backward);
    x_ = substitution.b;
    substitute_ = planner.plan_child(substitution);
    multiply_ =
        planner.plan_child(ProductProblem{.type = problem.type,
                                          .count = problem.count,
                                          .rows = problem.order,
                                          .cols = problem.order,
                                          .depth = problem.order,
                                          .a = x_,
                                          .b = transposed(x_),
                                          .c = problem.b,
                                          .shape = problem.mirrors ? ProductShape::mirrored_c : ProductShape::lower_c,
                                          .conjugate_b = problem.type.complex});
    reserve_workspace(packed_bytes(problem, problem.count, problem.order));
    children_offset_ = reserve_for({substitute_.get(), multiply_.get()});
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    const ElementType type = problem_.type;
    void* x = context.workspace;
    backend_.run_loop({IdentityLoop{type, elements(x_), {x_, type.bytes(), x}}}, context.stream);
    substitute_->execute({operands.a, x, operands.info}, children);
    multiply_->execute({{1, 0}, {0, 0}, x, x, operands.b, operands.info}, children);
    if (operands.info == nullptr) return;
    const BatchView inverse(problem_.b, type.bytes(), operands.b);
    backend_.run_loop({MarkFailedLoop{type, elements(problem_.b), inverse, problem_.mirrors, operands.info}},
                      context.stream);
  }

 private:
  Places elements(const BatchStrides& strides) const {
    return {problem_.count, problem_.order, problem_.order, strides};
  }
  std::string details() const override { return in_order({substitute_.get(), multiply_.get()}); }

  const Backend& backend_;
  CholeskyProblem problem_;
  BatchStrides x_;
  PlanPtr<CholeskyProblem> substitute_;
  PlanPtr<ProductProblem> multiply_;
  int64_t children_offset_ = 0;
};

bool is_only(CholeskyTask task, const CholeskyProblem& problem) {
  return problem.task == task && !problem.factors() && !problem.log_determinant;
}

}  // namespace

Attempt<CholeskyProblem> plan_quadratic_form(const CholeskyProblem& problem, const Planner& planner) {
  if (!is_only(CholeskyTask::quadratic_form, problem)) return Decline{"it takes only a given factor's quadratic forms"};
  // Many right-hand sides are cut too, unless they are behind pointers, which cannot be advanced to a column.
  const bool cuts_columns = !problem.b.by_pointer && !problem.quadratic_form.by_pointer;
  Axes<LoopAxis> loops{item_loop(problem)};
  if (cuts_columns) {
    const int64_t b_step = problem.b.col * problem.type.bytes();
    const int64_t form_step = problem.quadratic_form.col * real_type(problem).bytes();
    loops.push_back({problem.rhs_count, {0, b_step, 0, 0, 0, 0, form_step}});
  }
  const Chunks chunks(loops, packed_bytes(problem, 1, cuts_columns ? 1 : problem.rhs_count), planner);
  return plan_in_chunks<CholeskyProblem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    const int64_t columns = cuts_columns ? chunks.length(1, is_short) : problem.rhs_count;
    return inner.make<QuadraticFormPlan>(part_of(problem, chunks.length(0, is_short), columns), inner);
  });
}

Attempt<CholeskyProblem> plan_inverse(const CholeskyProblem& problem, const Planner& planner) {
  if (!is_only(CholeskyTask::inverse, problem)) return Decline{"it takes only a given factor's inverse"};
  return plan_in_chunks<InversePlan>(problem, packed_bytes(problem, 1, problem.order), planner);
}

}  // namespace sheaf::impl
