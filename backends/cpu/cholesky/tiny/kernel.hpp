// What the plan of cholesky.tiny knows of its kernels.
#pragma once

#include <cstdint>

#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl::cpu {

inline constexpr int kLargestTinyOrder = 7;

struct TinyKernel {
  using Run = void (*)(const CholeskyProblem& problem, const CholeskyOperands& operands, int64_t first, int64_t last);

  // Each takes the matrices [first, last), and is null if there is none for this type, order and instruction set.
  Run one_by_one;
  // Takes `lanes` strided matrices at a time. A needs a unit stride, and B one between rows or between matrices.
  Run in_groups;
  int lanes;
};

const TinyKernel& tiny_kernel(int isa, ElementType type, int64_t order);

}  // namespace sheaf::impl::cpu
