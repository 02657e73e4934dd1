// A panel of columns that outgrows the second-level cache. Its first pass splits it into shorter transforms, and each
// of those is finished while it is in cache.
#pragma once

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// For a task of one axis and a loop of columns. The schedule's first radix is that of the splitting pass.
StepPtr plan_split_panel(Builder& builder, const Task& task, const Schedule& schedule);

}  // namespace sheaf::impl::cpu::fft
