// What the plan of cholesky.lanes tells its kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/common/cholesky/problem.hpp"
#include "backends/cpu/cholesky/core/upcoming_systems.hpp"
#include "backends/cpu/cholesky/core/views.hpp"

namespace sheaf::impl::cpu {

// A group is as many matrices as a vector has lanes. A round has a few groups and takes each step on all of them in
// turn, so that one group's square roots and divisions run while the next one's multiply.
struct LanesSchedule {
  CholeskyProblem problem;
  int64_t groups_per_round;
  int64_t rhs_per_pass;
  bool in_place;  // on the caller's batch-interleaved storage; otherwise the matrices are packed
  UpcomingSystems upcoming{};

  // A group's scratch memory holds the factor row by row, the inverses of its diagonal, the shift, one pass of
  // right-hand sides and the mean. These offsets count values: one element of each matrix in the group.
  bool holds_factor() const { return !in_place || (problem.factors() && !problem.stores_factor()); }
  int64_t pitch() const { return problem.order | 1; }
  int64_t inverses_offset() const { return holds_factor() ? problem.order * pitch() : 0; }
  int64_t rhs_offset() const { return inverses_offset() + problem.order + 1; }
  int64_t mean_offset() const { return rhs_offset() + problem.order * rhs_per_pass; }
  int64_t group_values() const {
    constexpr int kTileOverhang = 3;  // the tiles of an inverse read this far past the last row
    return mean_offset() + (problem.mean ? problem.order : problem.task == CholeskyTask::inverse ? kTileOverhang : 0);
  }
  // In place the groups' scratch memory is interleaved too, and an odd width spreads it over the cache.
  int64_t scratch_groups() const { return in_place ? groups_per_round | 1 : groups_per_round; }
};

struct LanesKernel {
  using Run = void (*)(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t first, int64_t last,
                       std::byte* scratch);

  int lanes;
  int tile_rows, tile_cols;
  Run packed;
  Run in_place;  // takes whole groups of batch-interleaved operands; null on the fallback instruction sets
};

const LanesKernel& lanes_kernel(int isa, ElementType type);

}  // namespace sheaf::impl::cpu
