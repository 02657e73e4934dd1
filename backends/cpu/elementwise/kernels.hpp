#pragma once

#include "backends/common/elementwise/problem.hpp"

namespace sheaf::impl::cpu {

// Threads may share a long line, each taking one of `count` equal parts of every range of it.
struct Slice {
  int64_t index = 0, count = 1;
};

// Runs the lines [first, last) of the problem's step.
using StepKernel = void (*)(const ElementwiseProblem& problem, const StepOperands& operands, int64_t first,
                            int64_t last, Slice slice);

StepKernel step_kernel(int isa);

}  // namespace sheaf::impl::cpu
