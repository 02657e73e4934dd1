// Builds the steps for items in lanes: a gather into the buffer, the passes over it, and a scatter.

#include "backends/cpu/fft/items/across_items.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/fft/items/item_moves.hpp"
#include "backends/cpu/fft/items/item_passes.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

class ItemPlanner {
 public:
  ItemPlanner(Builder& builder, const Task& task, const Schedule& schedule, bool are_columns)
      : builder_(builder),
        task_(task),
        set_(*schedule.set),
        layout_(builder, task, schedule, true),
        bytes_(layout_.bytes()),
        are_columns_(are_columns) {}

  StepPtr plan() {
    const int64_t item_bytes = bytes_ / set_.lanes;
    const int64_t in_level1 = round_up(builder_.block_of(task_.items, item_bytes), set_.lanes);
    const int64_t block = are_columns_ ? panel_width(item_bytes) : in_level1;
    auto chain = std::make_unique<Chain>(task_.items, block);
    const Place buffer = chain->reserve(item_bytes);
    const std::vector<Slot> inputs = layout_.slots(true);
    add_moves(*chain, buffer, inputs, true);
    ItemPasses passes(builder_, set_, layout_, inputs, std::countr_zero(static_cast<unsigned>(set_.lanes)));
    if (block > in_level1) {
      auto groups = std::make_unique<Chain>(Loop{block, item_bytes, item_bytes}, in_level1);
      passes.add(*groups, kOut);
      chain->add(buffer, buffer, std::move(groups));
    } else {
      passes.add(*chain, buffer);
    }
    add_moves(*chain, buffer, layout_.slots(false), false);
    return chain;
  }

 private:
  using Slot = ItemLayout::Slot;

  // How many columns to take at a time. It leaves no remainder of less than a vector.
  int64_t panel_width(int64_t item_bytes) const {
    const int64_t element_bytes = std::min(task_.in_type().bytes(), task_.out_type().bytes());
    const int64_t wanted =
        builder_.panel_row_bytes(item_bytes / element_bytes, task_.cold_in || task_.cold_out) / element_bytes;
    const int64_t count = task_.items.count;
    int64_t width =
        round_up(std::min({wanted, count, builder_.costs.of_level2(builder_.costs.table.item_buffer) / item_bytes + 1}),
                 set_.lanes);
    while (count > width && count % width > 0 && count % width < set_.lanes) width += set_.lanes;
    return width;
  }

  void add_moves(Chain& chain, Place buffer, const std::vector<Slot>& slots, bool input) {
    const auto add = [&](StepPtr step) { chain.add(input ? kIn : buffer, input ? buffer : kOut, std::move(step)); };
    if (!(input ? task_.split_in : task_.split_out)) return add(move(slots, input));
    std::vector<Slot> parts[2];
    for (size_t index = 0; index < slots.size(); ++index) parts[index % 2].push_back(slots[index]);
    add(move(parts[0], input));
    add(on_imaginary_parts(input, move(parts[1], input)));
  }

  // Between one array in memory and the buffer.
  StepPtr move(const std::vector<Slot>& slots, bool input) {
    ItemSide side{input,
                  input ? task_.in_type() : task_.out_type(),
                  are_columns_,
                  input ? task_.items.in_step : task_.items.out_step,
                  {},
                  ItemScalars(task_, input).run,
                  input ? task_.cold_in : task_.cold_out};
    for (size_t index = 0; index < task_.axes.size(); ++index) {
      const FftAxis& axis = task_.axes[index];
      side.axes.push_back(input ? Dimension{axis.in_extent, axis.in_stride}
                                : Dimension{task_.out_extent(index), axis.out_stride});
    }
    return item_move(builder_, set_, side, slots, bytes_);
  }

  Builder& builder_;
  const Task& task_;
  const KernelSet& set_;
  const ItemLayout layout_;
  const int64_t bytes_;
  const bool are_columns_;
};

template <bool AreColumns>
Schedule estimate_lanes(Builder& builder, const Task& task) {
  // This way has no parts, so it would keep another from being forced.
  const char* own_name = (AreColumns ? kAcrossColumns : kAcrossItems).name;
  if (builder.forced_way != nullptr && builder.forced_way != own_name && !builder.used_forced_way) return {};
  return estimate_across(builder, task, AreColumns);
}

template <bool AreColumns>
StepPtr plan_lanes(Builder& builder, const Task& task, const Schedule& schedule) {
  StepPtr step = ItemPlanner(builder, task, schedule, AreColumns).plan();
  step->label = text(schedule.set->isa, AreColumns ? " across columns" : " across items");
  for (const std::span<const int64_t> radices : radices_by_axis(task, schedule)) step->label += " " + label_of(radices);
  return step;
}

}  // namespace

constinit const Way<Task> kAcrossItems{"fft.simd/across-items", estimate_lanes<false>, plan_lanes<false>};
constinit const Way<Task> kAcrossColumns{"fft.simd/across-columns", estimate_lanes<true>, plan_lanes<true>};

}  // namespace sheaf::impl::cpu::fft
