#pragma once

#include "backends/common/chunks.hpp"
#include "backends/common/fft/problem.hpp"

namespace sheaf::impl {

// An axis is cut into tiles of `length` points, and each tile is convolved circularly. Tile t begins at index
// first + t·kept of the input. Of its result, `skipped` points are dropped, and the next `kept` are the outputs from
// t·kept on. With several tiles, that is overlap-save.
struct ConvolutionAxis {
  int64_t in_extent, in_stride, out_extent, out_stride;
  int64_t length, first, skipped, kept;
  int64_t spectrum_stride = 0;

  int64_t tiles() const { return ceil_div(out_extent, kept); }
};

struct ConvolutionBatchAxis {
  int64_t length, in_stride, out_stride;
  int64_t spectrum_stride;  // zero if the items share a kernel
};

// The entry of a loop's `step` for the spectra; stages.hpp names the others.
inline constexpr int kSpectrumStep = 3;

struct ConvolutionOperands {
  const void* in;
  void* out;
  const void* spectrum;
  OperandOffsets chunk{};  // of a plan that works in chunks, for the plan of one chunk
};

inline ConvolutionOperands advanced(ConvolutionOperands operands, const OperandOffsets& offsets) {
  operands.chunk = offsets;
  return operands;
}

// Convolves with kernels whose spectra are at hand. A kernel's spectrum is its unscaled forward FFT at the axes'
// lengths, in natural order, and dense apart from a gap after each row of two axes; for a real type it is halved along
// the last axis. Strides count elements, those of the spectra complex ones.
struct ConvolutionProblem {
  using Operands = ConvolutionOperands;

  ElementType type;                  // of f32 or f64
  Axes<ConvolutionAxis> axes;        // at least one
  Axes<ConvolutionBatchAxis> batch;  // sorted by falling |out_stride| and fused; none has length 1
  bool periodic = false;             // beyond its ends the input repeats; otherwise it is zero there
  bool conjugate = false;            // the spectra are, which makes it a correlation
  // `in_place` also means that each item overwrites no input but its own.
  Overlap overlap = Overlap::none;
  bool complex_aligned = true;

  int64_t bins(int axis) const { return is_halved(axis) ? axes[axis].length / 2 + 1 : axes[axis].length; }
  int64_t tile_count() const;  // of one item
  int64_t tile_size() const;   // the product of the lengths

  Layout in_layout() const;
  Layout out_layout() const;
  bool fits_in_place() const;
  // Even if each tile is read whole before its outputs are written.
  bool overwrites_needed_input() const {
    return overlap == Overlap::any || (overlap == Overlap::in_place && tile_count() > 1);
  }
  // Whether a tile takes points from the other end of the axis.
  bool wraps_around(int axis) const {
    return periodic && (axes[axis].first != 0 || axes[axis].length != axes[axis].in_extent || axes[axis].tiles() > 1);
  }
  LoopAxis loop_along(const ConvolutionBatchAxis& axis) const;

 private:
  bool is_halved(int axis) const { return !type.complex && axis == axes.size() - 1; }
};

using ConvolutionPlan = Plan<ConvolutionProblem>;

}  // namespace sheaf::impl
