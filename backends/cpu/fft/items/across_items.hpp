#pragma once

#include <span>
#include <vector>

#include "backends/cpu/fft/plan/builder.hpp"

// Small items, one in each lane. Between a transposition on the way in and one on the way out nothing is shuffled, no
// lane is wasted on an odd extent, and real data takes real butterflies.
namespace sheaf::impl::cpu::fft {

struct ItemSchedule {
  const KernelSet* set = nullptr;
  // For each axis, in the order of its passes. In a real transform, the last axis's pass next to the real data is real.
  std::vector<std::vector<int64_t>> radices{};
  // Coprime radices need no twiddles, if the points may be in any order.
  bool permutes = true;
  bool items_are_columns = false;  // neighbours in memory, so that they need no transposition
  double cost = kImpossible;       // for each item
};

// Impossible unless this way is the cheapest.
ItemSchedule schedule_across_items(Builder& builder, const Task& task);

StepPtr plan_across_items(Builder& builder, const Task& task, const ItemSchedule& schedule);

// A few columns, which are a task's only loop, are part of its item.
inline int64_t columns_of_item(const Task& task) { return task.loops.empty() ? 1 : task.loops[0].count; }

// The scalars of an item on one side of a task, from axis `first` on: in all, and in each contiguous run.
struct ItemScalars {
  ItemScalars(const Task& task, bool input, size_t first = 0);

  int64_t count, run;
};

}  // namespace sheaf::impl::cpu::fft
