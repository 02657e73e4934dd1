// cholesky.tiny keeps whole matrices in registers. It needs no scratch memory and has the least overhead, so it suits
// the smallest orders and the shortest batches.

#include <string>

#include "backends/cpu/cholesky/core/traps.hpp"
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
    if (planner.threads() == 1) return;
    Work work = work_of(problem, machine_of(planner), groups_);
    work.nanoseconds *= 2.0 / 3;  // the estimate includes packing
    share_ = {planner, work};
  }

  void execute(const CholeskyOperands& operands, const Context& /*context*/) const override {
    if (groups_ > 0) {
      share_.run(groups_, [&](int64_t first, int64_t last, int /*worker*/) {
        const TrapsHeld held;
        kernel_.in_groups(problem_, operands, first * kernel_.lanes, last * kernel_.lanes);
      });
    }
    if (groups_ * kernel_.lanes == problem_.count) return;
    const TrapsHeld held;
    kernel_.one_by_one(problem_, operands, groups_ * kernel_.lanes, problem_.count);
  }

 private:
  std::string details() const override { return describe_run(isa_, groups_ > 0 ? kernel_.lanes : 1, share_.workers()); }

  CholeskyProblem problem_;
  const TinyKernel& kernel_;
  int isa_;
  WorkShare share_;
  int64_t groups_ = 0;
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
