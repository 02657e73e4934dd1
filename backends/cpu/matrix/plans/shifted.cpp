// matrix.shifted: changes a leading dimension in place. Every row moves the same way, so there is an order that
// overwrites nothing. A child plan then scales the rows where they have arrived.

#include <cstring>

#include "backends/common/chunks.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/axes.hpp"
#include "backends/cpu/matrix/implementations.hpp"

namespace sheaf::impl::cpu {
namespace {

class ShiftedPlan final : public ComposedPlan<MatrixProblem> {
 public:
  ShiftedPlan(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner)
      : items_(axes.items.length),
        in_(axes.source_view(problem, 0)),
        out_(axes.output_view(problem)),
        rows_(axes.rows),
        row_bytes_(axes.cols.length * problem.out_type.bytes()),
        element_bytes_(problem.out_type.bytes()),
        can_keep_bits_(problem.sources[0].type == problem.out_type && !problem.sources[0].conjugate) {
    MatrixProblem moved = problem;
    moved.sources[0].overlap = Overlap::none;
    moved.sources[0].by_pointer = problem.out_by_pointer;
    for (MatrixAxis& axis : moved.axes) axis.in_stride[0] = axis.out_stride;
    moved.normalize();
    scale_ = planner.plan_child(moved);
    reserve_for({scale_.get()});
  }

  void execute(const MatrixOperands& operands, const Context& context) const override {
    const bool spreads = rows_.out_stride > rows_.in_stride[0];
    for (int64_t item = 0; item < items_; ++item) {
      std::byte *in = in_.at(operands.in[0]).item(item), *out = out_.at(operands.out).item(item);
      for (int64_t step = 0; step < rows_.length; ++step) {
        const int64_t row_offset = (spreads ? rows_.length - 1 - step : step) * element_bytes_;
        std::memmove(out + row_offset * rows_.out_stride, in + row_offset * rows_.in_stride[0], row_bytes_);
      }
    }
    if (can_keep_bits_ && operands.alpha[0].re == 1 && operands.alpha[0].im == 0) return;
    scale_->execute(copy_operands(operands.out, operands.out, operands.alpha[0]), context);
  }

 private:
  std::string details() const override { return scale_->describe(); }

  int64_t items_;
  View in_, out_;
  MatrixAxis rows_;
  int64_t row_bytes_, element_bytes_;
  bool can_keep_bits_;
  PlanPtr<MatrixProblem> scale_;
};

}  // namespace

Attempt<MatrixProblem> plan_shifted(const MatrixProblem& problem, const Planner& planner) {
  const std::optional<KernelAxes> axes = one_source_in_place(problem);
  if (!axes || axes->cols.in_stride[0] != 1 || axes->rows.in_stride[0] <= 0) {
    return Decline{"it is not a change of a positive leading dimension in place"};
  }
  return planner.make<ShiftedPlan>(problem, *axes, planner);
}

}  // namespace sheaf::impl::cpu
