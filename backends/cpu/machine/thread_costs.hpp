#pragma once

namespace sheaf::impl::cpu {

// What sharing work costs on a family of processors. The defaults describe a generic one.
struct ThreadCosts {
  // A thread joins in only if it gets about this much work.
  double least_share_nanoseconds = 4000;
  // Work is not cut finer than this, since each part restarts a kernel and its prefetching.
  double least_part_nanoseconds = 700;
  // What the calling thread later loses on a byte that another core has taken out of its cache.
  double return_nanoseconds_per_byte = 0.05;
};

}  // namespace sheaf::impl::cpu
