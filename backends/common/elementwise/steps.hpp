// The element-wise steps that the DCT, the convolution and the short-time FFT run before and after an FFT. Each is
// plain data that a GPU kernel can take as its argument; steps-inl.hpp has what they do. All offsets, strides and
// pitches count real scalars.
#pragma once

#include <cstdint>

#include "backends/common/arithmetic.hpp"
#include "backends/common/axes.hpp"
#include "backends/common/portable.hpp"

namespace sheaf::impl {

// The frames that one execution of an OverlapAdd adds in, and the cells of the signal that it visits.
struct FrameGroup {
  int64_t staged_frame = 0;  // the frame that is first in the input
  int64_t first_frame = 0, end_frame = 0;
  int64_t first_cell = 0, cells = 0;
};

// A step runs on a range of a problem's items. Its staged side begins with the first of them, while its side in the
// caller's memory is given by the pointer to the whole array.
struct StepOperands {
  const void* in = nullptr;
  void* out = nullptr;
  const void* factors = nullptr;  // a window, a kernel's spectrum or twiddle factors
  int64_t first_item = 0, items = 0;
  FrameGroup group{};
};

// Finds an item in an array: its number is a mixed-radix index whose last digit changes fastest.
struct ItemAxes {
  struct Axis {
    int64_t length, stride;
  };
  int count = 0;
  Axis axes[kMaxAxes] = {};

  void add(int64_t length, int64_t stride) { axes[count++] = {length, stride}; }
};

// The two scalars that pair k of a run has in a line:
enum class Walk : uint8_t {
  adjacent,  // first + 2k and the one after it
  mirrored,  // first + k and second - k
  braided,   // first + 2k and second - 2k
};

struct PairSide {
  Walk walk;
  int64_t first, second = 0;
  bool swapped = false;  // the pair is in the other order; never with `adjacent`
};

// Pair k is rotated by -2π·(first + k·step)/period, as a complex number. A period of zero rotates nothing.
struct Angles {
  int64_t first = 0, step = 0, period = 0;

  int64_t at(int64_t k) const { return ((first + k * step) % period + period) % period; }
};

// Takes pairs of scalars from one line, rotates them, scales each part, and puts them into another line.
struct PairRun {
  int64_t count = 0;
  PairSide from{}, to{};
  double factors[2] = {1, 1};
  Angles angles{};
};

struct ScalarMove {
  static constexpr int64_t kZero = -1;  // as `from`

  int64_t from, to;
  double factor;
};

// Makes one line from another by runs of pairs, and by a few scalars that no run covers. This is all that a cosine or
// sine transform needs on either side of its FFT. Only the first run may rotate: `factors` is then its cosines,
// followed by its sines at sine_offset(). A braided output needs an adjacent input.
struct LineMap {
  PairRun runs[2] = {};
  ScalarMove moves[4] = {};
  int move_count = 0;
  ItemAxes in_lines{}, out_lines{};  // from the first line of an execution

  SHEAF_HOST_DEVICE int64_t sine_offset() const { return (runs[0].count + 15) / 16 * 16; }
  SHEAF_HOST_DEVICE int64_t lines(const StepOperands& operands) const { return operands.items; }
  int64_t width() const { return runs[0].count + runs[1].count + 1; }
};

// Tile t along an axis holds the array's indices from first + t·step on. A batch axis has tiles of one point.
struct TileAxis {
  int64_t extent, stride;  // of the array
  int64_t tiles, first, step;
  int64_t points, tile_stride;  // of one tile, where it is staged
};

// An array as a batch of tiles, which may overlap and pass its ends. A row runs along the last axis, and is contiguous
// in a staged tile.
struct Tiling {
  int axis_count = 0;
  TileAxis axes[kMaxAxes] = {};
  int parts = 1;  // the scalars of an element of the array
  int64_t tile_pitch = 0;
  int64_t planes = 1, rows = 1;  // a plane is the last two axes of a tile
  int64_t line_rows = 1;         // how many rows of a plane make a line; the backend may raise it

  SHEAF_HOST_DEVICE int64_t lines(const StepOperands& operands) const {
    return operands.items * planes * ceil_div(rows, line_rows);
  }
  int64_t width() const { return axes[axis_count - 1].points * parts; }

  void add(const TileAxis& axis) {
    planes *= rows;
    rows = axis_count > 0 ? axes[axis_count - 1].points : 1;
    axes[axis_count++] = axis;
  }
  void add_batch(int64_t length, int64_t stride) { add({length, stride, length, 0, 1, 1, 0}); }
};

// What lies beyond the ends of an array. Unless these are zeros, no tile starts a whole extent before the array, and
// no reflection reaches past its other end.
enum class Beyond : uint8_t { zeros, periodic, reflected };

// Stages tiles. If there are `factors`, each row of a real array is multiplied by them.
struct CutTiles : Tiling {
  Beyond beyond = Beyond::zeros;
  int64_t row_padding = 0;  // zeros that follow each row
};

// Puts staged tiles into the array, as far as it reaches. They do not overlap.
struct PasteTiles : Tiling {
  bool squares = false;  // the tiles are complex, and the real array gets their squared magnitudes
};

// Multiplies staged spectra, in place, by the spectrum of each one's kernel.
struct MultiplySpectra {
  ItemAxes kernels{};
  int64_t rows = 1, bins = 0;
  int64_t row_pitch = 0, kernel_row_pitch = 0, item_pitch = 0;
  double scale = 1;
  bool conjugate = false;  // the kernel's spectrum

  SHEAF_HOST_DEVICE int64_t lines(const StepOperands& operands) const { return operands.items * rows; }
  int64_t width() const { return bins; }
};

// Adds a group of staged frames, times the window in `factors`, into signals. A cell is the `hop` samples from the
// start of a frame. The first group that reaches a cell overwrites it, and the last divides it by the summed squares of
// the window, so groups must come in order.
struct OverlapAdd {
  ItemAxes signals{};
  int64_t samples = 0, stride = 0;
  int64_t lead = 0;  // how many samples the first frame starts before the signal
  int64_t window_length = 0, hop = 0, frames = 0;
  int64_t overlap = 0;  // the most frames that meet in a cell
  int64_t frame_pitch = 0, item_pitch = 0;
  int64_t whole_cells = 0;  // how many cells end inside the signal
  int64_t line_cells = 1;   // how many cells make a line, which share the work on the window; the backend may raise it
  double divisor = 1;       // a further one, for all samples

  SHEAF_HOST_DEVICE int64_t lines(const StepOperands& operands) const {
    return operands.items * ceil_div(operands.group.cells, line_cells);
  }
  int64_t width() const { return hop; }
};

}  // namespace sheaf::impl
