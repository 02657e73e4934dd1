#include <algorithm>
#include <cmath>

#include "backends/cpu/fft/columns/columns.hpp"
#include "backends/cpu/fft/items/across_items.hpp"
#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// Lanes across lines are full on every ISA at multiples of this.
constexpr int64_t kLineGroup = 8;

// One item of a task, on one side.
struct Footprint {
  Footprint(const Task& task, bool input)
      : element_bytes((input ? task.in_type() : task.out_type()).bytes()),
        item_step(input ? task.items.in_step : task.items.out_step) {
    for (const Loop& loop : task.loops) dimensions.push_back({loop.count, input ? loop.in_step : loop.out_step});
    for (size_t index = 0; index < task.axes.size(); ++index) {
      const FftAxis& axis = task.axes[index];
      dimensions.push_back(input ? Dimension{axis.in_extent, axis.in_stride}
                                 : Dimension{task.out_extent(index), axis.out_stride});
    }
  }

  int64_t bytes() const {
    int64_t total = element_bytes;
    for (const Dimension& dimension : dimensions) total = capped_product(total, dimension.length);
    return total;
  }

  // A block of items as runs of nearly contiguous memory.
  struct Runs {
    int64_t bytes;
    std::vector<int64_t> offsets{0};
  };

  Runs runs(int64_t block) const {
    std::vector<Dimension> sorted = dimensions;
    sorted.push_back({block, item_step});
    std::erase_if(sorted, [](const Dimension& each) { return each.length == 1; });
    std::sort(sorted.begin(), sorted.end(),
              [](Dimension a, Dimension b) { return magnitude(a.stride) < magnitude(b.stride); });
    Runs runs{element_bytes};
    for (const Dimension& dimension : sorted) {
      const size_t known = runs.offsets.size();
      if (known == 1 && magnitude(dimension.stride) <= runs.bytes + 2 * kCacheLineBytes) {
        const int64_t reach = (dimension.length - 1) * dimension.stride;
        runs.offsets[0] += std::min<int64_t>(reach, 0);
        runs.bytes += magnitude(reach);
        continue;
      }
      for (size_t run = 0; run < known * (dimension.length - 1); ++run)
        runs.offsets.push_back(runs.offsets[run] + dimension.stride);
    }
    return runs;
  }

  int64_t element_bytes, item_step;
  std::vector<Dimension> dimensions;
};

// None if the runs are too short to be worth a burst each.
std::vector<int64_t> bursts_of(const Footprint::Runs& runs) {
  std::vector<int64_t> bursts;
  if (runs.bytes < kCacheLineBytes) return bursts;
  // A run may start anywhere in a cache line. A single one leaves its last line to the next block.
  const int64_t bytes = runs.bytes + (runs.offsets.size() > 1 ? kCacheLineBytes - 1 : 0);
  for (const int64_t offset : runs.offsets) {
    for (int64_t done = 0; done < bytes; done += Prefetcher::kBurstBytes)
      bursts.push_back(offset + std::min(done, std::max<int64_t>(bytes - Prefetcher::kBurstBytes, 0)));
  }
  return bursts;
}

// All or one.
int threads_worth_waking(const Task& task, int64_t item_bytes) {
  double levels = 2;
  for (const FftAxis& axis : task.axes) levels += std::log2(static_cast<double>(axis.length));
  constexpr double kNanosecondsForByteAndLevel = 0.008;
  const double bytes = static_cast<double>(item_bytes) * static_cast<double>(task.items.count);
  const double nanoseconds = kNanosecondsForByteAndLevel * levels * bytes;
  return useful_threads(task.threads, INT64_MAX, nanoseconds).workers > 1 ? task.threads : 1;
}

bool can_thread_inside(const Task& task, int64_t item_bytes) {
  if (task.axes.size() > 1 || task.loops.size() > (task.has_columns() ? 1 : 0)) return true;
  if (task.has_columns()) return item_bytes / task.axes[0].length >= 2 * tuning::kLeastPanelRowBytes;
  return item_bytes >= tuning::long_line_bytes(true);
}

// Makes the outermost loop inside an item the child's own.
StepPtr plan_inner_loop(Builder& builder, const Task& task, bool fused) {
  Task inner = task;
  inner.items = task.loops[0];
  inner.loops.erase(inner.loops.begin());
  if (fused) inner.items.count *= task.items.count;
  return nested(task.items, task.loops[0].count, fused, plan_task(builder, inner));
}

}  // namespace

