#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/memory.hpp"

// The sizes, in bytes, at which the engine changes its way. They were measured on a Zen 3, and scale with the caches.
namespace sheaf::impl::cpu::fft::tuning {

// Of a block of items between two passes.
inline int64_t block_bytes() { return cache_sizes().level1 / 4; }
// Of an item of several axes that goes through a temporary, and not through its output.
inline int64_t staged_item_bytes() { return cache_sizes().level2 / 4; }
// Of a buffer with an item in each lane.
inline int64_t across_items_bytes() { return cache_sizes().level2 / 2; }
// Of a panel whose passes run one after the other; a larger one is split by its first.
inline int64_t split_panel_bytes() { return cache_sizes().level2 * 2 / 5; }
// Of a block of a long line that stays in L2 through all its remaining passes.
inline int64_t long_line_block_bytes() { return cache_sizes().level2 * 3 / 5; }
// Of an array that is still near enough, when it is next used, for the hardware to fetch it in time.
inline int64_t warm_bytes() { return cache_sizes().level2 * 5; }
// Of all data, from which it is taken to come from memory.
inline int64_t cold_bytes() { return cache_sizes().level2 * 4; }
// Of an item that is fetched whole while another is computed.
inline int64_t prefetched_item_bytes() { return cache_sizes().level1 * 2; }

// That a pass fetches ahead of itself.
inline constexpr int64_t kLookaheadBytes = 1024;
// Of the largest temporary that each thread gets, where there is a choice.
inline constexpr int64_t kThreadBytes = 4 << 20;

// Of a line whose passes run in tiles. That costs a little, and lets threads share the line.
inline int64_t long_line_bytes(bool threaded) { return threaded ? 512 << 10 : 2 << 20; }

inline constexpr int64_t kPageBytes = 4096;
inline constexpr int64_t kLeastPanelRowBytes = 2 * kCacheLineBytes;

// A panel of columns in cache should stay in L1. Memory gives its full speed only to runs of about a page.
inline int64_t panel_row_bytes(int64_t rows, bool cold) {
  const int64_t in_level1 = std::max(cache_sizes().level1 / 2 / rows, kLeastPanelRowBytes);
  return cold ? std::max(in_level1, std::min(kPageBytes, kThreadBytes / rows)) : in_level1;
}

}  // namespace sheaf::impl::cpu::fft::tuning
