#include <cfloat>

#include "backends/cuda/cholesky/staging_kernels.hpp"
#include "backends/cuda/runtime/scalars.cuh"

namespace sheaf::impl::cuda {
namespace {

// Calls `visit` with the real part of a diagonal element, by address.
template <class Visit>
SHEAF_DEVICE void with_diagonal(const StagingArguments& arguments, int64_t item, int64_t row, const Visit& visit) {
  const char* matrix = arguments.a + item * arguments.a_step;
  const int64_t index = row * (arguments.order + 1) * (arguments.type.complex ? 2 : 1);
  if (arguments.type.real == Real::f64) {
    visit(aligned<double>(matrix) + index);
  } else {
    visit(aligned<float>(matrix) + index);
  }
}

struct PreparingBody : ThreadEach<StagingArguments> {
  static SHEAF_DEVICE void run(const Arguments& arguments) {
    for_each_in_grid(arguments.count * arguments.order, [&](int64_t index) {
      const int64_t item = index % arguments.count;
      const int64_t row = index / arguments.count;
      if (arguments.type.complex && arguments.real_diagonal && (item == 0 || arguments.a_step != 0)) {
        with_diagonal(arguments, item, row, [](auto* parts) { parts[1] = 0; });
      }
      if (row != 0) return;
      arguments.a_pointers[item] = arguments.a + item * arguments.a_step;
      arguments.b_pointers[item] = arguments.b + item * arguments.b_step;
      if (arguments.factors) arguments.info[item] = 0;
    });
  }
};

struct ReviewingBody : ThreadEach<StagingArguments> {
  // The first failure among this lane's pivots, or else the one that cuSOLVER reported. A failed matrix may be only
  // partly written, so there nothing but a NaN or an infinity counts.
  static SHEAF_DEVICE int first_failure(const Arguments& arguments, int64_t item, int lane) {
    const int reported = arguments.info[item];
    for (int row = lane; row < (reported > 0 ? reported - 1 : arguments.order); row += kWarpThreads) {
      double pivot = 0;
      with_diagonal(arguments, item, row, [&](const auto* parts) { pivot = parts[0]; });
      if (!(pivot <= DBL_MAX && (reported > 0 || pivot > 0))) return row + 1;
    }
    return reported;
  }

  static SHEAF_DEVICE void run(const Arguments& arguments) {
    const int lane = thread_index() % kWarpThreads;
    int* failures = shared_memory<int>() + (thread_index() - lane);
    for_each_in_grid(arguments.count * kWarpThreads, [&](int64_t index) {
      const int64_t item = index / kWarpThreads;
      if (arguments.factors) {
        failures[lane] = first_failure(arguments, item, lane);
        sync_warp();
        if (lane == 0) {
          int first = 0;
          for (int other = 0; other < kWarpThreads; ++other) {
            if (failures[other] != 0 && (first == 0 || failures[other] < first)) first = failures[other];
          }
          arguments.info[item] = first;
        }
        sync_warp();
      }
      if (lane != 0) return;
      const bool failed = arguments.info != nullptr && arguments.info[item] != 0;
      arguments.results[item] = (failed ? arguments.kept_b : arguments.b) + item * arguments.b_step;
    });
  }
};

}  // namespace

Kernel<StagingArguments> preparing_kernel() { return kernel_of<PreparingBody>(); }
Kernel<StagingArguments> reviewing_kernel() { return kernel_of<ReviewingBody>(); }

}  // namespace sheaf::impl::cuda
