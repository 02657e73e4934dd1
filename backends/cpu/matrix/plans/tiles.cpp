// matrix.tiles: the usual copy or add, whose output has an axis of stride 1 and overlaps no source.

#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/tiled_plan.hpp"
#include "backends/cpu/matrix/implementations.hpp"

namespace sheaf::impl::cpu {

Attempt<MatrixProblem> plan_tiles(const MatrixProblem& problem, const Planner& planner) {
  if (problem.overlaps()) return kOverlaps;
  const AxisChoice choice(problem, machine_of(planner));
  if (!choice.of(problem).has_contiguous_output()) return kScattered;
  return make_tiled_plan(problem, choice, planner);
}

}  // namespace sheaf::impl::cpu
