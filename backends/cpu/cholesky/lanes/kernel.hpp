#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl::cpu {

// A group is as many matrices as a vector has lanes. A round has a few groups and takes each step on all of them in
// turn, so that one group's square roots and divisions run while the next one's multiply.
struct LanesSchedule {
  static constexpr int kMostMatricesPerRound = 128;

  CholeskyProblem problem;
  int64_t groups_per_round;
  int64_t rhs_per_pass;
  bool prefetches;
  bool in_place;  // else the matrices are packed

  // A group's scratch memory, in values: the factor row by row, its inverse diagonal, a pass of right-hand sides.
  bool holds_factor() const { return !in_place || (problem.factors() && !problem.stores_factor()); }
  int64_t pitch() const { return problem.order | 1; }
  int64_t inverses_offset() const { return holds_factor() ? problem.order * pitch() : 0; }
  int64_t rhs_offset() const { return inverses_offset() + problem.order; }
  int64_t group_values() const { return rhs_offset() + problem.order * rhs_per_pass; }
  // In place the groups' scratch memory is interleaved too, and an odd width spreads it over the cache.
  int64_t scratch_groups() const { return in_place ? groups_per_round | 1 : groups_per_round; }
};

struct LanesKernel {
  using Run = void (*)(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t first, int64_t last,
                       std::byte* scratch);

  int lanes;
  Run packed;
  Run in_place;  // takes whole groups of batch-interleaved operands; null on the fallback instruction sets
};

const LanesKernel& lanes_kernel(int isa, ElementType type);

}  // namespace sheaf::impl::cpu
