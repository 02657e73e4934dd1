// Transforms whose bits depend only on an item's values, its lengths, its type and the instruction set.
//
// The planner's choice of ways and radices, and so the rounding, depends on everything in a task. Here it is given a
// standard task that follows from the lengths alone: dense items of the working precision, a fixed number at a time,
// with fixed threads. The caller's items run through that plan in blocks, after a copy if their layout differs.

#include <algorithm>

#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/steps/copy.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// These are part of what makes the bits, so they are the same on every machine. Only small items are planned for a
// batch, since a plan with an item in each lane is slow on a single item.
constexpr int64_t kStandardBatchBytes = 4 << 10;
constexpr int64_t kLargestStandardBatch = 64;
constexpr int64_t kLeastSharedBytes = 256 << 10;
constexpr int kStandardThreads = 4;

Task standard_task(const Builder& builder, const Task& task) {
  Task standard{{task.scale, Conditions::by_line}, task.kind, builder.real, builder.real, false, task.axes};
  std::sort(standard.axes.begin(), standard.axes.end(), [](auto& a, auto& b) { return a.listed < b.listed; });
  int64_t in_bytes = standard.in_type().bytes();
  int64_t out_bytes = standard.out_type().bytes();
  for (size_t index = standard.axes.size(); index-- > 0;) {
    FftAxis& axis = standard.axes[index];
    axis = {axis.length, standard.padded_in_extent(index), in_bytes, out_bytes, axis.listed};
    in_bytes = capped_product(in_bytes, axis.in_extent);
    out_bytes = capped_product(out_bytes, standard.out_extent(index));
  }
  const int64_t real_bytes = std::min(in_bytes, out_bytes);
  standard.items = {std::clamp<int64_t>(kStandardBatchBytes / real_bytes, 1, kLargestStandardBatch), in_bytes,
                    out_bytes};
  standard.threads = real_bytes >= kLeastSharedBytes ? kStandardThreads : 1;
  standard.cold_in = standard.cold_out = in_bytes + out_bytes > builder.costs.of_level2(builder.costs.table.cold);
  return standard;
}

// The loops that copy one side of an item between the caller's layout and the standard one, and what sets them apart.
struct SideCopy {
  SideCopy(const Task& task, const Task& standard, bool input)
      : needed(input ? task.converts_in() : task.converts_out()) {
    for (size_t index = 0; index < standard.axes.size(); ++index) {
      const FftAxis& dense = standard.axes[index];
      const FftAxis& given =
          *std::find_if(task.axes.begin(), task.axes.end(), [&](auto& axis) { return axis.listed == dense.listed; });
      const Loop& loop =
          loops.emplace_back(input ? Loop{given.in_extent, given.in_stride, dense.in_stride}
                                   : Loop{standard.out_extent(index), dense.out_stride, given.out_stride});
      pads |= input && given.in_extent < dense.in_extent;
      needed |= pads || (loop.count > 1 && loop.in_step != loop.out_step);
    }
    // With several axes, the step between items decides which loops merge, and so how many lines go together.
    const auto step = input ? &Loop::in_step : &Loop::out_step;
    free_step = standard.axes.size() == 1 || standard.items.count == 1;
    needed |= !free_step && task.items.count > 1 && task.items.*step != standard.items.*step;
  }

  std::vector<Loop> loops;
  bool needed, pads = false;
  bool free_step;  // the standard plan is the same for any step between items
};

}  // namespace

StepPtr plan_reproducibly(Builder& builder, const Task& task) {
  Task standard = standard_task(builder, task);
  SideCopy in(task, standard, true);
  const SideCopy out(task, standard, false);
  in.needed |= task.aliasing == Conditions::by_item && !out.needed;
  const int64_t in_bytes = standard.items.in_step;
  Loop& steps = standard.items;
  if (in.free_step) {
    steps.in_step = in.needed ? CacheSets::spread(steps.in_step) : task.items.in_step;
    steps.out_step = out.needed ? CacheSets::spread(steps.out_step) : task.items.out_step;
  }

  const int64_t item_bytes = std::max(in_bytes, out.needed ? steps.out_step : 0);
  const int64_t block =
      std::min(task.items.count, round_up(strided_block_of(builder, task.items, item_bytes), steps.count));
  auto chain = std::make_unique<Chain>(task.items, block);
  const Place from = in.needed ? chain->reserve(steps.in_step) : kIn;
  const Place to = !out.needed ? kOut : in.needed && !task.is_real() ? from : chain->reserve(steps.out_step);
  if (in.pads) chain->add(from, from, zeroing(steps.in_step, in_bytes));
  if (in.needed) chain->add(kIn, from, plan_load(builder, task, {block, task.items.in_step, steps.in_step}, in.loops));

  const int all_threads = std::exchange(builder.available_threads, task.threads);
  auto batches = std::make_unique<Chain>(steps, steps.count);
  batches->add(kIn, kOut, plan_task(builder, standard));
  builder.available_threads = all_threads;
  chain->add(from, to, std::move(batches));

  if (out.needed)
    chain->add(to, kOut, plan_store(builder, task, {block, steps.out_step, task.items.out_step}, out.loops));
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
