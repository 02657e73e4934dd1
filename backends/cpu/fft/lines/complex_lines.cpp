#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/fft/steps/copy.hpp"
#include "backends/cpu/fft/steps/passes.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// A line as `radix` rows: one pass down them leaves, transposed, `radix` columns whose transforms are the result.
StepPtr within_line(Builder& builder, const Lines& lines, const Schedule& schedule) {
  const Arrays arrays(*schedule.set, std::span(schedule.radices).subspan(1), schedule.radices[0], true);
  auto chain = std::make_unique<Chain>(lines.items, block_of(lines.items, arrays.bytes()));
  const Place place = chain->reserve(arrays.bytes());
  chain->add(kIn, place,
             transposing_step(builder, arrays, lines, arrays.block_rows(0), lines.items.in_step, arrays.bytes()));
  const ColumnView out{kOut, lines.items.out_step, arrays.columns * builder.stored_bytes(lines.fusion.out),
                       lines.cold_out, lines.fusion.out};
  PassChain{builder, *chain, lines.inverse}.add(arrays, nullptr, place, out, schedule.set->planar ? lines.scale : 1);
  chain->label = label_of(schedule, "line");
  return chain;
}

StepPtr across_lines(Builder& builder, const Lines& lines, const Schedule& schedule) {
  const KernelSet& set = *schedule.set;
  const Arrays arrays(set, schedule.radices, set.lanes);
  const int64_t line_bytes = lines.length * builder.element_bytes;
  const int64_t group_bytes = line_bytes * set.lanes;
  auto chain = std::make_unique<Chain>(lines.items, round_up(block_of(lines.items, 2 * line_bytes), set.lanes));
  const ColumnView gathered{chain->reserve(line_bytes), group_bytes, set.vector_bytes};
  const Place place = chain->reserve(arrays.bytes() / set.lanes);
  chain->add(
      kIn, gathered.place,
      kernel_step(set.gather_lines, {.in_step = lines.items.in_step, .out_step = group_bytes, .length = lines.length},
                  line_bytes, label_of(schedule, "across lines")));
  const PassChain passes{builder, *chain, lines.inverse, std::countr_zero(static_cast<unsigned>(set.lanes))};
  passes.add(arrays, &gathered, place, gathered, lines.scale);
  chain->add(
      gathered.place, kOut,
      kernel_step(set.scatter_lines, {.in_step = group_bytes, .out_step = lines.items.out_step, .length = lines.length},
                  line_bytes));
  return chain;
}

}  // namespace

StepPtr plan_complex_lines(Builder& builder, const Lines& lines) {
  if (lines.length == 1) {
    const ElementType type{builder.real, true};
    return plan_copy(builder, lines.items, {}, type, type, lines.threads, lines.scale);
  }
  const Schedule schedule = builder.costs.for_lines(lines.length, lines.items.count, lines.fusion);
  switch (schedule.way) {
    case Schedule::Way::short_lines:
      return kernel_step(schedule.set->radices[lines.length].short_lines,
                         {.in_step = lines.items.in_step,
                          .out_step = lines.items.out_step,
                          .scale = lines.scale,
                          .inverse = lines.inverse},
                         lines.length * builder.element_bytes, label_of(schedule, "short line"));
    case Schedule::Way::across_lines:
      return across_lines(builder, lines, schedule);
    case Schedule::Way::prime:
      return plan_rader(builder, lines);
    case Schedule::Way::rows:
      return plan_four_step(builder, lines, schedule.radices[0], false);
    case Schedule::Way::convolution:
      return plan_bluestein(builder, lines, {schedule.radices[0], lines.length, lines.length});
    default:
      if (schedule.set->planar && lines.length * builder.element_bytes >= tuning::long_line_bytes(lines.threads > 1))
        return plan_long_lines(builder, lines, schedule);
      return within_line(builder, lines, schedule);
  }
}

}  // namespace sheaf::impl::cpu::fft
