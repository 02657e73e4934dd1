// Turns a problem into a task of the engine, and the tree of steps for that task into a plan.

#include "backends/cpu/fft/plan/simd_plan.hpp"

#include <cmath>
#include <limits>

#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/steps/run.hpp"

namespace sheaf::impl::cpu {
namespace {

using fft::Conditions;

class SimdFftPlan final : public FftPlan {
 public:
  SimdFftPlan(fft::Builder& builder, fft::StepPtr root, bool split)
      : split_(split), isa_(builder.sets[0].isa), root_(std::move(root)), tables_(std::move(builder.tables)) {
    reserve_workspace(root_->scratch_bytes);
  }

  void execute(const FftOperands& operands, const Context& context) const override {
    const auto& [in, out] = operands;
    // A tiny transform would notice every call on the way to its kernel.
    if (only_kernel_ != nullptr)
      return only_kernel_->run(static_cast<const std::byte*>(in[0]), static_cast<std::byte*>(out[0]), 1, {nullptr});
    fft::Scratch scratch{context.workspace};
    if (split_) [[unlikely]] {
      scratch.in_imaginary = byte_distance(in[0], in[1]);
      scratch.out_imaginary = byte_distance(out[0], out[1]);
    }
    fft::run_root(*root_, in[0], out[0], scratch, context.upcoming);
  }

 private:
  std::string details() const override { return text(isa_, "; ", root_->label); }

  bool split_;
  const char* isa_;
  fft::StepPtr root_;
  const fft::KernelStep* only_kernel_ = dynamic_cast<const fft::KernelStep*>(root_.get());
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

fft::Task task_of(const FftProblem& problem, const fft::Builder& builder) {
  const int64_t in_bytes = problem.in_type().bytes();
  const int64_t out_bytes = problem.out_type().bytes();
  const int64_t all_bytes =
      capped_product(problem.batch_count() * problem.size(), (in_bytes + out_bytes) * (problem.split ? 2 : 1));
  const bool cold = all_bytes > builder.costs.of_level2(builder.costs.table.cold);
  // The payload of a NaN could carry when a kernel rounds it to bf16.
  const double scale = std::isnan(problem.scale) ? std::numeric_limits<double>::quiet_NaN() : problem.scale;
  fft::Task task{{scale, aliasing_of(problem), builder.planner.threads(), cold, cold}};
  task.kind = problem.kind;
  task.in_real = task.out_real = problem.precision;
  task.split_in = problem.split && problem.complex_in();
  task.split_out = problem.split && problem.complex_out();
  task.reproducible = builder.planner.reproducible();
  // A broadcast input has no room for intermediate results.
  task.destroy_input = problem.destroy_input || (problem.overlap != Overlap::none && problem.in_layout().nested());
  for (const FftAxis& axis : problem.axes) {
    task.axes.push_back(
        {axis.length, axis.in_extent, axis.in_stride * in_bytes, axis.out_stride * out_bytes, axis.listed});
  }
  for (const FftBatchAxis& axis : problem.batch) {
    task.loops.push_back({axis.length, axis.in_stride * in_bytes, axis.out_stride * out_bytes});
  }
  return task;
}

}  // namespace

Attempt<FftProblem> plan_simd_fft(const FftProblem& problem, const Planner& planner) {
  if (problem.in_layout().empty()) return Decline{"the input is empty"};
  if (problem.overlap == Overlap::any) return Decline{"the input overlaps the output"};
  for (int axis = 0; axis < problem.batch.size() && problem.overlap == Overlap::in_place; ++axis) {
    if (!problem.separates_in_place(axis)) return Decline{"in place, one item would overwrite another"};
  }
  // No plan's tables are this large, but an item that dwarfs the memory must be refused before they are computed.
  require_memory(capped_product(problem.size(), bytes_of(problem.precision)) / 4);
  fft::Builder builder(planner, widened(problem.precision));
  if (planner.forced_way() >= 0) builder.forced_way = fft::way_name_at(planner.forced_way());
  fft::StepPtr root = plan_task(builder, task_of(problem, builder));
  if (builder.forced_way != nullptr && !builder.used_forced_way) return Decline{"the forced way takes no part of it"};
  return planner.make<SimdFftPlan>(builder, std::move(root), problem.split);
}

const char* simd_fft_way_at(int index) { return fft::way_name_at(index); }

}  // namespace sheaf::impl::cpu
