#include "backends/common/dense_copy.hpp"
#include "backends/common/stft/composed.hpp"

namespace sheaf::impl {
namespace {

class StagedStftPlan final : public ComposedPlan<StftProblem> {
 public:
  StagedStftPlan(StftProblem problem, const Planner& planner) {
    const bool inverse = problem.is_inverse();
    const DenseCopy in(inverse ? problem.spectra_layout() : problem.signal_layout(),
                       inverse ? problem.spectra_type() : problem.signal_type());
    const DenseCopy window({problem.signal_type().bytes(), {{problem.window_length, 1}}}, problem.signal_type());
    planner.backend().require_memory(in.bytes + window.bytes);
    copy_in_ = planner.plan_child(in.problem);
    copy_window_ = planner.plan_child(window.problem);

    const Dimension* dense = in.layout.dimensions.begin();
    for (StftBatchAxis& axis : problem.batch) (inverse ? axis.spectra_stride : axis.signal_stride) = dense++->stride;
    (inverse ? problem.frame_stride : problem.sample_stride) = dense[0].stride;
    if (inverse) problem.bin_stride = dense[1].stride;
    problem.overlap = Overlap::none;
    child_ = planner.try_direct_child(problem);
    if (child_->needs_complex_alignment()) require_complex_alignment();
    reserve_workspace(in.bytes);
    window_offset_ = reserve_workspace(window.bytes);
    children_offset_ = reserve_for({copy_in_.get(), copy_window_.get(), child_.get()});
  }

  void execute(const StftOperands& operands, const Context& context) const override {
    void* window = context.workspace + window_offset_;
    const Context children = context.from(children_offset_);
    copy_in_->execute(copy_operands(operands.in, context.workspace), children);
    copy_window_->execute(copy_operands(operands.window, window), children);
    child_->execute({context.workspace, operands.out, window}, children);
  }

 private:
  std::string details() const override { return in_order({copy_in_.get(), child_.get()}); }

  PlanPtr<MatrixProblem> copy_in_, copy_window_;
  PlanPtr<StftProblem> child_;
  int64_t window_offset_ = 0, children_offset_ = 0;
};

}  // namespace

Attempt<StftProblem> plan_staged_stft(const StftProblem& problem, const Planner& planner) {
  return planner.make<StagedStftPlan>(problem, planner);
}

}  // namespace sheaf::impl
