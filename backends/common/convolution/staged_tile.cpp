#include "backends/common/convolution/staged_tile.hpp"

namespace sheaf::impl {

StagedTile::StagedTile(const ConvolutionProblem& problem, bool dense_rows) {
  const int last = problem.axes.size() - 1;
  const int bin_bytes = 2 * bytes_of(problem.type.real);
  for (int axis = 0; axis <= last; ++axis) strides.push_back({1, 1});
  bins = row_bins = dense_rows ? problem.bins(last) : staged_pitch(problem.bins(last), bin_bytes);
  points = staged_pitch(problem.axes[last].length, problem.type.bytes());
  for (int axis = last - 1; axis >= 0; --axis) {
    if (axis == 0 && dense_rows) bins = staged_pitch(bins, bin_bytes);
    strides[axis] = {points, bins};
    points = capped_product(points, problem.axes[axis].length);
    bins = capped_product(bins, problem.axes[axis].length);
  }
  tile_bytes = capped_product(points, problem.type.bytes());
  spectrum_bytes = capped_product(bins, bin_bytes);
}

bool is_direct(const ConvolutionProblem& problem, bool forward, int first_axis) {
  for (int index = first_axis; index < problem.axes.size(); ++index) {
    const ConvolutionAxis& axis = problem.axes[index];
    if (axis.tiles() > 1 || (forward ? axis.first != 0 || problem.wraps_around(index) : axis.kept != axis.length)) {
      return false;
    }
  }
  return true;
}

FftProblem tile_fft(const ConvolutionProblem& problem, const StagedTile& tile, bool forward, bool direct,
                    int first_axis) {
  FftProblem fft;
  fft.kind = problem.type.complex ? (forward ? FftKind::forward : FftKind::inverse)
                                  : (forward ? FftKind::real_forward : FftKind::real_inverse);
  fft.precision = problem.type.real;
  fft.destroy_input = !(forward && direct);
  fft.complex_aligned = !direct || problem.complex_aligned;
  for (int index = first_axis; index < problem.axes.size(); ++index) {
    const ConvolutionAxis& axis = problem.axes[index];
    const StagedTile::Strides staged = tile.strides[index];
    if (forward) {
      const int64_t extent = direct ? std::min(axis.in_extent, axis.length) : axis.length;
      fft.axes.push_back({axis.length, extent, direct ? axis.in_stride : staged.points, staged.bins});
    } else {
      fft.axes.push_back({axis.length, problem.bins(index), staged.bins, direct ? axis.out_stride : staged.points});
    }
  }
  return fft;
}

Tiling tiling_of(const ConvolutionProblem& problem, const StagedTile& tile, bool input) {
  Tiling tiling;
  const int parts = tiling.parts = problem.type.complex ? 2 : 1;
  tiling.tile_pitch = tile.points * parts;
  for (const ConvolutionBatchAxis& axis : problem.batch) {
    tiling.add_batch(axis.length, (input ? axis.in_stride : axis.out_stride) * parts);
  }
  for (int index = 0; index < problem.axes.size(); ++index) {
    const ConvolutionAxis& axis = problem.axes[index];
    tiling.add({.extent = input ? axis.in_extent : axis.out_extent,
                .stride = (input ? axis.in_stride : axis.out_stride) * parts,
                .tiles = axis.tiles(),
                .first = input ? axis.first : 0,
                .step = axis.kept,
                .points = input ? axis.length : axis.kept,
                .tile_stride = tile.strides[index].points * parts});
  }
  return tiling;
}

int64_t skipped_bytes(const ConvolutionProblem& problem, const StagedTile& tile, int first_axis) {
  int64_t points = 0;
  for (int axis = first_axis; axis < problem.axes.size(); ++axis) {
    points += problem.axes[axis].skipped * tile.strides[axis].points;
  }
  return points * problem.type.bytes();
}

Footprint footprint_of(const ConvolutionProblem& problem, bool input) {
  Footprint footprint{{problem.type.bytes(), {}}};
  for (const ConvolutionAxis& axis : problem.axes) {
    footprint.layout.dimensions.push_back(input ? Dimension{std::min(axis.length, axis.in_extent), axis.in_stride}
                                                : Dimension{axis.kept, axis.out_stride});
    if (input && axis.tiles() > 1) footprint.offset += axis.first * axis.in_stride * problem.type.bytes();
  }
  return footprint;
}

Axes<LoopAxis> tile_loops(const ConvolutionProblem& problem) {
  Axes<LoopAxis> loops;
  for (const ConvolutionBatchAxis& axis : problem.batch) loops.push_back(problem.loop_along(axis));
  for (const ConvolutionAxis& axis : problem.axes) {
    const int64_t step = axis.tiles() > 1 ? axis.kept : 0;
    loops.push_back(problem.loop_along({axis.tiles(), step * axis.in_stride, step * axis.out_stride, 0}));
  }
  return loops;
}

}  // namespace sheaf::impl
