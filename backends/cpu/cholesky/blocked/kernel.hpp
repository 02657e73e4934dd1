// What the plan of cholesky.blocked tells its kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/common/cholesky/problem.hpp"
#include "backends/cpu/machine/prefetcher.hpp"

namespace sheaf::impl::cpu {

// One matrix; the strides count elements.
struct OneMatrix {
  void* origin;
  int64_t row, col;
};

// The right-hand sides [first, last) of a batch, numbered through its matrices. Those of a failed matrix are skipped.
struct RhsRange {
  const CholeskyProblem& problem;
  const CholeskyOperands& operands;
  int64_t first, last;
  bool along_lines;  // by LineSubstitution, which needs a unit stride in L and an order of at least one vector
};

struct BlockedKernel {
  int vector_elements;
  int strip_vectors;  // a solve takes this many vectors of right-hand sides at a time
  bool can_solve_along_lines;

  // Writes that item's factor to `l`, which may be where its matrix is, and its `info`.
  void (*factor)(const CholeskyProblem& problem, const CholeskyOperands& operands, int64_t item, const OneMatrix& l,
                 std::byte* scratch, Prefetcher& prefetcher);
  void (*log_determinant)(const CholeskyProblem& problem, const CholeskyOperands& operands, int64_t item,
                          const OneMatrix& l);
  // A solve or a triangular solve.
  void (*solve)(const OneMatrix& l, const RhsRange& range, std::byte* scratch, Prefetcher& prefetcher);
  // The range lies within one item. With more `items` than that one, they share its B and A holds their factors.
  void (*quadratic_forms)(const OneMatrix& l, const RhsRange& range, int64_t items, std::byte* scratch,
                          Prefetcher& prefetcher);

  static constexpr int kStripsPackedTogether = 4;  // for quadratic forms

  // These count vectors. A factorization has one panel for each vector of rows, and the pitch is their distance.
  static constexpr int64_t panel_pitch(int64_t order) { return round_up(order, 4) + 2; }
  int64_t factor_scratch(int64_t order) const {
    return capped_product(ceil_div(order, vector_elements), panel_pitch(order));
  }
  int64_t task_scratch(const CholeskyProblem& problem) const {
    const int strips = problem.task == CholeskyTask::quadratic_form ? 1 + kStripsPackedTogether : 1;
    return problem.order * strips * strip_vectors + 2 * ceil_div(problem.order, vector_elements);
  }
};

const BlockedKernel& blocked_kernel(int isa, ElementType type);

}  // namespace sheaf::impl::cpu
