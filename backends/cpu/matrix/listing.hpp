#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/matrix/kernels.hpp"

namespace sheaf::impl::cpu {

// The moves that transpose one small or narrow matrix, listed when it is planned. A kernel then needs a single loop,
// where nested ones would cost more than the moves.
class Listing {
 public:
  static constexpr int kWideBytes = 32, kNarrowBytes = 16;
  static constexpr int kMostOffsets = 256;

  static constexpr int tile_rows(int unit) { return unit == 2 ? 8 : 4; }

  enum class Kind : uint8_t {
    none,
    // Pairs of offsets, into the source and into the output. Tiles at the edges overlap their neighbours.
    wide_tiles,
    narrow_tiles,
    // The source's offset for each element of the output, whose rows adjoin. Wide vectors run across those rows.
    elements,
    // No list: one element at a time, of several evenly spaced items in turn.
    across_items,
  };

  // Takes the kind that it expects to be fastest. The output is contiguous along the columns axis.
  void choose(const Extents& size, const View& in, int unit, int64_t out_row_stride, int sources);

  bool serves(const Box& box) const {
    if (kind_ == Kind::across_items) return !box.has_pointer_arrays();
    return kind_ != Kind::none && box.size.cols == cols_ && box.out.row_stride == out_row_stride_ &&
           (box.in[1].base == nullptr || box.in[1].row_stride == out_row_stride_) && box.size.rows >= least_rows_ &&
           box.size.rows <= most_rows_ && !(overlaps_ && box.may_add_to_output());
  }

  bool overlaps() const { return overlaps_; }
  Kind kind() const { return kind_; }
  const uint32_t* begin() const { return offsets_.data(); }
  const uint32_t* end() const { return begin() + count_; }
  int64_t tile_bytes() const { return tile_bytes_; }  // without the overlap

  // Of an item with more elements than are listed: the list repeats after these rows, which are whole vectors.
  int64_t period_rows() const { return period_rows_; }

 private:
  void list_tiles(const Extents& size, const View& in, int unit, int64_t tile_cols, bool along_rows);
  void list_elements(const Extents& size, const View& in);

  Kind kind_ = Kind::none;
  bool overlaps_ = false;
  int count_ = 0;
  int64_t cols_ = 0, least_rows_ = 0, most_rows_ = 0, out_row_stride_ = 0, period_rows_ = 0, tile_bytes_ = 0;
  std::array<uint32_t, kMostOffsets> offsets_;
};

// Gives a kernel the periods of each item as items, and then the rest.
void by_periods(const Box& box, const Factors& factors, Lookahead& ahead, BoxKernel kernel);

}  // namespace sheaf::impl::cpu
