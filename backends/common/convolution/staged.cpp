#include "backends/common/convolution/composed.hpp"
#include "backends/common/dense_copy.hpp"

namespace sheaf::impl {
namespace {

class StagedConvolutionPlan final : public ComposedPlan<ConvolutionProblem> {
 public:
  StagedConvolutionPlan(ConvolutionProblem problem, const Planner& planner) {
    const DenseCopy copy(problem.in_layout(), problem.type);
    planner.backend().require_memory(copy.bytes);
    copy_ = planner.plan_child(copy.problem);
    const Dimension* dense = copy.layout.dimensions.begin();
    for (ConvolutionBatchAxis& axis : problem.batch) axis.in_stride = dense++->stride;
    for (ConvolutionAxis& axis : problem.axes) axis.in_stride = dense++->stride;
    problem.overlap = Overlap::none;
    child_ = planner.try_direct_child(problem);
    if (child_->needs_complex_alignment()) require_complex_alignment();
    reserve_workspace(copy.bytes);
    children_offset_ = reserve_for({copy_.get(), child_.get()});
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    const OperandOffsets& chunk = operands.chunk;
    copy_->execute(copy_operands(advanced(operands.in, chunk[0]), context.workspace), children);
    child_->execute(
        {context.workspace, advanced(operands.out, chunk[1]), advanced(operands.spectrum, chunk[kSpectrumStep])},
        children);
  }

 private:
  std::string details() const override { return in_order({copy_.get(), child_.get()}); }

  PlanPtr<MatrixProblem> copy_;
  PlanPtr<ConvolutionProblem> child_;
  int64_t children_offset_ = 0;
};

}  // namespace

Attempt<ConvolutionProblem> plan_staged_convolution(const ConvolutionProblem& problem, const Planner& planner) {
  ConvolutionProblem item = problem;
  Axes<LoopAxis> loops;
  if (problem.overlap != Overlap::any) {
    for (const ConvolutionBatchAxis& axis : problem.batch) loops.push_back(problem.loop_along(axis));
    item.batch.truncate(0);
  }
  const Chunks chunks(loops, DenseCopy(item.in_layout(), problem.type).bytes, planner);
  return plan_in_chunks<ConvolutionProblem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    ConvolutionProblem chunk = item;
    for (int loop = 0; loop < loops.size(); ++loop) {
      ConvolutionBatchAxis axis = problem.batch[loop];
      axis.length = chunks.length(loop, is_short);
      if (axis.length > 1) chunk.batch.push_back(axis);
      if (chunks.count() > 1 && loops[loop].step[1] % (2 * bytes_of(problem.type.real)) != 0) {
        chunk.complex_aligned = false;
      }
    }
    return inner.make<StagedConvolutionPlan>(chunk, inner);
  });
}

}  // namespace sheaf::impl
