// cholesky.lanes puts another matrix into each lane of a vector, so that small matrices fill vectors of any width. It
// is the fastest for most batches.

#include <algorithm>
#include <string>

#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/cholesky/lanes/kernel.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kLargestOrder = 256;

int64_t groups_per_round(const LanesSchedule& schedule, int lanes, bool prefetches, const Machine& machine) {
  const CholeskyProblem& problem = schedule.problem;
  const int64_t value_bytes = int64_t{lanes} * problem.type.bytes();
  const int64_t group_bytes = problem.order * (problem.order + 3 + 2 * schedule.rhs_per_pass) / 2 * value_bytes;
  if (schedule.in_place) {
    // A step has many addresses to set up, and each element is a run of memory of its own: long rounds repay both.
    const int64_t fitting = machine.level2.bytes / (3 * group_bytes);
    return std::max(std::min(fitting, 16 * kCacheLineBytes / value_bytes), 4 * kCacheLineBytes / value_bytes);
  }
  // Four groups hide the latency of the square roots, and more only spread a step's overhead. When the next round is
  // prefetched, it needs room in the cache too.
  const int64_t fitting = machine.level1.bytes / group_bytes;
  const int64_t wanted = prefetches ? std::max(fitting / 6, std::clamp<int64_t>(fitting / 2, 1, 2))
                                    : std::max(fitting / 4, std::clamp<int64_t>(fitting, 1, 4));
  // Copying batch-interleaved storage in runs of fewer cache lines is slow.
  const int64_t run_lines = problem.a.batch != 1 ? 0 : !prefetches || problem.order > 32 ? 2 : 4;
  return std::max(wanted, run_lines * kCacheLineBytes / value_bytes);
}

// How many register tiles the kernel reports to the prefetcher for one group, rounded down.
int64_t tiles_per_group(const CholeskyProblem& problem, const LanesKernel& kernel) {
  const int64_t blocks = ceil_div(problem.order, kernel.tile_cols);
  const int64_t below = std::max<int64_t>(blocks - 2, 0) * (blocks - 1) * kernel.tile_cols / (2 * kernel.tile_rows);
  const int64_t solving =
      (problem.task == CholeskyTask::solve ? 2 : 1) * (blocks - 1) * ceil_div(problem.rhs_count, kernel.tile_rows);
  return (problem.factors() ? 2 * blocks - 1 + below : 1) + solving;
}

LanesSchedule schedule_for(const CholeskyProblem& problem, const LanesKernel& kernel, const Planner& planner) {
  const Machine& machine = machine_of(planner);
  // 12 is a whole number of tiles and of transposed pieces, for every type and instruction set.
  const int64_t rhs_per_pass =
      problem.rhs_count <= 16 || problem.task == CholeskyTask::inverse ? problem.rhs_count : 12;
  LanesSchedule schedule{
      problem, 1, rhs_per_pass,
      kernel.in_place != nullptr && problem.count >= kernel.lanes && in_place_pays_off(problem, planner)};
  const bool prefetches = prefetching_pays_off(problem, machine);
  const int64_t most = ceil_div(std::min<int64_t>(problem.count, kMostMatricesPerRound), kernel.lanes);
  const int64_t groups = std::clamp<int64_t>(groups_per_round(schedule, kernel.lanes, prefetches, machine), 1, most);
  schedule.groups_per_round = groups;
  if (prefetches) schedule.upcoming = {problem, groups * kernel.lanes, groups * tiles_per_group(problem, kernel)};
  return schedule;
}

class LanesPlan final : public CholeskyPlan {
 public:
  LanesPlan(const CholeskyProblem& problem, const LanesKernel& kernel, int isa, const WorkShare& share,
            const Planner& planner)
      : kernel_(kernel),
        schedule_(schedule_for(problem, kernel, planner)),
        rest_{problem, 1, schedule_.rhs_per_pass, false},
        isa_(isa),
        share_(share) {
    const bool has_rest = problem.count % kernel.lanes != 0;
    const int64_t values =
        std::max(schedule_.scratch_groups() * schedule_.group_values(), has_rest ? rest_.group_values() : 0);
    thread_bytes_ = thread_pitch(values * kernel.lanes * problem.type.bytes(), share_.workers());
    reserve_workspace(share_.workers() * thread_bytes_);
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    share_.run([&](int64_t first, int64_t last, int worker) {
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
    return describe_run(isa_, schedule_.groups_per_round * kernel_.lanes, share_.workers()) +
           (schedule_.in_place ? ", in place" : "");
  }

  const LanesKernel& kernel_;
  LanesSchedule schedule_;
  LanesSchedule rest_;  // after rounds in place, for the matrices that do not fill a vector
  int isa_;
  WorkShare share_;  // of the groups
  int64_t thread_bytes_ = 0;
};

}  // namespace

Attempt<CholeskyProblem> plan_lanes_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.order > kLargestOrder) return Decline{"a matrix for each lane would take too much scratch memory"};
  const int isa = isa_for_lanes(problem, planner);
  const LanesKernel& kernel = lanes_kernel(isa, problem.type);
  // The threads are those that single matrices would get, since cholesky.blocked shares out those.
  Work work = work_of(problem, machine_of(planner), problem.count);
  if (!planner.named() && !lanes_pay_off(problem, planner, kernel.lanes, WorkShare(planner, work).workers())) {
    return Decline{"the matrices are too large or too few"};
  }
  work.tasks = ceil_div(problem.count, kernel.lanes);
  return planner.make<LanesPlan>(problem, kernel, isa, WorkShare(planner, work), planner);
}

}  // namespace sheaf::impl::cpu
