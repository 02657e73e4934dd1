// matrix.buffered: items that overlap their own outputs, and are small enough to be read whole before they are written.

#include "backends/common/matrix/composed.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/pipeline.hpp"
#include "backends/cpu/matrix/engine/tiled_plan.hpp"
#include "backends/cpu/matrix/implementations.hpp"

namespace sheaf::impl::cpu {

Attempt<MatrixProblem> plan_buffered(const MatrixProblem& problem, const Planner& planner) {
  if (!problem.overlaps()) return kNoOverlap;
  if (problem.axes.size() > 3 || problem.lower_triangle) return Decline{"it is not a batch of whole matrices"};
  const AxisChoice choice(problem, machine_of(planner));
  const KernelAxes axes = choice.of(problem);
  // An element takes at most 16 bytes each for two sources and the output, and padding adds an eighth at most.
  const Extents item{1, axes.rows.length, axes.cols.length};
  if (item.count() > Workbench::kUsableBytes / (4 * 16) &&
      (item.count() > Workbench::kBufferBytes ||
       Pipeline(problem, axes, machine_of(planner)).buffered_bytes(item) > Workbench::kUsableBytes)) {
    return Decline{"an item does not fit the first-level cache"};
  }
  if (!items_are_separate(problem, choice.items)) return Decline{"an item may overlap another's output"};
  return make_tiled_plan(problem, choice, planner);
}

}  // namespace sheaf::impl::cpu
