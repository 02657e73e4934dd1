#include "backends/cpu/fft/plan/simd_plan.hpp"

#include <cmath>
#include <limits>

#include "backends/common/error.hpp"
#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"

namespace sheaf::impl::cpu {
namespace {

using fft::Conditions;

class SimdFftPlan final : public FftPlan {
 public:
  SimdFftPlan(const fft::Task& task, const Planner& planner) {
    fft::Builder builder(planner, widened(task.in_real));
    isa_ = builder.sets[0].isa;
    root_ = plan_task(builder, task);
    tables_ = std::move(builder.tables);
    reserve_workspace(root_->scratch_bytes);
  }

  void execute(const FftOperands& operands, const Context& context) const override {
    root_->run(static_cast<const std::byte*>(operands.in[0]), static_cast<std::byte*>(operands.out[0]), 1,
               {context.workspace, nullptr});
  }

 private:
  std::string details() const override { return text(isa_, "; ", root_->label); }

  const char* isa_;
  fft::StepPtr root_;
  fft::Tables tables_;
};

Conditions::Aliasing aliasing_of(const FftProblem& problem) {
  if (problem.overlap == Overlap::none) return Conditions::apart;
  for (int axis = 0; axis + 1 < problem.axes.size(); ++axis) {
    if (problem.axes[axis].in_extent < problem.axes[axis].length ||
        !separates(problem.in_layout(), problem.out_layout(), problem.batch.size() + axis)) {
      return Conditions::by_item;
    }
  }
  return Conditions::by_line;
}

fft::Task task_of(const FftProblem& problem, int threads) {
  const int64_t in_bytes = problem.in_type().bytes();
  const int64_t out_bytes = problem.out_type().bytes();
  const bool cold =
      capped_product(problem.batch_count() * problem.size(), in_bytes + out_bytes) > fft::tuning::cold_bytes();
  // The payload of a NaN could carry when a kernel rounds it to bf16.
  const double scale = std::isnan(problem.scale) ? std::numeric_limits<double>::quiet_NaN() : problem.scale;
  fft::Task task{{scale, aliasing_of(problem), threads, cold, cold}};
  task.kind = problem.kind;
  task.in_real = task.out_real = problem.precision;
  // A broadcast input has no room for intermediate results.
  task.destroy_input = problem.destroy_input || (problem.overlap != Overlap::none && problem.in_layout().nested());
  for (const FftAxis& axis : problem.axes) {
    task.axes.push_back({axis.length, axis.in_extent, axis.in_stride * in_bytes, axis.out_stride * out_bytes});
  }
  for (const FftBatchAxis& axis : problem.batch) {
    task.loops.push_back({axis.length, axis.in_stride * in_bytes, axis.out_stride * out_bytes});
  }
  return task;
}

}  // namespace

Attempt<FftProblem> plan_simd_fft(const FftProblem& problem, const Planner& planner) {
  if (problem.split) return Decline{"split complex data is packed first"};
  if (problem.in_layout().empty()) return Decline{"the input is empty"};
  if (problem.overlap == Overlap::any) return Decline{"the input overlaps the output"};
  for (int axis = 0; axis < problem.batch.size() && problem.overlap == Overlap::in_place; ++axis) {
    if (!problem.separates_in_place(axis)) return Decline{"in place, one item would overwrite another"};
  }
  // No plan's tables are this large, but an item that dwarfs the memory must be refused before they are computed.
  require_memory(capped_product(problem.size(), bytes_of(problem.precision)) / 4);
  return planner.make<SimdFftPlan>(task_of(problem, planner.threads()), planner);
}

}  // namespace sheaf::impl::cpu
