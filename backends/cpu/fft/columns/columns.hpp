// Transforms along an axis that is not contiguous, with neighbouring columns in the lanes of a vector.

#pragma once

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// For a task of one axis and a loop of columns.
StepPtr plan_columns(Builder& builder, const Task& task);

// As plan_columns, for a panel that outgrows L2. `points` is its first radix.
StepPtr plan_split_panel(Builder& builder, const Task& task, int64_t points);

}  // namespace sheaf::impl::cpu::fft
