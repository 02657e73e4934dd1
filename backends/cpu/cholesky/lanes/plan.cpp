#include "backends/cpu/cholesky/lanes/kernel.hpp"

#include <algorithm>
#include <string>

#include "backends/common/planner.hpp"
#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/cholesky/prefetcher.hpp"
#include "backends/cpu/cholesky/shares.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kLargestOrder = 256;

LanesSchedule schedule_for(const CholeskyProblem& problem, int lanes, int64_t groups, bool in_place) {
  // 12 is a whole number of tiles and of transposed pieces, for every type and instruction set.
  const int64_t rhs_per_pass = problem.rhs_count <= 16 ? problem.rhs_count : 12;
  const int64_t value_bytes = int64_t{lanes} * problem.type.bytes();
  const int64_t group_bytes = (problem.order * (problem.order + 3) / 2 + problem.order * rhs_per_pass) * value_bytes;
  const bool prefetches = Prefetcher::is_worthwhile(problem);
  int64_t wanted = 0;
  if (in_place) {
    // A step has many addresses to set up, and each element is a run of memory of its own: long rounds repay both.
    wanted = std::max(std::min(cache_sizes().level2 / (3 * group_bytes), 1024 / value_bytes), 256 / value_bytes);
  } else {
    // Four groups hide the pivots' latency, and more only spread a step's overhead. Prefetching likes short rounds.
    const int64_t fitting = cache_sizes().level1 / group_bytes;
    wanted = prefetches ? std::max(fitting / 6, std::clamp<int64_t>(fitting / 2, 1, 2))
                        : std::max(fitting / 4, std::clamp<int64_t>(fitting, 1, 4));
    // Copying batch-interleaved storage in short runs is slow.
    const int64_t run_bytes = !prefetches || problem.order > 32 ? 128 : 256;
    if (problem.a.batch == 1) wanted = std::max(wanted, run_bytes / value_bytes);
  }
  const int64_t most = std::min<int64_t>(groups, LanesSchedule::kMostMatricesPerRound / lanes);
  return {problem, std::clamp<int64_t>(wanted, 1, most), rhs_per_pass, prefetches, in_place};
}

bool runs_in_place(const CholeskyProblem& problem, const LanesKernel& kernel) {
  return kernel.in_place != nullptr && problem.count >= kernel.lanes && is_interleaved(problem) &&
         in_place_pays_off(problem);
}

class LanesPlan final : public CholeskyPlan {
 public:
  LanesPlan(const CholeskyProblem& problem, const LanesKernel& kernel, int isa, const Shares& shares)
      : kernel_(kernel),
        groups_(ceil_div(problem.count, kernel.lanes)),
        schedule_(schedule_for(problem, kernel.lanes, groups_, runs_in_place(problem, kernel))),
        rest_{problem, 1, schedule_.rhs_per_pass, false, false},
        isa_(isa),
        shares_(shares) {
    const bool has_rest = problem.count % kernel.lanes != 0;
    const int64_t values =
        std::max(schedule_.scratch_groups() * schedule_.group_values(), has_rest ? rest_.group_values() : 0);
    thread_bytes_ = thread_pitch(values * kernel.lanes * problem.type.bytes(), shares_.threads());
    reserve_workspace(shares_.threads() * thread_bytes_);
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    shares_.run([&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held;
      std::byte* scratch = context.workspace + worker * thread_bytes_;
      const int64_t begin = first * kernel_.lanes;
      const int64_t end = std::min(last * kernel_.lanes, schedule_.problem.count);
      if (!schedule_.in_place) return kernel_.packed(schedule_, operands, begin, end, scratch);
      const int64_t whole = end & -kernel_.lanes;
      kernel_.in_place(schedule_, operands, begin, whole, scratch);
      if (whole < end) kernel_.packed(rest_, operands, whole, end, scratch);
    });
  }

 private:
  std::string details() const override {
    return describe_run(isa_, schedule_.groups_per_round * kernel_.lanes, shares_.threads()) +
           (schedule_.in_place ? ", in place" : "");
  }

  LanesKernel kernel_;
  int64_t groups_;
  LanesSchedule schedule_;
  LanesSchedule rest_;  // after rounds in place, for the matrices that do not fill a vector
  int isa_;
  Shares shares_;
  int64_t thread_bytes_ = 0;
};

}  // namespace

Attempt<CholeskyProblem> plan_lanes_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (problem.order > kLargestOrder) return Decline{"a matrix for each lane would take too much scratch memory"};
  const LanesKernel& kernel = lanes_kernel(planner.isa(), problem.type);
  const double nanoseconds = estimated_nanoseconds(problem, kernel.lanes * bytes_of(problem.type.real));
  const Threads threads = useful_threads(planner.threads(), problem.count, nanoseconds);
  if (!planner.named() && !lanes_pay_off(problem, kernel.lanes, threads)) {
    return Decline{"the matrices are too large or too few"};
  }
  const Shares shares(problem, threads, ceil_div(problem.count, kernel.lanes), nanoseconds);
  return planner.make<LanesPlan>(problem, kernel, planner.isa(), shares);
}

}  // namespace sheaf::impl::cpu
