#include "backends/cpu/matrix/listing.hpp"

#include <algorithm>
#include <limits>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/matrix/kernels.hpp"

namespace sheaf::impl::cpu {
namespace {

// In quarters of a cycle, with data in the second-level cache. Measured with AVX2.
struct Costs {
  int64_t wide_tile, narrow_tile;
  std::array<int64_t, 4> gathered_vector;  // by the width of an element
  int64_t vector_in_strip, element_across_items;
  int64_t most_tiles;  // past this count, strips win by writing whole lines
};
constexpr Costs kCosts[] = {{37, 25, {56, 29, 16, 11}, 10, 6, 16},
                            {57, 37, {60, 33, 21, 17}, 17, 8, 96}};  // by the sources
constexpr int64_t kItemCost = 70, kStripCost = 24;                   // of the loops that do without a listing
constexpr int64_t kStartCost = 200;                                  // and of preparing them
constexpr int64_t kStraddleCost = 6;                                 // of a wide tile whose stores cross lines
constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

constexpr int64_t kPeriodStep = Listing::kWideBytes / 2;     // so many rows are whole vectors of any type
constexpr int64_t kLongestSide = 2 * Listing::kMostOffsets;  // that matters to any listing

bool offsets_fit(int64_t row_stride, int64_t col_stride) {
  return std::min(row_stride, col_stride) >= 0 &&
         std::max(row_stride, col_stride) <= std::numeric_limits<uint32_t>::max() / (8 * kLongestSide);
}

}  // namespace

void Listing::choose(const Extents& size, const View& in, int unit, int64_t out_row_stride, int sources) {
  if (size.cols > kLongestSide || !offsets_fit(in.row_stride, in.col_stride) || !offsets_fit(out_row_stride, 0)) return;
  const Costs& cost = kCosts[sources - 1];
  const int64_t rows = std::min(size.rows, 4 * kLongestSide);
  const int64_t elements = rows * size.cols;
  const int64_t lanes = kWideBytes / unit;
  const int64_t height = tile_rows(unit);
  const int64_t gathered_vector = cost.gathered_vector[width_index(unit)];
  const bool has_tiles = in.row_stride == unit && rows * unit >= kNarrowBytes;
  period_rows_ = (kMostOffsets / kPeriodStep - 1) / size.cols * kPeriodStep;

  const int64_t vectors_in_row = ceil_div(size.cols, lanes) + (size.cols < lanes && size.cols % 2 != 0 ? 1 : 0);
  // Columns of 2-byte elements that fill no tile move alone.
  const int64_t left_over = unit == 2 && has_tiles ? size.cols % height : 0;
  const int64_t by_strips = kItemCost + rows * left_over * cost.element_across_items +
                            (size.items == 1 ? kStartCost : 0) +
                            ceil_div(size.cols + lanes / 2, 2 * lanes) * kStripCost +
                            rows * vectors_in_row * (has_tiles ? cost.vector_in_strip : gathered_vector);
  const int64_t most_tiles =
      size.cols < 2 * lanes ? kMostOffsets / 2 : std::max<int64_t>(cost.most_tiles, size.items == 1 ? 32 : 0);
  const auto by_tiles = [&](int64_t tile_cols, int64_t tile_cost) {
    const int64_t count = ceil_div(rows, height) * ceil_div(size.cols, tile_cols);
    const bool possible = has_tiles && rows >= height && size.cols >= tile_cols && count <= most_tiles;
    return possible && tile_cols > 1 ? count * tile_cost * (unit == 2 ? 5 : 2) / 2 : kNever;
  };
  const int64_t wide_tile = cost.wide_tile + (out_row_stride % kWideBytes == 0 ? 0 : kStraddleCost);
  const bool has_vectors =
      out_row_stride == size.cols * unit && elements >= lanes && (elements <= kMostOffsets || period_rows_ > 0);
  const int64_t by_kind[] = {by_strips, by_tiles(lanes, wide_tile), by_tiles(lanes / 2, cost.narrow_tile),
                             has_vectors ? ceil_div(elements, lanes) * gathered_vector : kNever,
                             size.items >= 16 && elements <= 48
                                 ? elements * std::max<int64_t>(cost.element_across_items, unit / 2 * sources)
                                 : kNever};
  kind_ = static_cast<Kind>(std::ranges::min_element(by_kind) - by_kind);
  cols_ = size.cols;
  most_rows_ = size.rows;
  out_row_stride_ = out_row_stride;
  if (kind_ == Kind::elements) {
    least_rows_ = ceil_div(lanes, size.cols);
    list_elements(size, in);
  } else if (kind_ == Kind::wide_tiles || kind_ == Kind::narrow_tiles) {
    // An add goes along the rows, in the order of two of its operands.
    list_tiles(size, in, unit, kind_ == Kind::wide_tiles ? lanes : lanes / 2, sources == 2);
  }
}

void Listing::list_tiles(const Extents& size, const View& in, int unit, int64_t tile_cols, bool along_rows) {
  const int64_t height = tile_rows(unit);
  for (int64_t next_row = 0, next_col = 0; next_row < size.rows && next_col < size.cols;) {
    const int64_t row = std::min(next_row, size.rows - height);
    const int64_t col = std::min(next_col, size.cols - tile_cols);
    offsets_[count_++] = static_cast<uint32_t>(row * unit + col * in.col_stride);
    offsets_[count_++] = static_cast<uint32_t>(row * out_row_stride_ + col * unit);
    const bool down = along_rows ? next_col + tile_cols >= size.cols : next_row + height < size.rows;
    next_row = down ? next_row + height : along_rows ? next_row : 0;
    next_col = !down ? next_col + tile_cols : along_rows ? 0 : next_col;
  }
  least_rows_ = size.rows;
  overlaps_ = count_ / 2 * height * tile_cols > size.rows * size.cols;
  tile_bytes_ = size.rows * size.cols * unit / (count_ / 2);
}

void Listing::list_elements(const Extents& size, const View& in) {
  for (int64_t row = 0; row < size.rows && count_ < kMostOffsets; ++row) {
    for (int64_t col = 0; col < size.cols && count_ < kMostOffsets; ++col) {
      offsets_[count_++] = static_cast<uint32_t>(row * in.row_stride + col * in.col_stride);
    }
  }
}

void by_periods(const Box& box, const Factors& factors, Lookahead& ahead, BoxKernel kernel) {
  const int64_t rows = box.listing->period_rows();
  const int64_t periods = ceil_div(box.size.rows - Listing::kMostOffsets / box.size.cols, rows);
  for (int64_t item = 0; item < box.size.items; ++item) {
    const auto repeated = [&](const View& view) {
      return View{view.item(item), rows * view.row_stride, view.row_stride, view.col_stride};
    };
    kernel({{periods, rows, box.size.cols}, repeated(box.out), {repeated(box.in[0]), repeated(box.in[1])}, box.listing},
           factors, ahead);
  }
  Box rest = box.part({0, periods * rows, 0}, {box.size.items, box.size.rows - periods * rows, box.size.cols});
  rest.listing = box.listing;
  kernel(rest, factors, ahead);
}

}  // namespace sheaf::impl::cpu
