// The steps that copy, convert or scale data. In each, `within` are the loops inside an item, outermost first.
#pragma once

#include <vector>

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// Any copy, by a plan of the matrix engine.
StepPtr plan_copy(Builder& builder, const Loop& items, const std::vector<Loop>& within, ElementType from,
                  ElementType to, int threads, double scale = 1, bool conjugate = false);

// From the input of a task to interleaved numbers of the working precision, and from such numbers to its output.
StepPtr plan_load(Builder& builder, const Task& task, const Loop& items, const std::vector<Loop>& within);
StepPtr plan_store(Builder& builder, const Task& task, const Loop& items, const std::vector<Loop>& within,
                   double scale = 1);

}  // namespace sheaf::impl::cpu::fft
