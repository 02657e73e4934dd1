// matrix.strided: everything without overlap. What reaches it has an output with gaps along every axis.

#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/tiled_plan.hpp"
#include "backends/cpu/matrix/implementations.hpp"

namespace sheaf::impl::cpu {

Attempt<MatrixProblem> plan_strided(const MatrixProblem& problem, const Planner& planner) {
  if (problem.overlaps()) return kOverlaps;
  return make_tiled_plan(problem, AxisChoice(problem, machine_of(planner)), planner);
}

}  // namespace sheaf::impl::cpu
