#pragma once

#include <cstdint>

#include "backends/common/matrix/problem.hpp"

namespace sheaf::impl::cpu {

// In bytes of output.
struct MatrixCrossovers {
  int64_t threaded;       // below this, a second core would spend its time fetching from the first one's cache
  int64_t shared_square;  // the same for one square in place, whose tiles share lines on all sides
  int64_t far;            // of all operands together: from here on, each strip prefetches the next
  int64_t in_memory;      // from here on, operands are prefetched and the output is written past the caches
  int64_t lines;          // the same for one large transposition, whose source then has the cache to itself
  int64_t panels;         // from here on, one matrix is not copied aside to transpose it in place
};

const MatrixCrossovers& matrix_crossovers();

Attempt<MatrixProblem> plan_single(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_tiny(const MatrixProblem& problem, const Planner& planner);

// tiled.cpp
Attempt<MatrixProblem> plan_streamed(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_tiles(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_strided(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_buffered(const MatrixProblem& problem, const Planner& planner);

// The parts of matrix.streamed for dense batches of transpositions, and for large transpositions of one source. Null
// if they do not take the problem.
struct KernelAxes;
PlanPtr<MatrixProblem> try_batch(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner);
PlanPtr<MatrixProblem> try_lines(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner);

Attempt<MatrixProblem> plan_square(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_shifted(const MatrixProblem& problem, const Planner& planner);
Attempt<MatrixProblem> plan_panels(const MatrixProblem& problem, const Planner& planner);

}  // namespace sheaf::impl::cpu
