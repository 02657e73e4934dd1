#include "backends/cpu/cholesky/blocked/kernel.hpp"

#include <algorithm>
#include <string>

#include "backends/common/planner.hpp"
#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/cholesky/shares.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {
namespace {

class BlockedPlan final : public CholeskyPlan {
 public:
  BlockedPlan(const CholeskyProblem& problem, const Planner& planner)
      : problem_(problem), kernel_(blocked_kernel(planner.isa(), problem.type)), isa_(planner.isa()) {
    const int vector_bytes = kernel_.vector_elements * problem.type.bytes();
    const double nanoseconds = estimated_nanoseconds(problem, vector_bytes);
    one_factor_ = problem.rhs_count > 0 && (problem.count == 1 || (problem.shares_matrix() && !problem.factors()));
    if (!one_factor_) shares_ = {problem, planner.threads(), problem.count, nanoseconds};
    threads_ = one_factor_ ? useful_threads(planner.threads(), strips(), nanoseconds) : shares_.threads();
    if (Prefetcher::is_worthwhile(problem)) prefetch_steps_ = tiles_per_matrix();

    const int64_t factoring = problem.factors() ? kernel_.factor_scratch(problem.order) : 0;
    const int64_t solving = problem.rhs_count > 0 ? kernel_.solve_scratch(problem.order) : 0;
    reserve_workspace(capped_product(std::max(factoring, solving), vector_bytes));
    if (problem.factors() && !problem.stores_factor()) {
      factor_offset_ = reserve_workspace(capped_product(problem.order * kept_pitch(), problem.type.bytes()));
    }
    // The other threads of a single factor only solve.
    thread_bytes_ = thread_pitch(workspace_bytes(), threads_);
    further_thread_bytes_ = one_factor_ ? thread_pitch(solving * vector_bytes, threads_) : thread_bytes_;
    reserve_workspace(thread_bytes_ - workspace_bytes() + capped_product(threads_ - 1, further_thread_bytes_));
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    if (one_factor_) return execute_with_one_factor(operands, context);
    shares_.run([&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held;
      std::byte* scratch = scratch_of(worker, context);
      const int64_t rhs_count = problem_.rhs_count;
      Prefetcher prefetcher = prefetch_steps_ > 0 ? Prefetcher(problem_, operands) : Prefetcher();
      for (int64_t index = first; index < last; ++index) {
        prefetcher.aim(index + 1, std::min(index + 2, problem_.count), prefetch_steps_);
        const OneMatrix l = factor(operands, index, scratch, prefetcher);
        if (rhs_count > 0)
          kernel_.solve(l, {problem_, operands, index * rhs_count, (index + 1) * rhs_count}, scratch, prefetcher);
      }
    });
  }

 private:
  void execute_with_one_factor(const CholeskyOperands& operands, const Context& context) const {
    const TrapsHeld held;
    Prefetcher idle;
    const OneMatrix l = factor(operands, 0, context.workspace, idle);
    const int64_t total = problem_.count * problem_.rhs_count;
    if (threads_ == 1) return kernel_.solve(l, {problem_, operands, 0, total}, context.workspace, idle);
    parallel_for(strips(), threads_, [&](int64_t first, int64_t last, int worker) {
      const TrapsHeld held_by_worker;
      const RhsRange range{problem_, operands, first * strip_width(), std::min(last * strip_width(), total)};
      kernel_.solve(l, range, scratch_of(worker, context), idle);
    });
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

  std::string details() const override { return describe_run(isa_, 1, threads_); }

  CholeskyProblem problem_;
  const BlockedKernel& kernel_;
  int isa_;
  Threads threads_;
  Shares shares_;            // of the matrices
  bool one_factor_ = false;  // then the threads share out the right-hand sides, and not the matrices
  int64_t prefetch_steps_ = 0;
  int64_t factor_offset_ = 0, thread_bytes_ = 0, further_thread_bytes_ = 0;
};

}  // namespace

PlanPtr<CholeskyProblem> make_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  return planner.make<BlockedPlan>(problem, planner);
}

Attempt<CholeskyProblem> plan_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (!planner.named() && !blocked_pays_off(problem, planner.threads()) && lapack_can_take_packed(problem)) {
    return Decline{"LAPACK is faster at this size"};
  }
  return make_blocked_cholesky(problem, planner);
}

}  // namespace sheaf::impl::cpu
