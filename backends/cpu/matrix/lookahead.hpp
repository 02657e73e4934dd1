#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/matrix/box.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {

// Hides where a value came from, so that the compiler cannot derive it anew.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// Delays what depends on an offset. Some processors drop the prefetches that find two dozen others under way, and a
// short loop would issue all of its own at once.
class Brake {
 public:
  // By about three cycles for each step.
  template <int Steps>
  [[gnu::always_inline]] int64_t slow(int64_t offset) const {
#pragma GCC unroll 4
    for (int step = 0; step < Steps; ++step) offset = opaque(offset * one_);
    return offset;
  }

 private:
  int64_t one_ = opaque(int64_t{1});
};

// Prefetches the next tile in the order of its addresses, a few lines at a time, while kernels work on this one. A
// tile's own order of access defeats the hardware's prefetchers, and a burst of prefetches stalls the core.
class Lookahead {
 public:
  void clear() {
    count_ = 0;
    bursts_ = 0;
    credit_ = kNever;
  }

  // Takes up to three regions. One that is not a set of evenly spaced runs is covered in part or not at all.
  void add(const View& view, const Extents& size, int element_bytes) {
    std::array<std::pair<int64_t, int64_t>, 3> axes{{{view.col_stride, size.cols},
                                                     {view.row_stride, size.rows},
                                                     {view.item_stride, view.by_pointer ? 1 : size.items}}};
    if (magnitude(axes[0].first) > magnitude(axes[1].first)) std::swap(axes[0], axes[1]);
    Region region{view.item(0), element_bytes, 0, 1};
    for (const auto& [stride, length] : axes) {
      if (length == 1 || region.runs > 1) continue;
      if (magnitude(stride) <= region.run_bytes + kCacheLineBytes) {
        region.start += std::min<int64_t>(0, stride * (length - 1));
        region.run_bytes += magnitude(stride) * (length - 1);
      } else {
        region.stride = stride;
        region.runs = length;
      }
    }
    const int64_t skew = region.stride % kCacheLineBytes == 0 ? offset_in_line(region.start) : kCacheLineBytes / 2;
    bursts_ += region.runs * ceil_div(skew + region.run_bytes, kBurstBytes);
    regions_[count_++] = region;
  }

  // Spreads what was added over that much reported work.
  void start(int64_t work_bytes) {
    work_per_burst_ = work_bytes / bursts_;
    credit_ = 0;
    start_run(regions_[count_ - 1]);
  }

  // A kernel's handle on it, which costs a subtraction and a branch for each report.
  class Pace {
   public:
    explicit Pace(Lookahead& ahead) : ahead_(ahead), credit_(ahead.credit_) {}
    Pace(const Pace&) = delete;
    Pace& operator=(const Pace&) = delete;
    ~Pace() { ahead_.credit_ = credit_; }

    [[gnu::always_inline]] void worked(int64_t bytes) {
      credit_ -= bytes;
      if (__builtin_expect_with_probability(static_cast<long>(credit_ < 0), 0, 0.999) != 0)
        credit_ = ahead_.fetch(credit_);
    }

   private:
    Lookahead& ahead_;
    int64_t credit_;
  };

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  static constexpr int64_t kBurstBytes = 4 * kCacheLineBytes;

  struct Region {
    const std::byte* start;
    int64_t run_bytes, stride, runs;
  };

  static int64_t offset_in_line(const std::byte* address) {
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % kCacheLineBytes);
  }

  [[gnu::always_inline]] void start_run(const Region& region) {
    next_ = region.start - offset_in_line(region.start);
    last_ = region.start + region.run_bytes - 1;
  }

  // A call here would spill the kernel's vector registers, and a loop its general ones.
  [[gnu::always_inline]] int64_t fetch(int64_t credit) {
#pragma GCC unroll 4
    for (int64_t offset = 0; offset < kBurstBytes; offset += kCacheLineBytes) {
      __builtin_prefetch(std::min(next_ + offset, last_), 0, 2);
    }
    next_ += kBurstBytes;
    if (next_ > last_) {
      Region* region = &regions_[count_ - 1];
      region->start += region->stride;
      if (--region->runs == 0) {
        if (--count_ == 0) return kNever;
        --region;
      }
      start_run(*region);
    }
    return credit + work_per_burst_;
  }

  std::array<Region, 3> regions_;
  int count_ = 0;
  int64_t bursts_ = 0;
  const std::byte *next_ = nullptr, *last_ = nullptr;  // of the current run
  int64_t work_per_burst_ = 0;
  int64_t credit_ = kNever;
};

}  // namespace sheaf::impl::cpu
