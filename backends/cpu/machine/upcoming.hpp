#pragma once

#include "backends/common/upcoming.hpp"
#include "backends/cpu/machine/prefetcher.hpp"

namespace sheaf::impl::cpu {

// Starts an idle prefetcher on what a plan's caller will use next, spread over the plan's `work`.
inline void aim(Prefetcher& prefetcher, const Upcoming& upcoming, int64_t work) {
  for (const UpcomingRuns* runs : {&upcoming.first, &upcoming.second}) {
    if (runs->bytes == 0) continue;
    prefetcher.add({.run_bytes = runs->bytes, .runs = runs->count, .run_stride = runs->stride, .offset = runs->offset},
                   runs->address);
  }
  prefetcher.start(work);
}

}  // namespace sheaf::impl::cpu
