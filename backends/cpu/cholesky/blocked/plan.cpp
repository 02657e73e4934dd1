// cholesky.blocked takes one matrix at a time, with vectors inside it. It suits matrices that are too large or too few
// to fill the lanes of cholesky.lanes.

#include <algorithm>
#include <string>

#include "backends/cpu/cholesky/blocked/kernel.hpp"
#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/upcoming_systems.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"

namespace sheaf::impl::cpu {
namespace {

class BlockedPlan final : public CholeskyPlan {
 public:
  BlockedPlan(const CholeskyProblem& problem, const Planner& planner)
      : problem_(problem), kernel_(blocked_kernel(planner.isa(), problem.type)), isa_(planner.isa()) {
    const Machine& machine = machine_of(planner);
    const int vector_bytes = machine.vector_bytes;
    // A strip that mixes systems would round each according to its neighbours.
    const bool mixes = problem.shares_matrix() && !problem.factors() && !planner.reproducible();
    one_factor_ = problem.rhs_count > 0 && (problem.count == 1 || mixes);
    along_lines_ = !planner.reproducible() && lines_pay_off(problem.rhs_count * (mixes ? problem.count : 1));
    share_ = {planner, work_of(problem, machine, one_factor_ ? strips() : problem.count)};
    if (prefetching_pays_off(problem, machine)) upcoming_ = {problem, 1, tiles_per_matrix()};

    const int64_t factoring = problem.factors() ? kernel_.factor_scratch(problem.order) : 0;
    const int64_t solving = problem.rhs_count > 0 ? kernel_.solve_scratch(problem.order) : 0;
    reserve_workspace(capped_product(std::max(factoring, solving), vector_bytes));
    if (problem.factors() && !problem.stores_factor()) {
      factor_offset_ = reserve_workspace(capped_product(problem.order * kept_pitch(), problem.type.bytes()));
    }
    // With one factor, the further threads only solve.
    const int threads = share_.workers();
    thread_bytes_ = thread_pitch(workspace_bytes(), threads);
    further_thread_bytes_ = one_factor_ ? thread_pitch(solving * vector_bytes, threads) : thread_bytes_;
    reserve_workspace(thread_bytes_ - workspace_bytes() + capped_product(threads - 1, further_thread_bytes_));
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    if (one_factor_) return execute_with_one_factor(operands, context);
    share_.run([&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held;
      std::byte* scratch = scratch_of(worker, context);
      const int64_t rhs_count = problem_.rhs_count;
      Prefetcher prefetcher;
      for (int64_t index = first; index < last; ++index) {
        upcoming_.aim(prefetcher, operands, index + 1);
        const OneMatrix l = factor(operands, index, scratch, prefetcher);
        const RhsRange range{problem_, operands, index * rhs_count, (index + 1) * rhs_count, along_lines_};
        if (rhs_count > 0) kernel_.solve(l, range, scratch, prefetcher);
      }
    });
  }

 private:
  void execute_with_one_factor(const CholeskyOperands& operands, const Context& context) const {
    const TrapsHeld held;
    Prefetcher idle;
    const OneMatrix l = factor(operands, 0, context.workspace, idle);
    const int64_t total = problem_.count * problem_.rhs_count;
    share_.run([&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held_by_worker;
      Prefetcher own_idle;
      const int64_t end = std::min(last * strip_width(), total);
      kernel_.solve(l, {problem_, operands, first * strip_width(), end, along_lines_}, scratch_of(worker, context),
                    own_idle);
    });
  }

  // A strip with unused lanes is still the faster on a small matrix.
  bool lines_pay_off(int64_t rhs_per_factor) const {
    constexpr int kLeastOrderPerRhs = 28;  // and more than any vector's elements
    const bool has_lines =
        problem_.a.row == 1 || problem_.a.col == 1 || (problem_.factors() && !problem_.stores_factor());
    return kernel_.can_solve_along_lines && has_lines && 2 * rhs_per_factor <= kernel_.vector_elements &&
           problem_.order >= kLeastOrderPerRhs * rhs_per_factor;
  }

  // Returns where the factor is.
  OneMatrix factor(const CholeskyOperands& operands, int64_t index, std::byte* scratch, Prefetcher& prefetcher) const {
    const BatchStrides& strides = problem_.a;
    void* origin = strides.by_pointer ? static_cast<void* const*>(operands.a)[index]
                                      : static_cast<char*>(operands.a) + index * strides.batch * problem_.type.bytes();
    const OneMatrix a{origin, strides.row, strides.col};
    if (!problem_.factors()) return a;
    const OneMatrix l = problem_.stores_factor() ? a : OneMatrix{scratch + factor_offset_, 1, kept_pitch()};
    operands.info[index] = kernel_.factor(problem_.order, a, l, scratch, prefetcher);
    return l;
  }

  std::byte* scratch_of(int worker, const Context& context) const {
    return context.workspace + (worker == 0 ? 0 : thread_bytes_ + (worker - 1) * further_thread_bytes_);
  }
  int64_t tiles_per_matrix() const {
    const int64_t factoring = problem_.factors() ? problem_.order / (2 * strip_width()) + 1 : 0;
    return ceil_div(problem_.order, 4) * (factoring + 2 * ceil_div(problem_.rhs_count, strip_width()));
  }
  int64_t kept_pitch() const { return problem_.order | 1; }
  int64_t strip_width() const { return kernel_.strip_vectors * kernel_.vector_elements; }
  int64_t strips() const { return ceil_div(problem_.count * problem_.rhs_count, strip_width()); }

  std::string details() const override { return describe_run(isa_, 1, share_.workers()); }

  CholeskyProblem problem_;
  const BlockedKernel& kernel_;
  int isa_;
  WorkShare share_;          // of the matrices, or with `one_factor_` of the strips of right-hand sides
  bool one_factor_ = false;  // serves all right-hand sides
  bool along_lines_ = false;
  UpcomingSystems upcoming_;
  int64_t factor_offset_ = 0, thread_bytes_ = 0, further_thread_bytes_ = 0;
};

}  // namespace

PlanPtr<CholeskyProblem> make_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  return planner.make<BlockedPlan>(problem, planner);
}

Attempt<CholeskyProblem> plan_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (!planner.named() && !blocked_pays_off(problem, planner)) return Decline{"LAPACK is faster at this size"};
  return make_blocked_cholesky(problem, planner);
}

}  // namespace sheaf::impl::cpu
