// The usual ways to transform a complex line, in passes with the lanes inside the line.
//
// The line is read as a matrix with as many rows as its first radix. One pass down that matrix multiplies by twiddle
// factors and transposes it. That leaves as many columns as the radix, and their transforms are the result.

#include "backends/cpu/fft/steps/passes.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

template <bool Planar>
Schedule estimate_line_passes(Builder& builder, const Lines& lines) {
  const FftCosts& table = builder.costs.table;
  Schedule schedule = builder.passes.for_lines(Planar, lines);
  // The interleaved form outgrows the cache sooner, since each of its passes reads a long table of twiddle factors.
  if (lines.length * builder.element_bytes >= (Planar ? table.long_line_bytes : table.shared_line_bytes))
    schedule.cost *= table.sweeping;
  return schedule;
}

StepPtr plan_line_passes(Builder& builder, const Lines& lines, const Schedule& schedule) {
  const Arrays arrays(builder, *schedule.set, std::span(schedule.radices).subspan(1), schedule.radices[0], true);
  auto chain = std::make_unique<Chain>(lines.items, builder.block_of(lines.items, arrays.bytes()));
  const Place place = chain->reserve(arrays.bytes());
  chain->add(kIn, place,
             transposing_step(builder, arrays, lines, arrays.block_rows(0), lines.items.in_step, arrays.bytes()));
  const ColumnView out{kOut, lines.items.out_step, arrays.columns * builder.stored_bytes(lines.fusion.out),
                       lines.cold_out, lines.fusion.out};
  PassChain{builder, *chain, lines.inverse}.add(arrays, nullptr, place, out, schedule.set->planar ? lines.scale : 1);
  chain->label = label_of(schedule, "line");
  return chain;
}

}  // namespace

constinit const Way<Lines> kLinePasses{"fft.simd/line", estimate_line_passes<false>, plan_line_passes};
constinit const Way<Lines> kPlanarLine{"fft.simd/planar-line", estimate_line_passes<true>, plan_line_passes};

}  // namespace sheaf::impl::cpu::fft
