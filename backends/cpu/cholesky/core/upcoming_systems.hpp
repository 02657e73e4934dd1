// The prefetching of a Cholesky problem, which cholesky.lanes and cholesky.blocked share.
#pragma once

#include "backends/common/cholesky/problem.hpp"
#include "backends/cpu/cholesky/core/prefetching.hpp"

namespace sheaf::impl::cpu {

// Only the log-determinant of a given factor is wanted.
inline bool reads_only_diagonal(const CholeskyProblem& problem) {
  return !problem.factors() && problem.task == CholeskyTask::none;
}

// The `count` systems that follow the current ones. They arrive while the kernel reports `work` register tiles.
class UpcomingSystems {
 public:
  UpcomingSystems() = default;  // nothing to fetch
  UpcomingSystems(const CholeskyProblem& problem, int64_t count, int64_t work)
      : last_first_(problem.count - count),
        work_(work),
        a_(count, problem.order, problem.order, problem.a, problem.type.bytes(), true),
        b_(count, problem.order, problem.rhs_count, problem.b, problem.type.bytes(),
           problem.task == CholeskyTask::inverse && !problem.mirrors) {}

  void aim(Prefetcher& prefetcher, const CholeskyOperands& operands, int64_t first) const {
    if (first > last_first_) return;
    prefetcher.clear();
    b_.add_to(prefetcher, operands.b, first);
    a_.add_to(prefetcher, operands.a, first);
    prefetcher.start(work_);
  }

 private:
  int64_t last_first_ = -1, work_ = 0;
  UpcomingMatrices a_, b_;
};

}  // namespace sheaf::impl::cpu
