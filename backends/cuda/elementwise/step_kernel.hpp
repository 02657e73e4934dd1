#pragma once

#include "backends/common/element.hpp"
#include "backends/common/elementwise/steps.hpp"
#include "backends/cuda/runtime/kernel.hpp"

namespace sheaf::impl::cuda {

// Runs one of the element-wise steps. Each line has `line_threads` neighbouring threads.
template <class Step>
struct StepArguments {
  Step step;
  StepOperands operands;
  int64_t line_threads;
};

template <class Step>
Kernel<StepArguments<Step>> step_kernel(Real real);

}  // namespace sheaf::impl::cuda
