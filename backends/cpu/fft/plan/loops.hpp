// The entry to the engine: from a task to the step that runs it.

#pragma once

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// Plans any task. It shares its loops among threads, prefetches them, and chooses a way to transform an item.
StepPtr plan_task(Builder& builder, const Task& task);

// As plan_task, with the loop of columns cut into panels.
StepPtr plan_panels(Builder& builder, const Task& task, int64_t width);

// For a task of two or more axes, with at most a loop of columns.
StepPtr plan_axes(Builder& builder, const Task& task);

}  // namespace sheaf::impl::cpu::fft
