// Builds the steps for items in lanes: a gather into the buffer, the passes over it, and a scatter.

#include "backends/cpu/fft/items/across_items.hpp"

#include <algorithm>
#include <utility>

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
  using Places = std::vector<ButterflyPlace>;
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

  // Where the contiguous runs of an item begin, on one side in memory.
  std::vector<int64_t> run_offsets(bool input, int64_t runs) const {
    std::vector<int64_t> offsets{0};
    for (size_t index = 0; std::ssize(offsets) < runs; ++index) {
      const FftAxis& axis = task_.axes[index];
      std::vector<int64_t> inner;
      for (const int64_t offset : offsets) {
        for (int64_t row = 0; row < (input ? axis.in_extent : task_.out_extent(index)); ++row)
          inner.push_back(offset + row * (input ? axis.in_stride : axis.out_stride));
      }
      offsets = std::move(inner);
    }
    return offsets;
  }

  void add_moves(Chain& chain, Place buffer, const std::vector<Slot>& slots, bool input) {
    const auto add = [&](StepPtr step) { chain.add(input ? kIn : buffer, input ? buffer : kOut, std::move(step)); };
    if (!(input ? task_.split_in : task_.split_out)) return add(move(slots, input));
    std::vector<Slot> parts[2];
    for (size_t index = 0; index < slots.size(); ++index) parts[index % 2].push_back(slots[index]);
    add(move(parts[0], input));
    add(on_imaginary_parts(input, move(parts[1], input)));
  }

  Kernel move_kernel(ElementType type, bool input) const {
    if (!are_columns_)
      return set_.kernel(input ? KernelKind::gather_items : KernelKind::scatter_items, kAnyLength, type.real);
    if (type.complex)
      return set_.kernel(input ? KernelKind::gather_complex_columns : KernelKind::scatter_complex_columns);
    return set_.kernel(input ? KernelKind::gather_real_columns : KernelKind::scatter_real_columns);
  }

  // Between one array in memory and the buffer.
  StepPtr move(const std::vector<Slot>& slots, bool input) {
    const ElementType type = input ? task_.in_type() : task_.out_type();
    const ItemScalars scalars(task_, input);
    const int64_t each = !are_columns_ ? set_.lanes : type.complex ? 2 : 1;
    Places places;
    std::vector<int32_t> offsets;
    std::vector<double> weights;
    const Slot* run = slots.data();
    for (const int64_t run_offset : run_offsets(input, scalars.count / scalars.run)) {
      for (int64_t next = 0; next < scalars.run; next += each) {
        const int64_t first = std::min(next, scalars.run - each);
        const int64_t memory = run_offset + first * bytes_of(type.real);
        places.push_back({input ? memory : 0, input ? 0 : memory, 0});
        for (const Slot& slot : std::span(run + first, each)) {
          offsets.push_back(slot.offset);
          weights.push_back(slot.weight);
        }
      }
      run += scalars.run;
    }
    constexpr int kRowsAhead = 4;
    KernelArguments arguments{.in_step = input ? task_.items.in_step : bytes_,
                              .out_step = input ? bytes_ : task_.items.out_step,
                              .in_lookahead = are_columns_ && input && task_.cold_in ? kRowsAhead : 0,
                              .out_lookahead = are_columns_ && !input && task_.cold_out ? kRowsAhead : 0,
                              .slots = builder_.offset_table(offsets)};
    if (are_columns_ || std::any_of(weights.begin(), weights.end(), [](double weight) { return weight != 1; })) {
      weights.resize(round_up(std::ssize(weights), 2));
      arguments.weights = builder_.table(std::ssize(weights) / 2, [&](const auto& append) {
        for (size_t index = 0; index < weights.size(); index += 2) append({weights[index], weights[index + 1]});
      });
    }
    auto step = std::make_unique<KernelStep>(move_kernel(type, input), arguments, std::move(places));
    step->work = std::ssize(offsets) * bytes_of(builder_.real);
    return step;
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
