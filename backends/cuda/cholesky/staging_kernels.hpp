// What cuSOLVER needs around it. It works on dense copies of A and B, one item after the other.
#pragma once

#include <cstdint>

#include "backends/common/element.hpp"
#include "backends/cuda/runtime/kernel.hpp"

namespace sheaf::impl::cuda {

struct StagingArguments {
  ElementType type;
  bool factors;
  bool real_diagonal;  // the imaginary parts on a complex diagonal are to be ignored
  int64_t count, order;
  char *a, *b, *kept_b;    // B is copied twice: to be solved, and to come back if its matrix fails
  int64_t a_step, b_step;  // in bytes; a_step is zero where the items share a matrix
  void **a_pointers, **b_pointers;
  void** results;  // for each item, the copy of B that goes back
  int32_t* info;   // null if no matrix can fail
};

// Before factoring, with a thread for each diagonal element: fills the pointer arrays, clears `info` for a
// factorization, and makes the diagonals real if they are to be.
Kernel<StagingArguments> preparing_kernel();

// After it, with a warp for each item and an int of shared memory for each thread: completes `info`, as cuSOLVER lets
// NaN and infinity pass, and fills `results`.
Kernel<StagingArguments> reviewing_kernel();

}  // namespace sheaf::impl::cuda
