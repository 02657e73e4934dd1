// cholesky.tiny keeps whole matrices in registers. It needs no scratch memory and has the least overhead, so it suits
// the smallest orders and the shortest batches.

#include <algorithm>
#include <string>

#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/upcoming_systems.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/cholesky/tiny/kernel.hpp"

namespace sheaf::impl::cpu {
namespace {

bool can_group(const CholeskyProblem& problem, const TinyKernel& kernel) {
  const BatchStrides& a = problem.a;
  const BatchStrides& b = problem.b;
  if (kernel.in_groups == nullptr || problem.count < kernel.lanes || a.by_pointer || b.by_pointer) return false;
  return (a.batch == 1 || a.row == 1 || a.col == 1) && (problem.rhs_count == 0 || b.batch == 1 || b.row == 1);
}

class TinyPlan final : public CholeskyPlan {
 public:
  TinyPlan(const CholeskyProblem& problem, const TinyKernel& kernel, bool grouped, const Planner& planner)
      : problem_(problem), kernel_(kernel), isa_(planner.isa()) {
    if (!grouped) return;
    groups_ = problem.count / kernel.lanes;
    // The hardware keeps up by itself with interleaved storage, and with groups of few cache lines.
    const int64_t group_bytes = kernel.lanes * problem.order * problem.order * problem.type.bytes();
    if (group_bytes >= 16 * kCacheLineBytes && problem.a.batch != 1 &&
        prefetching_pays_off(problem, machine_of(planner))) {
      round_ = kernel.lanes * kGroupsPerRound;
      upcoming_ = {problem, round_, 1};
    }
    if (planner.threads() == 1) return;
    Work work = work_of(problem, machine_of(planner), groups_);
    work.nanoseconds *= 2.0 / 3;  // the estimate includes packing
    share_ = {planner, work};
  }

  void execute(const CholeskyOperands& operands, const Context& /*context*/) const override {
    if (groups_ > 0) {
      share_.run(groups_, [&](int64_t first, int64_t last, int /*worker*/) {
        const TrapsHeld held;
        run_groups(operands, first * kernel_.lanes, last * kernel_.lanes);
      });
    }
    if (groups_ * kernel_.lanes == problem_.count) return;
    const TrapsHeld held;
    kernel_.one_by_one(problem_, operands, groups_ * kernel_.lanes, problem_.count);
  }

 private:
  static constexpr int64_t kGroupsPerRound = 4;

  // The kernel reports no work. So a batch in memory is run in short rounds, each after fetching the next but one.
  void run_groups(const CholeskyOperands& operands, int64_t first, int64_t last) const {
    if (round_ == 0) return kernel_.in_groups(problem_, operands, first, last);
    for (Prefetcher prefetcher; first < last; first += round_) {
      upcoming_.aim(prefetcher, operands, first + 2 * round_);
      prefetcher.report(1);
      kernel_.in_groups(problem_, operands, first, std::min(first + round_, last));
    }
  }

  std::string details() const override { return describe_run(isa_, groups_ > 0 ? kernel_.lanes : 1, share_.workers()); }

  CholeskyProblem problem_;
  const TinyKernel& kernel_;
  int isa_;
  WorkShare share_;
  int64_t groups_ = 0;
  int64_t round_ = 0;  // in matrices; zero if nothing is prefetched
  UpcomingSystems upcoming_;
};

}  // namespace

Attempt<CholeskyProblem> plan_tiny_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  const bool has_real_diagonal =
      problem.diagonal == Diagonal::real || (problem.diagonal == Diagonal::complex && !problem.type.complex);
  if (!problem.is_plain() && !(problem.is_triangular_solve() && has_real_diagonal && !problem.log_determinant))
    return kNotPlain;
  constexpr Decline kDoesNotFit{"a matrix does not fit in registers"};
  if (problem.order > kLargestTinyOrder) return kDoesNotFit;
  const TinyKernel& kernel = tiny_kernel(planner.isa(), problem.type, problem.order);
  if (kernel.one_by_one == nullptr) return kDoesNotFit;
  const bool grouped = can_group(problem, kernel);
  if (!planner.named() && !tiny_pays_off(problem, planner, grouped)) return Decline{"packing the matrices is faster"};
  return planner.make<TinyPlan>(problem, kernel, grouped, planner);
}

}  // namespace sheaf::impl::cpu
