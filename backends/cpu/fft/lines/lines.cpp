// Lines of any type and stride, as contiguous ones.

#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/common/error.hpp"
#include "backends/cpu/fft/plan/kernel_costs.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/fft/steps/copy.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// What the lines along a task's last axis need besides their transform, and whether its passes or copies do that.
struct Staging {
  Staging(const Builder& builder, const Task& task) : axis(task.axes.back()) {
    in_extent = task.padded_in_extent(task.axes.size() - 1);
    out_extent = task.out_extent(task.axes.size() - 1);
    strided_in = in_extent > 1 && axis.in_stride != task.in_type().bytes();
    strided_out = out_extent > 1 && axis.out_stride != task.out_type().bytes();
    copies_in = strided_in || task.in_real != builder.real || axis.in_extent < in_extent;
    copies_out = strided_out || task.out_real != builder.real;
  }

  // Replaces the copies by fused passes if those are cheaper. Gives the cycles for each line either way.
  double fuse_if_cheaper(Builder& builder, const Task& task, int64_t count) {
    if (axis.length == 1) return 0;
    const KernelSet& set = builder.sets[0];
    const double registers = static_cast<double>(axis.length) / set.lanes / (task.is_real() ? 2 : 1);
    const auto transform_cost = [&](const Fusion& ends) {
      const Schedule schedule = task.is_real()
                                    ? builder.costs.for_real_lines(axis.length, count, task.is_inverse(), ends)
                                    : builder.costs.for_lines(axis.length, count, ends);
      return schedule.cost + registers * fusion_cost(ends);
    };
    double cost = transform_cost({});
    if (copies_in) cost += registers * copy_cost(strided_in, task.in_real, false);
    if (copies_out) cost += registers * copy_cost(strided_out, task.out_real, true);

    const Fusion wanted = fusion_of(builder, task, copies_in, axis.in_extent * task.in_type().bytes());
    if (strided_in || strided_out || wanted.sides() == 0 || (copies_in && !wanted.in)) return cost;
    const double fused = transform_cost(wanted);
    if (fused >= cost) return cost;
    fusion = wanted;
    copies_in = copies_out = false;
    return fused;
  }

  const FftAxis& axis;
  int64_t in_extent, out_extent;
  bool strided_in, strided_out, copies_in, copies_out;
  Fusion fusion;
};

StepPtr plan_contiguous_lines(Builder& builder, const Lines& lines, bool real) {
  const bool is_lone = lines.items.count == 1 && lines.scale == 1 && lines.fusion.sides() == 0;
  if (const KernelSet* set = is_lone ? builder.costs.set_for_lone_line(lines.length) : nullptr) {
    const RadixKernels& kernels = set->radices[lines.length];
    const Kernel real_kernel = lines.inverse ? kernels.lone_real_inverse : kernels.lone_real_forward;
    return kernel_step(real ? real_kernel : kernels.lone_line, {.inverse = lines.inverse}, 0,
                       text(set->isa, " lone line ", lines.length));
  }
  StepPtr step = real ? plan_real_lines(builder, lines) : plan_complex_lines(builder, lines);
  if (lines.fusion.sides() > 0) step->label += " fused";
  return step;
}

}  // namespace

double line_cost(Builder& builder, const Task& task, int64_t count) {
  return Staging(builder, task).fuse_if_cheaper(builder, task, count);
}

StepPtr plan_line(Builder& builder, const Task& task) {
  Staging staging(builder, task);
  if (staging.copies_in || staging.copies_out) staging.fuse_if_cheaper(builder, task, task.items.count);
  const auto& [axis, in_extent, out_extent, strided_in, strided_out, copies_in, copies_out, fusion] = staging;
  Lines lines{task, axis.length, task.is_inverse(), task.items, fusion};
  if (!copies_in && !copies_out) return plan_contiguous_lines(builder, lines, task.is_real());

  const ElementType in_type{builder.real, task.in_type().complex};
  const ElementType out_type{builder.real, task.out_type().complex};
  const int64_t pitch =
      uncongested(std::max(capped_product(in_extent, in_type.bytes()), capped_product(out_extent, out_type.bytes())));
  int64_t block = block_of(task.items, pitch);
  if (strided_in || strided_out) {
    // Neighbouring lines may share their cache lines.
    const int64_t neighbours = std::min(2 * kCacheLineBytes / bytes_of(builder.real), tuning::kThreadBytes / pitch);
    block = std::max(block, std::min(task.items.count, neighbours));
  }
  auto chain = std::make_unique<Chain>(task.items, block);
  const Place staged = chain->reserve(pitch);
  lines.items = {block, copies_in ? pitch : task.items.in_step, copies_out ? pitch : task.items.out_step};
  lines.aliasing = copies_in && copies_out ? Conditions::by_line : Conditions::apart;
  if (copies_in) {
    chain->add(kIn, staged,
               plan_copy(builder, {block, task.items.in_step, pitch},
                         {{axis.in_extent, axis.in_stride, in_type.bytes()}}, task.in_type(), in_type, task.threads));
    const int64_t padding = (in_extent - axis.in_extent) * in_type.bytes();
    const Place zeros = staged + axis.in_extent * in_type.bytes();
    if (padding > 0 && copies_out) chain->add(zeros, zeros, zeroing(pitch, padding));
    if (padding > 0 && !copies_out) chain->add_once(zeros, zeroing(pitch, padding));
  }
  chain->add(copies_in ? staged : kIn, copies_out ? staged : kOut,
             plan_contiguous_lines(builder, lines, task.is_real()));
  if (copies_out) {
    chain->add(staged, kOut,
               plan_copy(builder, {block, pitch, task.items.out_step},
                         {{out_extent, out_type.bytes(), axis.out_stride}}, out_type, task.out_type(), task.threads));
  }
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
