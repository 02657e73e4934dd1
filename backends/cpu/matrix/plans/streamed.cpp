// matrix.streamed: an output that outgrows the caches is written past them, which saves reading it first. Only whole
// cache lines can be written so, and therefore the output must have long runs.

#include "backends/cpu/matrix/engine/streamed.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/tiled_plan.hpp"
#include "backends/cpu/matrix/implementations.hpp"

namespace sheaf::impl::cpu {

Attempt<MatrixProblem> plan_streamed(const MatrixProblem& problem, const Planner& planner) {
  constexpr Decline kFitsCache{"the output fits the cache"};
  const Machine& machine = machine_of(planner);
  const int64_t unit = problem.out_type.bytes();
  const int64_t bytes = planner.named() ? kTooLarge : problem.element_count() * unit;
  // Without a buffer, or with two sources, streaming pays a little earlier: it leaves the cache to the sources.
  if (bytes < in_memory_bytes(machine) * 5 / 8) return kFitsCache;
  if (problem.overlaps()) return kOverlaps;
  if (problem.lower_triangle) return Decline{"it copies a triangle"};
  const AxisChoice choice(problem, machine);
  const KernelAxes axes = choice.of(problem);
  if (!axes.has_contiguous_output()) return kScattered;
  if (PlanPtr<MatrixProblem> plan = try_streamed_transposition(problem, axes, planner)) return plan;
  const bool fits_cache = bytes < in_memory_bytes(machine);
  if (choice.transposes && (!fits_cache || problem.sources.size() == 2)) {
    if (PlanPtr<MatrixProblem> plan = try_streamed_batch(problem, axes, planner)) return plan;
  }
  if (fits_cache) return kFitsCache;

  int64_t run = axes.cols.length;
  if (axes.rows.out_stride == run) {
    run *= axes.rows.length;
    if (!problem.has_pointer_arrays() && axes.items.out_stride == run) run *= axes.items.length;
  }
  if (run * unit < machine.matrix.output_run_bytes && !planner.named()) return Decline{"the output's runs are short"};
  return make_tiled_plan(problem, choice, planner, true);
}

}  // namespace sheaf::impl::cpu
