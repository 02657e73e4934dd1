// Tells the prefetcher where the next matrices of a batch are. Packing reads them in bursts, and the hardware fetches
// nothing during the arithmetic in between.
#pragma once

#include <cstdint>

#include "backends/common/layout.hpp"
#include "backends/cpu/machine/prefetcher.hpp"

namespace sheaf::impl::cpu {

// A fixed number of consecutive matrices of one operand.
class UpcomingMatrices {
 public:
  UpcomingMatrices() = default;  // nothing to fetch
  UpcomingMatrices(int64_t count, int64_t rows, int64_t cols, const BatchStrides& strides, int64_t element_bytes,
                   bool lower_triangle)
      : item_step_(strides.by_pointer ? int64_t{sizeof(void*)} : strides.batch * element_bytes) {
    if (cols == 0 || item_step_ == 0) return;
    const int64_t row = strides.row * element_bytes, col = strides.col * element_bytes;
    if (strides.batch == 1) {
      region_ = {count * element_bytes, rows, row, cols, col + (lower_triangle ? row : 0)};
      region_.group_growth = lower_triangle ? -1 : 0;
      return;
    }
    // Skipping the other triangle saves nothing unless the lines are long.
    const bool skips = lower_triangle && rows * element_bytes >= 4 * kCacheLineBytes;
    const int64_t span = (rows - 1) * row + (cols - 1) * col + element_bytes;
    if (!skips && row >= 0 && col >= 0 && span <= 2 * rows * cols * element_bytes) {
      region_.run_bytes = span;
      if (!strides.by_pointer) {
        region_.repeat(count, item_step_);
        return;
      }
    } else if (strides.row == 1) {
      region_ = {rows * element_bytes, cols, col + (lower_triangle ? row : 0)};
      region_.run_growth = lower_triangle ? -element_bytes : 0;
    } else if (strides.col == 1) {
      region_ = {(lower_triangle ? 1 : cols) * element_bytes, rows, row};
      region_.run_growth = lower_triangle ? element_bytes : 0;
    }
    region_.groups = count;
    region_.group_stride = item_step_;
    region_.by_pointer = strides.by_pointer;
  }

  // The matrices from index `first` on must all exist, since a pointer array is read.
  void add_to(Prefetcher& prefetcher, const void* operand, int64_t first) const {
    if (region_.run_bytes > 0) prefetcher.add(region_, static_cast<const char*>(operand) + first * item_step_);
  }

 private:
  int64_t item_step_ = 0;
  PrefetchRegion region_{0};
};

}  // namespace sheaf::impl::cpu
