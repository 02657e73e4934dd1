// cholesky.blocked takes one matrix at a time, with vectors inside it. It suits matrices that are too large or too few
// to fill the lanes of cholesky.lanes.

#include <algorithm>
#include <string>

#include "backends/cpu/cholesky/blocked/kernel.hpp"
#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/upcoming_systems.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kFewRhs = 16;  // too few to fill a strip

bool shares_b(const CholeskyProblem& problem) { return !problem.b.by_pointer && problem.b.batch == 0; }

class BlockedPlan final : public CholeskyPlan {
 public:
  BlockedPlan(const CholeskyProblem& problem, const Planner& planner)
      : problem_(problem), kernel_(blocked_kernel(planner.isa(), problem.type)), isa_(planner.isa()) {
    const Machine& machine = machine_of(planner);
    const int vector_bytes = machine.vector_bytes;
    // A strip that mixes systems would round each according to its neighbours.
    const bool mixes = problem.shares_matrix() && !problem.factors() && !is_quadratic() && !planner.reproducible();
    along_lines_ = !planner.reproducible() && lines_pay_off(problem.rhs_count * (mixes ? problem.count : 1), machine);
    by_strips_ = problem.rhs_count > 0 &&
                 (problem.count == 1 || (is_quadratic() ? shares_b(problem) && !problem.factors() : mixes));
    share_ = {planner, work_of(problem, machine, by_strips_ ? ceil_div(distinct_rhs(), task_width()) : problem.count)};
    if (prefetching_pays_off(problem, machine)) upcoming_ = {problem, 1, tiles_per_matrix()};

    const int64_t factoring = problem.factors() ? kernel_.factor_scratch(problem.order) : 0;
    const int64_t solving = problem.rhs_count > 0 ? kernel_.task_scratch(problem) : 0;
    reserve_workspace(capped_product(std::max(factoring, solving), vector_bytes));
    if (problem.factors() && !problem.stores_factor()) {
      factor_offset_ = reserve_workspace(capped_product(problem.order * kept_pitch(), problem.type.bytes()));
    }
    // When they share out strips, the further threads do not factor.
    const int threads = share_.workers();
    thread_bytes_ = thread_pitch(workspace_bytes(), threads);
    further_thread_bytes_ = by_strips_ ? thread_pitch(solving * vector_bytes, threads) : thread_bytes_;
    reserve_workspace(thread_bytes_ - workspace_bytes() + capped_product(threads - 1, further_thread_bytes_));
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    if (by_strips_) return execute_by_strips(operands, context);
    share_.run([&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held;
      std::byte* scratch = scratch_of(worker, context);
      const int64_t rhs_count = problem_.rhs_count;
      Prefetcher prefetcher;
      for (int64_t index = first; index < last; ++index) {
        upcoming_.aim(prefetcher, operands, index + 1);
        const OneMatrix l = factor(operands, index, scratch, prefetcher);
        if (problem_.log_determinant) kernel_.log_determinant(problem_, operands, index, l);
        if (rhs_count > 0) run_task(l, operands, index * rhs_count, (index + 1) * rhs_count, scratch, prefetcher);
      }
    });
  }

 private:
  void execute_by_strips(const CholeskyOperands& operands, const Context& context) const {
    const TrapsHeld held;
    Prefetcher idle;
    const OneMatrix l = factor(operands, 0, context.workspace, idle);
    for (int64_t index = 0; problem_.log_determinant && index < problem_.count; ++index) {
      kernel_.log_determinant(problem_, operands, index, index == 0 ? l : matrix(operands, index));
    }
    share_.run([&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held_by_worker;
      Prefetcher own_idle;
      run_task(l, operands, first * task_width(), std::min(last * task_width(), distinct_rhs()),
               scratch_of(worker, context), own_idle);
    });
  }

  void run_task(const OneMatrix& l, const CholeskyOperands& operands, int64_t first, int64_t last, std::byte* scratch,
                Prefetcher& prefetcher) const {
    const RhsRange range{problem_, operands, first, last, along_lines_};
    if (!is_quadratic()) return kernel_.solve(l, range, scratch, prefetcher);
    kernel_.quadratic_forms(l, range, by_strips_ ? problem_.count : 1, scratch, prefetcher);
  }