int64_t block_of(const Loop& items, int64_t item_bytes) {
  int64_t block = std::max<int64_t>(tuning::block_bytes() / item_bytes, 1);
  if (block > kLineGroup) block -= block % kLineGroup;
  return items.count <= block + block / 2 ? items.count : block;
}

StepPtr plan_task(Builder& builder, const Task& given_task) {
  Task task = given_task;
  const Loop items = task.items;
  const bool has_inner_loop = task.loops.size() > (task.has_columns() ? 1 : 0);
  if (has_inner_loop) {
    const Loop& inner = task.loops[0];
    if (items.count == 1 || (continues(inner.count, inner.in_step, items.in_step) &&
                             continues(inner.count, inner.out_step, items.out_step))) {
      return plan_inner_loop(builder, task, true);
    }
  }
  const Footprint in(task, true);
  const Footprint out(task, false);
  const int64_t item_bytes = std::max(in.bytes(), out.bytes());

  const int threads = task.threads = threads_worth_waking(task, item_bytes);
  // Few items, or large ones, are better threaded inside.
  const bool divides_well =
      (items.count % threads == 0 || items.count >= 4 * threads) && item_bytes <= tuning::kThreadBytes;
  if (threads > 1 && items.count > 1 && (divides_well || !can_thread_inside(task, item_bytes))) {
    task.threads = 1;
    return threaded(items, threads, plan_task(builder, task));
  }

  const ItemSchedule across = schedule_across_items(builder, task);
  if ((task.cold_in || task.cold_out) && threads == 1 && !across.items_are_columns &&
      item_bytes <= tuning::prefetched_item_bytes()) {
    // Short blocks keep the fetches close ahead, which memory-bound items like, as long as they fill the lanes.
    int64_t block = std::max(block_of(items, 4 * item_bytes), std::min(block_of(items, 2 * item_bytes), kLineGroup));
    const bool shares_cache_lines = std::min(magnitude(items.in_step), magnitude(items.out_step)) < kCacheLineBytes;
    if (shares_cache_lines) block = std::max(block, 4 * kLineGroup);
    if (across.cost < kImpossible) block = round_up(block, across.set->lanes);
    const Footprint::Runs in_runs = task.cold_in ? in.runs(block) : Footprint::Runs{};
    const Footprint::Runs out_runs =
        task.cold_out && task.aliasing == Conditions::apart ? out.runs(block) : Footprint::Runs{};
    const std::vector<int64_t> in_bursts = bursts_of(in_runs);
    const std::vector<int64_t> out_bursts = bursts_of(out_runs);
    // The passes of a panel fetch its scattered rows better themselves.
    const bool is_panel = task.has_columns() && std::max(in_runs.offsets.size(), out_runs.offsets.size()) > 1;
    if (items.count > 2 * block && in_bursts.size() + out_bursts.size() > 0 && !is_panel) {
      task.items.count = block;
      task.cold_in = task.cold_out = false;
      return prefetching(items, block, in_bursts, out_bursts, plan_task(builder, task));
    }
  }

  if (across.cost < kImpossible) return plan_across_items(builder, task, across);
  if (has_inner_loop) return plan_inner_loop(builder, task, false);
  if (task.axes.size() > 1) return plan_axes(builder, task);
  return task.has_columns() ? plan_columns(builder, task) : plan_line(builder, task);
}

StepPtr plan_panels(Builder& builder, const Task& task, int64_t width) {
  const Loop& columns = task.loops.back();
  // A narrow remainder widens the last panel, unless that would leave the threads uneven.
  const int64_t rest = columns.count % width;
  const int64_t whole = columns.count / width - (rest > 0 && rest < width / 2 && task.threads == 1 ? 1 : 0);
  Task panels = task;
  panels.items.count = 1;
  Task remainder = panels;
  panels.loops = {{whole, width * columns.in_step, width * columns.out_step},
                  {width, columns.in_step, columns.out_step}};
  remainder.loops = {{columns.count - whole * width, columns.in_step, columns.out_step}};

  auto chain = std::make_unique<Chain>(task.items, 1);
  chain->add(kIn, kOut, plan_task(builder, panels));
  if (remainder.loops[0].count > 0) {
    StepPtr step = plan_task(builder, remainder);
    step->label.clear();
    chain->add(kIn + whole * width * columns.in_step, kOut + whole * width * columns.out_step, std::move(step));
  }
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
