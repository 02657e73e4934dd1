#pragma once

#include <atomic>
#include <cstdint>

#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {

// What one shared call took.
struct SharedCall {
  int64_t start, end;            // by now_in_nanoseconds
  int64_t tasks, callers_tasks;  // in all, and on the calling thread
  int64_t callers_nanoseconds;   // that the caller spent on its tasks
  int64_t later_nanoseconds;     // that it will probably lose in fetching the others' results
};

// Keeps account of the time that sharing some work has gained and lost. No estimate can know whether the cores are
// free, or whose cache holds the data, but the clock tells. When sharing has lost more than it gained, the work stays
// on the calling thread for many times that loss, and so the loss is a small part of the whole.
//
// Threads update a ledger without a lock. A lost update only shifts a decision, and no result depends on one.
class alignas(kCacheLineBytes) Ledger {
 public:
  // For work with that ShareTerms::signature. A process has a fixed number, and new work takes an old one's place.
  static Ledger& of(uint32_t signature);

  // Asked before each call, which is then entered by one of the two functions below.
  bool advises_sharing(int64_t now, int workers);
  void enter(const SharedCall& call);
  void enter_unshared(int64_t tasks, int64_t nanoseconds);

 private:
  std::atomic<uint32_t> signature_{0}, calls_{0};
  // The picoseconds of one task on the calling thread, beside other threads and alone. Zero if unknown.
  std::atomic<int64_t> shared_task_{0}, unshared_task_{0};
  std::atomic<bool> is_short_{false};
  std::atomic<int32_t> pause_per_loss_{0};  // of the latest pause; zero once sharing has paid for a while
  std::atomic<int64_t> balance_{0}, paused_until_{0};
};

}  // namespace sheaf::impl::cpu
