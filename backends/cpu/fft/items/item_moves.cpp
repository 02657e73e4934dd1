// Lists the runs of an item in memory, and the slot and the weight of each of their scalars.

#include "backends/cpu/fft/items/item_moves.hpp"

#include <algorithm>
#include <utility>

namespace sheaf::impl::cpu::fft {
namespace {

// Where the contiguous runs of an item begin.
std::vector<int64_t> run_offsets(const ItemSide& side, int64_t runs) {
  std::vector<int64_t> offsets{0};
  for (size_t index = 0; std::ssize(offsets) < runs; ++index) {
    std::vector<int64_t> inner;
    for (const int64_t offset : offsets) {
      for (int64_t row = 0; row < side.axes[index].length; ++row)
        inner.push_back(offset + row * side.axes[index].stride);
    }
    offsets = std::move(inner);
  }
  return offsets;
}

Kernel move_kernel(const KernelSet& set, const ItemSide& side) {
  const bool input = side.is_input;
  if (!side.are_columns)
    return set.kernel(input ? KernelKind::gather_items : KernelKind::scatter_items, kAnyLength, side.type.real);
  if (side.type.complex)
    return set.kernel(input ? KernelKind::gather_complex_columns : KernelKind::scatter_complex_columns);
  return set.kernel(input ? KernelKind::gather_real_columns : KernelKind::scatter_real_columns);
}

}  // namespace

StepPtr item_move(Builder& builder, const KernelSet& set, const ItemSide& side, std::span<const ItemLayout::Slot> slots,
                  int64_t buffer_bytes) {
  const bool input = side.is_input;
  const int64_t each = !side.are_columns ? set.lanes : side.type.complex ? 2 : 1;
  std::vector<ButterflyPlace> places;
  std::vector<int32_t> offsets;
  std::vector<double> weights;
  for (const int64_t run_offset : run_offsets(side, std::ssize(slots) / side.run)) {
    for (int64_t next = 0; next < side.run; next += each) {
      const int64_t first = std::min(next, side.run - each);
      const int64_t memory = run_offset + first * bytes_of(side.type.real);
      places.push_back({input ? memory : 0, input ? 0 : memory, 0});
      for (const ItemLayout::Slot& slot : slots.subspan(first, each)) {
        offsets.push_back(slot.offset);
        weights.push_back(slot.weight);
      }
    }
    slots = slots.subspan(side.run);
  }
  constexpr int kRowsAhead = 4;
  const int rows_ahead = side.are_columns && side.is_cold ? kRowsAhead : 0;
  KernelArguments arguments{.in_step = input ? side.item_step : buffer_bytes,
                            .out_step = input ? buffer_bytes : side.item_step,
                            .in_lookahead = input ? rows_ahead : 0,
                            .out_lookahead = input ? 0 : rows_ahead,
                            .slots = builder.offset_table(offsets)};
  if (side.are_columns || std::any_of(weights.begin(), weights.end(), [](double weight) { return weight != 1; })) {
    arguments.weights = weight_table(builder, std::move(weights));
  }
  auto step = std::make_unique<KernelStep>(move_kernel(set, side), arguments, std::move(places));
  step->work = std::ssize(offsets) * bytes_of(builder.real);
  return step;
}

const std::byte* weight_table(Builder& builder, std::vector<double> weights) {
  weights.resize(round_up(std::ssize(weights), 2));
  return builder.table(std::ssize(weights) / 2, [&](const auto& append) {
    for (size_t index = 0; index < weights.size(); index += 2) append({weights[index], weights[index + 1]});
  });
}

}  // namespace sheaf::impl::cpu::fft
