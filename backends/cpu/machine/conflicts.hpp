// The one model of cache conflicts, by which planners judge strides and pad their own buffers.
//
// A cache keeps each cache line in one set, which its address selects, and a set has room for only a few: its ways.
// Addresses that lie a multiple of `period()` apart share a set. So rows whose stride has a large power of two as a
// factor evict each other long before the cache is full.
#pragma once

#include <bit>
#include <cstdint>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {

// Strides count bytes, and may be negative.
class CacheSets {
 public:
  constexpr CacheSets(int64_t cache_bytes, int ways)
      : period_(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(cache_bytes / ways) | kCacheLineBytes))),
        ways_(ways) {}

  constexpr int ways() const { return ways_; }
  constexpr int64_t sets() const { return period_ / kCacheLineBytes; }
  constexpr int64_t period() const { return period_; }

  // How many sets a long series of addresses at this stride uses. A stride within `slack_bytes` of a worse one counts
  // as that one, since it takes many steps to drift out of a cache line.
  constexpr int64_t sets_reached(int64_t stride, int64_t slack_bytes = 0) const {
    for (int64_t reached = 1, step = period_; reached < sets() && step > 4 * slack_bytes; reached *= 2, step /= 2) {
      if (magnitude(stride) > step / 2 && ((stride + slack_bytes) & (step - 1)) <= 2 * slack_bytes) return reached;
    }
    return sets();
  }

  // Whether rows at this stride, or within 16 bytes of it, reach no more than `few_sets`, which is a power of two. It
  // is quick enough for a kernel to ask.
  constexpr bool crowds(int64_t stride, int few_sets) const {
    const int64_t step = period_ / few_sets;
    return magnitude(stride) > step / 2 && ((stride + 16) & (step - 1)) <= 32;
  }

  // The most cache lines that `count` addresses at this stride put into any one set. From `ways()` on, they leave no
  // room for anything else there; above it, they evict each other.
  constexpr int most_in_one_set(int64_t stride, int count) const {
    const auto step = static_cast<uint64_t>(magnitude(stride));
    const int64_t span = static_cast<int64_t>(step) * (count - 1) + 1;
    if (span <= period_ || step <= kCacheLineBytes) return static_cast<int>(ceil_div(span, period_));
    // Beyond this many sets, those that lie a multiple of it apart share a counter, which errs on the safe side.
    constexpr uint64_t kCounters = 256;
    uint16_t lines[kCounters]{};
    int most = 0;
    for (int index = 0; index < count; ++index) {
      const int in_set = ++lines[(step * index & (period_ - 1)) / kCacheLineBytes % kCounters];
      if (in_set > most) most = in_set;
    }
    return most;
  }

  // The pitch for blocks of a buffer: their size, with one more cache line if they would reach `crowded_sets` or fewer.
  constexpr int64_t padded(int64_t block_bytes, int64_t crowded_sets = 4) const {
    return sets_reached(block_bytes) <= crowded_sets ? block_bytes + kCacheLineBytes : block_bytes;
  }

  // The least pitch at which rows of a buffer reach every set of any cache: an odd number of cache lines. Short rows
  // stay dense, since padding would take much of the room.
  static constexpr int64_t spread(int64_t row_bytes) {
    return row_bytes < 4 * kCacheLineBytes ? row_bytes : round_up(row_bytes, kCacheLineBytes) | kCacheLineBytes;
  }

 private:
  int64_t period_;
  int ways_;
};

}  // namespace sheaf::impl::cpu
