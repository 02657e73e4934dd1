// Cuts a copy or an add into the tiles that the blocks of the tile kernel take.
#pragma once

#include <array>

#include "backends/common/matrix/problem.hpp"
#include "backends/cuda/matrix/tile_kernel.hpp"

namespace sheaf::impl::cuda {

// How the tile kernel covers a problem.
struct Tiling {
  // With `transpose`, the sources that are densest along another axis than the output pass through shared memory.
  // With `mirrors`, for square matrices in place, the tiles are square too and go in pairs.
  Tiling(const MatrixProblem& problem, bool transpose, bool mirrors = false);

  bool holds_whole_matrices() const { return arguments.tiles[kX] == 1 && arguments.tiles[kY] == 1; }
  LaunchShape shape() const;

  std::array<int, kTileAxes> axes{-1, -1, -1};  // of the problem, or -1 where it has too few
  TileVariant variant;
  TileArguments arguments{};  // but for the pointers and scalars

 private:
  void choose_axes(const MatrixProblem& problem, bool transpose);
  void describe_operands(const MatrixProblem& problem);
  bool allows_runs(const MatrixProblem& problem) const;
  void choose_extents();
};

}  // namespace sheaf::impl::cuda
