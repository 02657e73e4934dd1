// The two methods of matrix.streamed beside the tiled plan. Each returns null if it does not take the problem.
#pragma once

#include "backends/cpu/matrix/engine/axes.hpp"

namespace sheaf::impl::cpu {

PlanPtr<MatrixProblem> try_streamed_batch(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner);
PlanPtr<MatrixProblem> try_streamed_transposition(const MatrixProblem& problem, const KernelAxes& axes,
                                                  const Planner& planner);

}  // namespace sheaf::impl::cpu
