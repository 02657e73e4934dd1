#include <algorithm>
#include <bit>

#include "backends/common/error.hpp"
#include "backends/cuda/cholesky/fused_kernel.hpp"
#include "backends/cuda/crossovers.hpp"
#include "backends/cuda/implementations.hpp"
#include "backends/cuda/runtime/device.hpp"

namespace sheaf::impl::cuda {
namespace {

constexpr int kBankGroupBytes = 16;
// A team takes many right-hand sides in turns, and the vendor all at once. That pays with this many a multiprocessor.
constexpr int kTeamsToHideTurns = 16;

FusedOperand operand_of(const BatchStrides& strides, ElementType type) {
  return {nullptr, strides.batch * type.bytes(), strides.row * type.bytes(), strides.col * type.bytes(),
          strides.by_pointer};
}

// An odd number of groups of banks, so that the teams of a warp read their pivots from different ones.
int team_bytes(const CholeskyProblem& problem, int panel) {
  const int elements = 2 * kSolvedTogether + triangle_elements(static_cast<int>(round_up(problem.order, panel)));
  return static_cast<int>(ceil_div(elements * problem.type.bytes(), kBankGroupBytes) | 1) * kBankGroupBytes;
}

class FusedPlan final : public CholeskyPlan {
 public:
  FusedPlan(const CholeskyProblem& problem, Kernel<FusedArguments> kernel, int panel, int team, int teams,
            const Planner& planner)
      : device_(Device::of(planner)),
        kernel_(kernel),
        team_(team),
        arguments_{.a = operand_of(problem.a, problem.type),
                   .b = operand_of(problem.b, problem.type),
                   .info = nullptr,
                   .count = problem.count,
                   .rhs_count = problem.rhs_count,
                   .order = static_cast<int>(problem.order),
                   .team_bytes = team_bytes(problem, panel),
                   .factors = problem.factors(),
                   .stores_factor = problem.stores_factor(),
                   .conjugate = problem.conjugate},
        shape_{ceil_div(problem.count, teams), team * teams, teams * arguments_.team_bytes} {
    device_.allow_all_shared_memory(kernel.function);
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    FusedArguments arguments = arguments_;
    arguments.a.data = operands.a;
    arguments.b.data = operands.b;
    arguments.info = operands.info;
    device_.launch(kernel_, shape_, arguments, context.stream);
  }

 private:
  std::string details() const override { return text(team_, " threads a matrix"); }

  const Device& device_;
  Kernel<FusedArguments> kernel_;
  int team_;
  FusedArguments arguments_;
  LaunchShape shape_;
};

bool is_chosen(std::string_view implementation, const CholeskyProblem& problem, const Planner& planner) {
  const bool in_turns = problem.rhs_count > kSolvedTogether;
  const std::string variant = text(type_word(problem.type), in_turns ? " nrhs=n" : " nrhs=1");
  return goes_first({implementation, variant, problem.order, in_turns ? problem.count / kTeamsToHideTurns : INT64_MAX},
                    planner);
}

}  // namespace

Attempt<CholeskyProblem> plan_warp_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (problem.order > kWarpThreads) return Decline{"a warp has too few threads for the rows"};
  if (!is_chosen("cholesky.warp", problem, planner)) return kNotMeasured;
  const int team = std::max(static_cast<int>(std::bit_ceil(static_cast<unsigned>(problem.order))), kSmallestTeam);
  const Kernel<FusedArguments> kernel = warp_cholesky_kernel(problem.type, team);
  const int warps = static_cast<int>(
      std::min<int64_t>(kernel.most_threads / kWarpThreads, ceil_div(problem.count, kWarpThreads / team)));
  return planner.make<FusedPlan>(problem, kernel, team, team, warps * kWarpThreads / team, planner);
}

Attempt<CholeskyProblem> plan_block_cholesky(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (problem.order > kLargestTeam || team_bytes(problem, kBlockPanel) > Device::of(planner).limits().shared_bytes) {
    return Decline{"a matrix does not fit in shared memory"};
  }
  if (!is_chosen("cholesky.block", problem, planner)) return kNotMeasured;
  const auto team = static_cast<int>(round_up(problem.order, kWarpThreads));
  return planner.make<FusedPlan>(problem, block_cholesky_kernel(problem.type), kBlockPanel, team, 1, planner);
}

}  // namespace sheaf::impl::cuda
