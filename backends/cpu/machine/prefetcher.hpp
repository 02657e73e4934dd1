// Fetches the memory that comes next, a few cache lines at a time, while kernels compute on what is here already.
//
// The hardware fetches ahead only while a kernel walks through memory in order, and it rests while a kernel works in
// the cache. Asking for a whole block at once would stall the core. So the loop around the kernels says which regions
// come next and how much work lies before them, and the kernels report their work as they go:
//
//   prefetcher.clear();
//   prefetcher.add(region, next_block);
//   prefetcher.start(work_of_one_block);
//   kernel(this_block, &prefetcher);  // makes a WorkMeter, and calls `report` in its loop
//
// Work has any unit that the loop and its kernels agree on, such as bytes or register tiles.
#pragma once

#include <cstdint>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {

// The shape of some memory: groups of evenly spaced runs of bytes. Strides count bytes, and may be negative.
struct PrefetchRegion {
  int64_t run_bytes;
  int64_t runs = 1, run_stride = 0;
  int64_t groups = 1, group_stride = 0;
  int64_t offset = 0;  // of the first run, from the address of its group

  // For triangles. Each run has `run_growth` more bytes than the one before it in its group, and each group has
  // `group_growth` more runs than the group before it. None may become empty.
  int64_t run_growth = 0, group_growth = 0;

  // The region's address is that of an array with a pointer to each group, and `group_stride` steps through that array.
  bool by_pointer = false;

  // Adds an axis to a region that began as one element. Give the axes by rising |stride|. One whose steps leave no more
  // than a cache line between them lengthens the run. After two that do leave gaps, further ones are left out.
  constexpr PrefetchRegion& repeat(int64_t count, int64_t stride) {
    if (count == 1 || stride == 0 || groups > 1) return *this;
    if (runs == 1 && magnitude(stride) <= run_bytes + kCacheLineBytes) {
      run_bytes += magnitude(stride) * (count - 1);
      if (stride < 0) offset += stride * (count - 1);
    } else if (runs == 1) {
      runs = count;
      run_stride = stride;
    } else {
      groups = count;
      group_stride = stride;
    }
    return *this;
  }
};

class Prefetcher {
 public:
  static constexpr int kMostRegions = 3;
  static constexpr int64_t kBurstBytes = 4 * kCacheLineBytes;

  // The second level suits a block that would push the current one out of the first.
  enum class Into : uint8_t { level1, level2 };

  // It fetches nothing until it is started, and is cheap to make.
  explicit Prefetcher(Into into = Into::level1) : into_(into) {}

  // Forgets what it has not fetched yet.
  void clear() {
    region_count_ = 0;
    bursts_ = lines_ = 0;
    credit_ = kNever;
  }

  // Regions are fetched side by side, each in the order of its runs. The addresses need not be valid, unless they hold
  // pointers.
  void add(const PrefetchRegion& region, const void* address) {
    Walk& walk = walks_[region_count_++];
    walk.region = region;
    walk.group = static_cast<const char*>(address);
    walk.open_group();
    walk.open_run();
    // Runs that do not all start alike are taken to start in the middle of a cache line.
    const bool alike = (region.run_stride | region.group_stride) % kCacheLineBytes == 0 && !region.by_pointer;
    const int64_t lead = alike ? static_cast<int64_t>(walk.run % kCacheLineBytes) : kCacheLineBytes / 2;
    const int64_t mean_runs = region.runs + region.group_growth * (region.groups - 1) / 2;
    const int64_t mean_bytes = region.run_bytes + region.run_growth * (mean_runs - 1) / 2;
    bursts_ += region.groups * mean_runs * ceil_div(lead + mean_bytes, kBurstBytes);
    lines_ += region.groups * mean_runs * ceil_div(lead + mean_bytes, kCacheLineBytes);
  }

  // Spreads the regions evenly over that much reported work.
  void start(int64_t work) {
    if (bursts_ == 0) return;
    ticks_per_burst_ = work * kTicksPerWork / bursts_;
    ticks_per_line_ = work * kTicksPerWork / lines_;
    credit_ = 0;
  }

  // For kernels that report seldom, and so owe many cache lines at a time: it takes the regions in a tight loop, the
  // last one first, and always into the first level. Kernels that report in their inner loop use a WorkMeter.
  SHEAF_ALWAYS_INLINE inline void report(int64_t work);

  // For `report` alone.
  SHEAF_ALWAYS_INLINE void fetch_lines() {
    int64_t credit = credit_;
    const int64_t ticks_per_line = ticks_per_line_;
    for (; region_count_ > 0; --region_count_) {
      Walk& walk = walks_[region_count_ - 1];
      do {
        uintptr_t next = walk.next;
        for (const uintptr_t last = walk.last; next <= last && credit < 0; next += kCacheLineBytes) {
          __builtin_prefetch(reinterpret_cast<const void*>(next));  // NOLINT(performance-no-int-to-ptr)
          credit += ticks_per_line;
        }
        walk.next = next;
        credit_ = credit;
        if (credit >= 0) return;
      } while (walk.advance());
    }
    credit_ = kNever;
  }

