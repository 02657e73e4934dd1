// A team of threads, one for each row, takes a matrix from its first load to its last solution. The triangle is packed
// by rows in shared memory, and a panel of columns is factored in registers.
#pragma once

#include <cstdint>

#include "backends/common/cholesky/problem.hpp"
#include "backends/common/loops/elements.hpp"
#include "backends/common/portable.hpp"
#include "backends/cuda/runtime/kernel.hpp"

namespace sheaf::impl::cuda {

// A team within a warp has this many threads or more, and its panel is the whole matrix.
inline constexpr int kSmallestTeam = 4;
// A team that is a whole block goes panel by panel.
inline constexpr int kBlockPanel = 8;
inline constexpr int kLargestTeam = 256;
// Right-hand sides that are solved together.
inline constexpr int kSolvedTogether = 4;

struct FusedArguments {
  BatchView a, b;
  int32_t* info;
  int64_t count, rhs_count;
  int order;
  int team_bytes;  // of shared memory: two rows of solutions, and then the triangle, padded to whole panels
  bool factors, stores_factor, conjugate;

  // Only the extended kernels read the rest. An operand that the problem lacks has no data.
  CholeskyTask task;
  Diagonal diagonal;
  bool mirrors;
  BatchView shift, mean, log_determinant, quadratic_form;
};

SHEAF_HOST_DEVICE constexpr int triangle_elements(int rows) { return rows * (rows + 1) >> 1; }

// `team` is a power of two up to a warp. An extended kernel takes any problem. The other takes only plain ones, and so
// needs fewer registers.
Kernel<FusedArguments> warp_cholesky_kernel(ElementType type, int team, bool extended);
Kernel<FusedArguments> block_cholesky_kernel(ElementType type, bool extended);

}  // namespace sheaf::impl::cuda
