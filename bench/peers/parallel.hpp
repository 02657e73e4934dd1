#pragma once

#include <omp.h>

#include <cstdint>

#include "bench/cases.hpp"

// Marks a loop that a peer's user would write, and would compile for the machine at hand.
#if defined(__x86_64__) && !defined(__clang__)
#define SHEAF_BENCH_USER_LOOP [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define SHEAF_BENCH_USER_LOOP
#endif

namespace bench {

// Calls run(first, last, thread) with one run of [0, count) on each thread, as a peer's user would.
template <class Run>
void in_parallel(int64_t count, int threads, const Run& run) {
  const auto compiled_once = [&](int64_t first, int64_t last, int thread) __attribute__((noinline)) {
    run(first, last, thread);
  };
  if (threads == 1 || count == 1) return compiled_once(0, count, 0);
#pragma omp parallel num_threads(threads)
  {
    const int thread = omp_get_thread_num();
    const int team = omp_get_num_threads();
    compiled_once(count * thread / team, count * (thread + 1) / team, thread);
  }
}

// A kernel that calls run(a, b, c) for each matrix.
template <class T, class Run>
Kernel for_each_matrix(const MatrixCase& matrix, int threads, const Run& run) {
  return [=, count = matrix.count, step = matrix.elements()](const Operands& data) {
    in_parallel(count, threads, [&](int64_t first, int64_t last, int) {
      const Operands at = data;
      for (int64_t offset = first * step; offset < last * step; offset += step) {
        run(static_cast<const T*>(at[0]) + offset, static_cast<const T*>(at[1]) + offset,
            static_cast<T*>(at[2]) + offset);
      }
    });
  };
}

// A kernel that calls info = factor(a) and solve(a, b) for each matrix, as the case asks.
template <class T, class Factor, class Solve>
Kernel for_each_system(const CholeskyCase& cholesky, int threads, const Factor& factor, const Solve& solve) {
  return [=](const Operands& data) {
    in_parallel(cholesky.count, threads, [&](int64_t first, int64_t last, int) {
      for (int64_t item = first; item < last; ++item) {
        T* a = static_cast<T*>(data[0]) + item * cholesky.a_elements();
        if (cholesky.factors) static_cast<int32_t*>(data[2])[item] = factor(a);
        if (cholesky.solves()) solve(a, static_cast<T*>(data[1]) + item * cholesky.b_elements());
      }
    });
  };
}

}  // namespace bench
