#include "backends/cpu/fft/items/across_items.hpp"

#include <algorithm>
#include <utility>

#include "backends/common/error.hpp"
#include "backends/cpu/fft/items/item_passes.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/fft/steps/passes.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

std::string label_of(const ItemSchedule& schedule) {
  std::string label = text(schedule.set->isa, schedule.items_are_columns ? " across columns" : " across items");
  for (const std::vector<int64_t>& radices : schedule.radices) label += " " + fft::label_of(radices);
  return label;
}

class ItemPlanner {
 public:
  ItemPlanner(Builder& builder, const Task& task, const ItemSchedule& schedule)
      : builder_(builder),
        task_(task),
        set_(*schedule.set),
        layout_(task, schedule),
        bytes_(layout_.bytes()),
        register_bytes_(set_.vector_bytes / 2),
        are_columns_(schedule.items_are_columns) {}

  StepPtr plan() {
    const int64_t item_bytes = bytes_ / set_.lanes;
    const int64_t in_level1 = round_up(block_of(task_.items, item_bytes), set_.lanes);
    const int64_t block = are_columns_ ? panel_width(item_bytes) : in_level1;
    auto chain = std::make_unique<Chain>(task_.items, block);
    const Place buffer = chain->reserve(item_bytes);
    const std::vector<Slot> inputs = layout_.slots(true);
    chain->add(kIn, buffer, transposition(inputs, true));
    ItemPasses passes(builder_, set_, layout_, inputs, std::countr_zero(static_cast<unsigned>(set_.lanes)));
    if (block > in_level1) {
      auto groups = std::make_unique<Chain>(Loop{block, item_bytes, item_bytes}, in_level1);
      passes.add(*groups, kOut);
      chain->add(buffer, buffer, std::move(groups));
    } else {
      passes.add(*chain, buffer);
    }
    chain->add(buffer, kOut, transposition(layout_.slots(false), false));
    return chain;
  }

 private:
  using Places = std::vector<ButterflyPlace>;
  using Slot = ItemLayout::Slot;

  // It leaves no remainder of less than a vector.
  int64_t panel_width(int64_t item_bytes) const {
    const int64_t element_bytes = std::min(task_.in_type().bytes(), task_.out_type().bytes());
    const int64_t wanted =
        tuning::panel_row_bytes(item_bytes / element_bytes, task_.cold_in || task_.cold_out) / element_bytes;
    const int64_t count = task_.items.count;
    int64_t width = round_up(std::min({wanted, count, tuning::across_items_bytes() / item_bytes + 1}), set_.lanes);
    while (count > width && count % width > 0 && count % width < set_.lanes) width += set_.lanes;
    return width;
  }

  // Of the runs of one side in memory.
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

  StepPtr transposition(const std::vector<Slot>& slots, bool input) {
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
        places.push_back({run_offset + first * bytes_of(type.real), 0, std::ssize(places) * register_bytes_});
        for (const Slot& slot : std::span(run + first, each)) {
          offsets.push_back(slot.offset);
          weights.push_back(slot.weight);
        }
      }
      run += scalars.run;
    }
    constexpr int kRowsAhead = 4;
    KernelArguments arguments{
        .in_step = input ? task_.items.in_step : bytes_,
        .out_step = input ? bytes_ : task_.items.out_step,
        .table = builder_.offset_table(offsets),
        .in_lookahead = are_columns_ && (input ? task_.cold_in : task_.cold_out) ? kRowsAhead : 0};
    if (are_columns_ || std::any_of(weights.begin(), weights.end(), [](double weight) { return weight != 1; })) {
      weights.resize(round_up(std::ssize(weights), 2));
      arguments.twiddles = builder_.table(std::ssize(weights) / 2, [&](const auto& append) {
        for (size_t index = 0; index < weights.size(); index += 2) append({weights[index], weights[index + 1]});
      });
    }
    const Kernel kernel = are_columns_ ? (input ? set_.gather_columns : set_.scatter_columns)[type.complex]
                                       : (input ? set_.gather_items : set_.scatter_items)[static_cast<int>(type.real)];
    auto step = std::make_unique<KernelStep>(kernel, arguments, std::move(places));
    step->work = std::ssize(offsets) * bytes_of(builder_.real);
    return step;
  }

  Builder& builder_;
  const Task& task_;
  const KernelSet& set_;
  const ItemLayout layout_;
  const int64_t bytes_;
  const int register_bytes_;
  const bool are_columns_;
};

}  // namespace

StepPtr plan_across_items(Builder& builder, const Task& task, const ItemSchedule& schedule) {
  StepPtr step = ItemPlanner(builder, task, schedule).plan();
  step->label = label_of(schedule);
  return step;
}

}  // namespace sheaf::impl::cpu::fft
