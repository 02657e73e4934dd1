#pragma once

#include <cstdint>

namespace sheaf::impl {

// Evenly spaced runs of bytes, from `offset` bytes after an address. None if `bytes` is zero.
struct UpcomingRuns {
  const void* address = nullptr;
  int64_t offset = 0;
  int64_t bytes = 0, count = 1, stride = 0;

  UpcomingRuns at(const void* given) const { return {given, offset, bytes, count, stride}; }
};

// The memory that a plan's caller will use next. The plan may fetch it while it computes. It need not be valid.
struct Upcoming {
  UpcomingRuns first, second{};
};

}  // namespace sheaf::impl