  // For `fetched_credit` alone. Fetches a burst of each region until the credit is no longer negative, and returns it.
  SHEAF_ALWAYS_INLINE int64_t fetch(int64_t credit) {
    // Most calls fetch whole bursts of an input and an output, which needs few of the tests below.
    if (Walk& first = walks_[0], &last = walks_[region_count_ - 1]; into_ == Into::level1 && region_count_ <= 2) {
      while (first.next + 2 * kBurstBytes <= first.last && last.next + 2 * kBurstBytes <= last.last) {
        first.fetch_whole_burst();
        last.fetch_whole_burst();
        if ((credit += 2 * ticks_per_burst_) >= 0) return credit;
      }
    }
    do {
      bool is_done = true;
      for (Walk* walk = walks_; walk != walks_ + region_count_; ++walk) {
        if (walk->next > walk->last && !walk->advance()) continue;
        into_ == Into::level1 ? walk->fetch_burst<3>() : walk->fetch_burst<2>();
        credit += ticks_per_burst_;
        is_done = false;
      }
      if (is_done) return kNever;
    } while (credit < 0);
    return credit;
  }

 private:
  friend class WorkMeter;

  // Credit counts fractions of a unit of work, since a unit may be worth many bursts.
  static constexpr int64_t kTicksPerWork = 256;
  static constexpr int64_t kNever = int64_t{1} << 62;

  // How far the fetching of one region has got. Addresses are integers, since they may lie outside any array.
  struct Walk {
    Walk() {}  // NOLINT(modernize-use-equals-default): clearing it would take as long as a tiny problem

    SHEAF_ALWAYS_INLINE void open_group() {
      const char* first = region.by_pointer ? *reinterpret_cast<const char* const*>(group) : group;
      run = reinterpret_cast<uintptr_t>(first) + region.offset;
      run_bytes = region.run_bytes;
      runs_left = region.runs;
    }

    SHEAF_ALWAYS_INLINE void open_run() {
      next = run & -kCacheLineBytes;
      last = run + run_bytes - 1;
    }

    // Goes on to the next run, if there is one.
    SHEAF_ALWAYS_INLINE bool advance() {
      if (runs_left > 1) {
        --runs_left;
        run += region.run_stride;
        run_bytes += region.run_growth;
      } else if (region.groups > 1) {
        --region.groups;
        region.runs += region.group_growth;
        group += region.group_stride;
        open_group();
      } else {
        return false;
      }
      open_run();
      return true;
    }

    template <int Locality>
    SHEAF_ALWAYS_INLINE void fetch_burst() {
#pragma GCC unroll 4
      for (int64_t line = 0; line < kBurstBytes; line += kCacheLineBytes) {
        const uintptr_t address = next + line < last ? next + line : last;
        __builtin_prefetch(reinterpret_cast<const void*>(address), 0, Locality);  // NOLINT(performance-no-int-to-ptr)
      }
      next += kBurstBytes;
    }

    SHEAF_ALWAYS_INLINE void fetch_whole_burst() {
#pragma GCC unroll 4
      for (int64_t line = 0; line < kBurstBytes; line += kCacheLineBytes)
        __builtin_prefetch(reinterpret_cast<const void*>(next + line));  // NOLINT(performance-no-int-to-ptr)
      next += kBurstBytes;
    }

    // No two fields that change together are neighbours, or the compiler would store them as one vector.
    uintptr_t next;
    int64_t runs_left;
    const char* group;
    uintptr_t run, last;
    union {
      PrefetchRegion region;  // its groups and runs are those from the current group on
    };
    int64_t run_bytes;
  };

  int64_t credit_ = kNever;  // the work until the next burst is due
  int64_t ticks_per_burst_ = 0, bursts_ = 0, ticks_per_line_ = 0, lines_ = 0;
  int region_count_ = 0;
  Into into_;
  Walk walks_[kMostRegions];
};

// A copy of this in each kernel would lengthen the build. Since it is static, the compiler knows which registers it
// leaves alone, and a kernel keeps its vectors in theirs across the call.
[[gnu::noinline, maybe_unused]] static int64_t fetched_credit(Prefetcher* prefetcher, int64_t credit) {
  return prefetcher->fetch(credit);
}

[[gnu::noinline, maybe_unused]] static void fetch_owed_lines(Prefetcher* prefetcher) { prefetcher->fetch_lines(); }

void Prefetcher::report(int64_t work) {
  if ((credit_ -= work * kTicksPerWork) < 0) fetch_owed_lines(this);
}

// Counts a kernel's work in a register, so that a report costs a subtraction and a branch. The prefetcher may be null.
class WorkMeter {
 public:
  // A kernel that can also fetch for itself says whether it wants to, and so needs no second branch in its loop.
  SHEAF_ALWAYS_INLINE explicit WorkMeter(Prefetcher* prefetcher, bool fetches_alone = false)
      : prefetcher_(prefetcher),
        credit_(prefetcher != nullptr ? prefetcher->credit_
                : fetches_alone       ? 0
                                      : Prefetcher::kNever) {}
  WorkMeter(const WorkMeter&) = delete;
  WorkMeter& operator=(const WorkMeter&) = delete;
  SHEAF_ALWAYS_INLINE ~WorkMeter() {
    if (prefetcher_ != nullptr) [[unlikely]]
      prefetcher_->credit_ = credit_;
  }

  // Returns true if the kernel `fetches_alone` and there is no prefetcher.
  SHEAF_ALWAYS_INLINE bool report(int64_t work) {
    credit_ -= work * Prefetcher::kTicksPerWork;
    // The compiler must think the call rare, and save registers around it alone.
    if (__builtin_expect_with_probability(static_cast<long>(credit_ >= 0), 1, 0.999) != 0) return false;
    if (prefetcher_ == nullptr) return true;
    credit_ = fetched_credit(prefetcher_, credit_);
    return false;
  }

 private:
  Prefetcher* prefetcher_;
  int64_t credit_;
};

}  // namespace sheaf::impl::cpu
