// The plan behind matrix.tiles, matrix.strided, matrix.buffered and most of matrix.streamed. It cuts a problem into
// tiles, which are the tasks of threads and the units of prefetching, and those into boxes that fit the first-level
// cache.
#pragma once

#include "backends/cpu/matrix/engine/axes.hpp"

namespace sheaf::impl::cpu {

// With `streams` the output is written past the caches. If a source overlaps, every box is whole items.
PlanPtr<MatrixProblem> make_tiled_plan(const MatrixProblem& problem, const AxisChoice& choice, const Planner& planner,
                                       bool streams = false);

}  // namespace sheaf::impl::cpu
