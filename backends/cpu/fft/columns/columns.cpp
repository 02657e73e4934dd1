#include "backends/cpu/fft/columns/columns.hpp"
#include "backends/cpu/fft/plan/kernel_costs.hpp"
#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/fft/steps/copy.hpp"
#include "backends/cpu/fft/steps/passes.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// The columns become lines, which a copy gathers.
StepPtr columns_as_lines(Builder& builder, const Task& task) {
  Task lines = task;
  lines.items = task.loops.back();
  lines.loops.clear();
  return nested(task.items, lines.items.count, false, plan_task(builder, lines));
}

// Null unless it is cheaper than the copies.
StepPtr plan_fused_panel(Builder& builder, const Task& task, double plain_cost) {
  const FftAxis& axis = task.axes[0];
  const int64_t columns = task.loops.back().count;
  const int64_t row_bytes = columns * task.in_type().bytes();
  const bool fuses_in = task.in_real != builder.real || axis.in_extent < axis.length;
  // Padding is told from data by its address.
  const bool ascends = axis.in_extent == 1 || axis.in_stride >= row_bytes;
  const int64_t in_stride = axis.in_extent == 1 ? row_bytes : axis.in_stride;
  const Fusion fusion = fusion_of(builder, task, fuses_in && ascends, (axis.in_extent - 1) * in_stride + row_bytes);
  if (fusion.sides() == 0 || (fuses_in && !fusion.in)) return nullptr;
  const Schedule schedule = builder.costs.for_columns(axis.length, columns, in_stride, axis.out_stride, fusion);
  const double copies = (fusion.in ? copy_cost(false, task.in_real, false) : 0) +
                        (fusion.out ? copy_cost(false, task.out_real, true) : 0);
  const double registers = static_cast<double>(axis.length) / builder.sets[0].lanes;
  if (schedule.cost + registers * fusion_cost(fusion) >= plain_cost + registers * copies) return nullptr;

  const Arrays arrays(*schedule.set, schedule.radices, columns);
  auto chain = std::make_unique<Chain>(task.items, block_of(task.items, arrays.bytes()));
  const Place place = chain->reserve(arrays.bytes());
  const ColumnView in{kIn, task.items.in_step, in_stride, task.cold_in, fusion.in, fusion.in_bytes};
  const ColumnView out{kOut, task.items.out_step, axis.out_stride, task.cold_out, fusion.out};
  PassChain{builder, *chain, task.is_inverse()}.add(arrays, &in, place, out, task.scale);
  chain->label = label_of(schedule, "columns") + " fused";
  return chain;
}

StepPtr plan_panel(Builder& builder, const Task& task, const Schedule& schedule) {
  const FftAxis& axis = task.axes[0];
  const Loop& columns = task.loops.back();
  const Arrays arrays(*schedule.set, schedule.radices, columns.count);
  const bool one_pass = schedule.radices.size() == 1;
  const bool stages_in = task.in_real != builder.real || axis.in_extent < axis.length;
  // A butterfly that is compiled only as a whole transform cannot scale.
  const bool scales_after = one_pass && task.scale != 1 && axis.length <= kLargestButterfly &&
                            schedule.set->radices[axis.length].middle_pass == nullptr;
  // In one pass in place, an overlapping last vector would read what its neighbour wrote.
  const bool stages_out =
      task.out_real != builder.real || scales_after ||
      (one_pass && !stages_in && task.aliasing != Conditions::apart && columns.count % schedule.set->lanes != 0);
  const int64_t row_bytes = round_up(columns.count * builder.element_bytes, schedule.set->vector_bytes);
  const int64_t panel_bytes = axis.length * row_bytes;
  const int64_t block = one_pass && !stages_in && !stages_out ? task.items.count : block_of(task.items, panel_bytes);

  auto chain = std::make_unique<Chain>(task.items, block);
  ColumnView in{kIn, task.items.in_step, axis.in_stride, task.cold_in};
  ColumnView out{kOut, task.items.out_step, axis.out_stride, task.cold_out};
  if (stages_in) in = {chain->reserve(panel_bytes), panel_bytes, row_bytes};
  if (stages_out) out = stages_in && !one_pass ? in : ColumnView{chain->reserve(panel_bytes), panel_bytes, row_bytes};
  const Place place = chain->reserve(one_pass ? 0 : arrays.bytes());

  const ElementType working{builder.real, true};
  if (stages_in) {
    chain->add(
        kIn, in.place,
        plan_copy(builder, {block, task.items.in_step, panel_bytes},
                  {{axis.in_extent, axis.in_stride, row_bytes}, {columns.count, columns.in_step, working.bytes()}},
                  task.in_type(), working, 1));
    const int64_t read_bytes = axis.in_extent * row_bytes;
    if (read_bytes < panel_bytes)
      chain->add(in.place, in.place + read_bytes, zeroing(panel_bytes, panel_bytes - read_bytes));
  }
  PassChain{builder, *chain, task.is_inverse()}.add(arrays, &in, place, out, scales_after ? 1 : task.scale);
  chain->label += (stages_in ? ", " : "") + label_of(schedule, "columns");
  if (stages_out) {
    chain->add(
        out.place, kOut,
        plan_copy(builder, {block, panel_bytes, task.items.out_step},
                  {{axis.length, row_bytes, axis.out_stride}, {columns.count, working.bytes(), columns.out_step}},
                  working, task.out_type(), 1, scales_after ? task.scale : 1));
  }
  return chain;
}

}  // namespace

StepPtr plan_columns(Builder& builder, const Task& task) {
  const FftAxis& axis = task.axes[0];
  const int64_t columns = task.loops.back().count;
  const Schedule schedule = builder.costs.for_columns(axis.length, columns, axis.in_stride, axis.out_stride);
  if (schedule.cost == kImpossible) return columns_as_lines(builder, task);
  if (has_large_factor(axis.length) || columns < builder.sets[0].lanes) {
    constexpr double kGatherAndScatterCycles = 2;
    const double by_lines =
        builder.costs.for_lines(axis.length, columns).cost + kGatherAndScatterCycles * static_cast<double>(axis.length);
    if (by_lines < schedule.cost) return columns_as_lines(builder, task);
  }

  const bool cold = task.cold_in || task.cold_out;
  const int64_t row_bytes = tuning::panel_row_bytes(axis.length, cold);
  const int64_t line = kCacheLineBytes / builder.element_bytes;
  const int64_t width = row_bytes / kCacheLineBytes * line;
  if (task.threads > 1 && columns * builder.element_bytes >= 2 * tuning::kLeastPanelRowBytes) {
    const int64_t even_width = columns / round_up(ceil_div(columns, width), task.threads) / line * line;
    return plan_panels(builder, task, std::max(even_width, tuning::kLeastPanelRowBytes / builder.element_bytes));
  }
  if (columns > width + width / 2) return plan_panels(builder, task, width);
  const bool can_split = schedule.radices.size() > 2 && task.in_real == builder.real && axis.in_extent == axis.length;
  if (can_split && axis.length * columns * builder.element_bytes > tuning::split_panel_bytes())
    return plan_split_panel(builder, task, schedule.radices[0]);
  if (StepPtr fused = plan_fused_panel(builder, task, schedule.cost)) return fused;
  return plan_panel(builder, task, schedule);
}

}  // namespace sheaf::impl::cpu::fft
