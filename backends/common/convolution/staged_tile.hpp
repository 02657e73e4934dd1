// How the tiles of a convolution get from the caller's arrays to their FFTs and back.
#pragma once

#include "backends/common/convolution/problem.hpp"
#include "backends/common/stages.hpp"

namespace sheaf::impl {

// Where the points of a staged tile are, and the bins of its spectrum. Strides and sizes count elements.
struct StagedTile {
  // Rows of bins begin on cache lines, unless `dense_rows`.
  explicit StagedTile(const ConvolutionProblem& problem, bool dense_rows = false);

  struct Strides {
    int64_t points, bins;
  };
  Axes<Strides> strides;
  int64_t points, bins, row_bins;
  int64_t tile_bytes, spectrum_bytes;
};

// Whether, along the axes from `first_axis` on, a forward FFT can read the input where it is, or an inverse FFT write
// the output.
bool is_direct(const ConvolutionProblem& problem, bool forward, int first_axis = 0);

// The FFT along those axes, without a batch, between the staged spectrum and the array or the staged tile.
FftProblem tile_fft(const ConvolutionProblem& problem, const StagedTile& tile, bool forward, bool direct,
                    int first_axis = 0);

// The tiles of the input, or their kept parts in the output.
Tiling tiling_of(const ConvolutionProblem& problem, const StagedTile& tile, bool input);
int64_t skipped_bytes(const ConvolutionProblem& problem, const StagedTile& tile, int first_axis = 0);

// The part of an array that one tile covers, and how far before the tile's loop offset it begins.
struct Footprint {
  Layout layout;
  int64_t offset = 0;
};
Footprint footprint_of(const ConvolutionProblem& problem, bool input);

// A loop for each batch axis, and then one over the tiles of each axis.
Axes<LoopAxis> tile_loops(const ConvolutionProblem& problem);

}  // namespace sheaf::impl
