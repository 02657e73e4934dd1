#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu::fft {

// Fetches the next block's memory a little at a time while kernels compute this one, so that the two overlap.
class Prefetcher {
 public:
  static constexpr int64_t kBurstBytes = 4 * kCacheLineBytes;

  // The offsets of a burst on each side. A list that is made beforehand leaves the kernels little to do.
  struct Burst {
    int64_t in, out;
  };

  static constexpr int64_t kNever = int64_t{1} << 62;

  // `work` is the number of bytes that kernels will count off `credit`.
  Prefetcher(std::span<const Burst> bursts, int64_t work)
      : bursts_(bursts), interval_(std::max<int64_t>(work / std::ssize(bursts), 1)) {}

  void start(const std::byte* in, const std::byte* out) {
    in_ = in;
    out_ = out;
    next_ = bursts_.data();
    credit = 0;
  }

  // Fetches what a negative credit calls for, and gives the new one.
  [[gnu::always_inline]] int64_t settle(int64_t debt) {
    const Burst* next = next_;
    do {
      if (next == bursts_.data() + bursts_.size()) return kNever;
      fetch(in_ + next->in);
      fetch(out_ + next->out);
      next_ = ++next;
    } while ((debt += interval_) < 0);
    return debt;
  }

  int64_t credit = 0;  // the work until the next burst

 private:
  [[gnu::always_inline]] static void fetch(const std::byte* first) {
    for (int64_t line = 0; line < kBurstBytes; line += kCacheLineBytes) __builtin_prefetch(first + line, 0, 3);
  }

  std::span<const Burst> bursts_;
  int64_t interval_;
  const Burst* next_ = nullptr;
  const std::byte *in_ = nullptr, *out_ = nullptr;
};

// A copy in each kernel would lengthen the build. Since it is static, its callers know which registers it leaves alone.
[[gnu::noinline, maybe_unused]] static int64_t settled(Prefetcher* prefetcher, int64_t debt) {
  return prefetcher->settle(debt);
}

// Counts a kernel's work for a prefetcher, which may be null, in a register.
class WorkMeter {
 public:
  [[gnu::always_inline]] explicit WorkMeter(Prefetcher* prefetcher, int64_t own_credit = Prefetcher::kNever)
      : prefetcher_(prefetcher), credit_(prefetcher != nullptr ? prefetcher->credit : own_credit) {}
  WorkMeter(const WorkMeter&) = delete;
  WorkMeter& operator=(const WorkMeter&) = delete;
  [[gnu::always_inline]] ~WorkMeter() {
    if (prefetcher_ != nullptr) [[unlikely]]
      prefetcher_->credit = credit_;
  }

  // True if there is no prefetcher and the kernel's own credit is spent.
  [[gnu::always_inline]] bool report(int64_t bytes) {
    if ((credit_ -= bytes) >= 0) [[likely]]
      return false;
    if (prefetcher_ == nullptr) return true;
    credit_ = settled(prefetcher_, credit_);
    return false;
  }

 private:
  Prefetcher* prefetcher_;
  int64_t credit_;
};

}  // namespace sheaf::impl::cpu::fft