  // A strip with unused lanes is still the faster on a small matrix.
  bool lines_pay_off(int64_t rhs_per_factor, const Machine& machine) const {
    const int least_order = std::max(machine.cholesky.lines_order_per_rhs, kernel_.vector_elements);
    const bool has_lines =
        problem_.a.row == 1 || problem_.a.col == 1 || (problem_.factors() && !problem_.stores_factor());
    return kernel_.can_solve_along_lines && has_lines && 2 * rhs_per_factor <= kernel_.vector_elements &&
           problem_.order >= least_order * rhs_per_factor;
  }

  OneMatrix matrix(const CholeskyOperands& operands, int64_t index) const {
    return {item_of(operands.a, problem_.a, problem_.type, index), problem_.a.row, problem_.a.col};
  }

  // Factors that item unless it is a factor already, and returns where its factor is.
  OneMatrix factor(const CholeskyOperands& operands, int64_t index, std::byte* scratch, Prefetcher& prefetcher) const {
    const OneMatrix l = problem_.factor == Factor::temporary ? OneMatrix{scratch + factor_offset_, 1, kept_pitch()}
                                                             : matrix(operands, index);
    if (problem_.factors()) kernel_.factor(problem_, operands, index, l, scratch, prefetcher);
    return l;
  }

  std::byte* scratch_of(int worker, const Context& context) const {
    return context.workspace + (worker == 0 ? 0 : thread_bytes_ + (worker - 1) * further_thread_bytes_);
  }
  int64_t tiles_per_matrix() const {
    const int64_t factoring = problem_.factors() ? problem_.order / (2 * strip_width()) + 1 : 0;
    return ceil_div(problem_.order, 4) *
           (factoring + (problem_.task == CholeskyTask::solve ? 2 : 1) * ceil_div(problem_.rhs_count, strip_width()));
  }
  int64_t kept_pitch() const { return problem_.order | 1; }
  int64_t strip_width() const { return kernel_.strip_vectors * kernel_.vector_elements; }
  bool is_quadratic() const { return problem_.task == CholeskyTask::quadratic_form; }
  // These two are for `by_strips_`: how many right-hand sides there are to share out, and how many make a task.
  int64_t distinct_rhs() const { return problem_.rhs_count * (is_quadratic() ? 1 : problem_.count); }
  int64_t task_width() const { return strip_width() * (is_quadratic() ? BlockedKernel::kStripsPackedTogether : 1); }

  std::string details() const override { return describe_run(isa_, 1, share_.workers()); }

  CholeskyProblem problem_;
  const BlockedKernel& kernel_;
  int isa_;
  // Threads share out strips of right-hand sides, and not matrices, where all items have one factor or one B.
  bool by_strips_ = false;
  WorkShare share_;
  bool along_lines_ = false;
  UpcomingSystems upcoming_;
  int64_t factor_offset_ = 0, thread_bytes_ = 0, further_thread_bytes_ = 0;
};

}  // namespace

PlanPtr<CholeskyProblem> make_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  return planner.make<BlockedPlan>(problem, planner);
}

Attempt<CholeskyProblem> plan_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.task == CholeskyTask::inverse) return plan_blocked_inverse(problem, planner);
  if (planner.named() || planner.reproducible()) return make_blocked_cholesky(problem, planner);
  if (problem.task == CholeskyTask::quadratic_form && problem.count > 1) {
    if (problem.shares_matrix() && !shares_b(problem) && problem.rhs_count < kFewRhs)
      return Decline{"a triangular solve can fill its vectors from several items"};
    if (problem.factors() && shares_b(problem) && problem.rhs_count >= problem.order)
      return Decline{"with the factors given, B is packed once for all"};
  }
  if (!blocked_pays_off(problem, planner)) return Decline{"LAPACK is faster at this size"};
  return make_blocked_cholesky(problem, planner);
}

}  // namespace sheaf::impl::cpu
