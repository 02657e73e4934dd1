#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/common/cholesky/problem.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {

// Shares a batch out among threads. A small one is most likely in the calling thread's cache, and the others may take
// as long to fetch their part from there as to compute it. So the caller starts with more.
class Shares {
 public:
  Shares() = default;
  // The batch is so many `tasks`, which take one thread about `nanoseconds` in all.
  Shares(const CholeskyProblem& problem, Threads offered, int64_t tasks, double nanoseconds)
      : tasks_(tasks), threads_(useful_threads(offered, tasks, nanoseconds)) {
    if (threads_ == 1) return;
    constexpr double kNanosecondsPerByte = 0.08, kGrainNanoseconds = 700;
    balance_.grain += static_cast<int64_t>(static_cast<double>(tasks) * kGrainNanoseconds / nanoseconds);
    const auto row_bytes = static_cast<double>(problem.order * problem.type.bytes());
    const auto rows = static_cast<double>(problem.count) * static_cast<double>(problem.order);
    const double rhs_bytes = static_cast<double>(problem.rhs_count) * problem.type.bytes();
    if (rows * (row_bytes + rhs_bytes) > static_cast<double>(cache_sizes().level2)) return;
    const double triangle_bytes = problem.stores_factor() ? std::min(row_bytes, (row_bytes + kCacheLineBytes) / 2) : 0;
    const double lead = kNanosecondsPerByte * rows * (triangle_bytes + rhs_bytes) / nanoseconds;
    balance_.lead_percent = static_cast<int>(100 * lead);
    // The others then save the caller less, which must still be worth waking them.
    threads_ = useful_threads(threads_, tasks, nanoseconds / (1 + lead / 4));
  }

  Threads threads() const { return threads_; }

  // Calls tasks(first, last, worker), perhaps several times for each worker.
  template <class Tasks>
  void run(const Tasks& tasks) const {
    if (threads_ == 1) return tasks(int64_t{0}, tasks_, 0);
    balanced_for(tasks_, balance_, threads_, tasks);
  }

 private:
  int64_t tasks_ = 0;
  Threads threads_;
  Balance balance_;
};

}  // namespace sheaf::impl::cpu
