// The step that copies, converts or scales data, by a plan of the matrix engine.

#pragma once

#include <vector>

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// A copy by the matrix engine. `within` are the loops inside an item.
StepPtr plan_copy(Builder& builder, const Loop& items, const std::vector<Loop>& within, ElementType from,
                  ElementType to, int threads, double scale = 1, bool conjugate = false);

}  // namespace sheaf::impl::cpu::fft
