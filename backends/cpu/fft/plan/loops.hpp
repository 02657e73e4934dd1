// The entry to the engine: from a task to the step that runs it.
#pragma once

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// Plans any task. It shares the loops among threads, prefetches them, and chooses a way to transform an item.
StepPtr plan_task(Builder& builder, const Task& task);

// The cycles that plan_task's step would take for one item.
double task_cost(Builder& builder, const Task& task);

// As plan_task, with the loop of columns cut into panels of about `width`.
StepPtr plan_panels(Builder& builder, const Task& task, int64_t width);

// For a task that is `reproducible` and has no loops within an item.
StepPtr plan_reproducibly(Builder& builder, const Task& task);

// How many items to copy at a time between strided memory and a temporary. Neighbours may share their cache lines.
int64_t strided_block_of(const Builder& builder, const Loop& items, int64_t item_bytes);

}  // namespace sheaf::impl::cpu::fft
