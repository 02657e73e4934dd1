// The CPU's implementations of copy and add. Each is in the file of its name in plans/.
#pragma once

#include "backends/common/matrix/problem.hpp"

namespace sheaf::impl::cpu {

Attempt<MatrixProblem> plan_single(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_tiny(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_streamed(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_tiles(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_square(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_buffered(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_shifted(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_panels(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_strided(const MatrixProblem& problem, const Planner& planner);

inline constexpr Decline kOverlaps{"a source overlaps the output"}, kNoOverlap{"no source overlaps the output"};
inline constexpr Decline kScattered{"the output has no axis of stride 1"};

}  // namespace sheaf::impl::cpu
