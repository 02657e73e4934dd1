// Cuts one matrix product of product.blocked into register tiles, whose vectors hold neighbouring rows. It leaves out
// what a triangle makes needless, and finishes the tiles that the registers cannot write by themselves.

#if defined(SHEAF_PRODUCT_BLOCKED_TILING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_PRODUCT_BLOCKED_TILING_INL
#undef SHEAF_PRODUCT_BLOCKED_TILING_INL
#else
#define SHEAF_PRODUCT_BLOCKED_TILING_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/product/kernel.hpp"
#include "backends/cpu/product/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

template <class T, bool Complex>
class BlockedTiling {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using F = Broadcasting<D, Complex>;
  using Tiles = ProductTiles<T, Complex, true>;
  static constexpr int kParts = F::kParts;
  static constexpr int64_t kRowsPerVector = F::kItems;

 public:
  explicit BlockedTiling(const ProductSchedule& schedule) : schedule_(schedule) {}

  // Calls body(first row, vectors) for each band, which is a row of tiles.
  template <class Body>
  HWY_INLINE void for_each_band(const Body& body) const {
    for (int64_t row = schedule_.first_row, left = ceil_div(schedule_.last_row - row, kRowsPerVector); left > 0;) {
      const int64_t vectors = next_tile_size(left, Tiles::kMostVectors);
      body(row, vectors);
      row += vectors * kRowsPerVector;
      left -= vectors;
    }
  }

  // One row of tiles, for the terms [first, last) of the sums. job.x starts at its first row and term, job.c at its
  // row.
  HWY_INLINE void multiply_band(const TileJob<T>& job, int64_t row, int64_t vectors, int64_t first,
                                int64_t last) const {
    const ProductSchedule& s = schedule_;
    const int64_t end_row = std::min(s.last_row, row + vectors * kRowsPerVector);
    const auto last_reals = static_cast<int32_t>((end_row - row - (vectors - 1) * kRowsPerVector) * kParts);
    const bool always_staged = (s.rows > 1 && s.c.strides.row != 1) || (!kHasMasks && last_reals < F::kLanes);
    // A triangular Y takes single columns, each with its own depth.
    const int64_t most = s.y.part != Part::whole ? 1 : Tiles::most_cols(vectors);
    const int64_t end_col = s.c.part == Part::lower ? end_row : s.cols;
    for (int64_t col = s.c.part == Part::upper ? row : 0, cols = 0; col < end_col; col += cols) {
      cols = next_tile_size(end_col - col, most);
      Place tile{row, col, 0, vectors, cols};
      TileShape<T> shape{last_reals};
      if (s.c.part != Part::whole) fit_to_triangle(tile, shape);
      const int64_t from = std::max(first, s.has_upper_factor        ? std::max(tile.row, col)
                                           : s.x.part == Part::upper ? row
                                           : s.y.part == Part::lower ? col
                                                                     : 0);
      const int64_t to = std::min(last, s.x.part == Part::lower ? end_row : s.y.part == Part::upper ? col + 1 : last);
      const int64_t depth = std::max<int64_t>(to - from, 0), term = depth > 0 ? from : first;
      if (depth == 0 && first > 0) continue;
      const auto multiply = Tiles::rectangle(tile.vectors, cols);
      const T *x = job.x.at(tile.skipped, term - first), *y = job.y.at(term, col);
      if (always_staged || (!kHasFastMasks && shape.wanted != nullptr)) {
        multiply_staged(job, multiply, x, y, depth, tile, shape.last_reals);
      } else {
        multiply(job, x, y, job.c.at(tile.skipped, col), depth, shape);
      }
    }
  }

  // Makes the diagonal of a Hermitian C real, and mirrors its triangle if the product asks for that.
  HWY_NOINLINE void finish_hermitian(const View<T> c) const {
    const hn::CappedTag<T, kParts> d;
    const bool is_upper = schedule_.c.part == Part::upper, mirrors = schedule_.mirrors;
    const int64_t order = schedule_.rows, last_row = schedule_.last_row;
    auto sign = hn::Zero(d);
    if constexpr (Complex) sign = hn::OddEven(hn::SignBit(d), sign);
    for (int64_t i = schedule_.first_row; i < last_row; ++i) {
      if constexpr (Complex) hn::StoreU(hn::OddEven(hn::Zero(d), hn::LoadU(d, c.at(i, i))), d, c.at(i, i));
      for (int64_t j = is_upper ? i + 1 : 0; mirrors && j < (is_upper ? order : i); ++j) {
        hn::StoreU(hn::Xor(hn::LoadU(d, c.at(i, j)), sign), d, c.at(j, i));
      }
    }
  }
  bool has_hermitian_finish() const { return schedule_.mirrors || (Complex && schedule_.c.part != Part::whole); }

 private:
  struct Place {
    int64_t row, col;
    int64_t skipped;  // vectors of its band that lie above it
    int64_t vectors, cols;
  };
  struct Range {
    int64_t first, last;
  };

  // The rows that are computed in that column of C.
  HWY_INLINE Range wanted_rows(int64_t col) const {
    return {schedule_.c.part == Part::lower ? col : 0,
            schedule_.c.part == Part::upper ? std::min(col + 1, schedule_.last_row) : schedule_.last_row};
  }

  // For a lower and an upper triangle: the lanes that it has in a vector whose column exceeds its first row by the
  // index, less kReach. No tile is further from the diagonal than that.
  static constexpr int kReach = Tiles::kMostVectors * kRowsPerVector + Tiles::kLimits.most_cols + 4;
  static constexpr auto kTriangleLanes = [] {
    std::array<std::array<uint16_t, size_t{2} * kReach>, 2> lanes{};
    for (int excess = -kReach; excess < kReach; ++excess) {
      for (int lane = 0; lane < F::kLanes; ++lane) {
        const int row = lane / kParts;
        if (row >= excess) lanes[0][excess + kReach] |= 1 << lane;
        if (row <= excess) lanes[1][excess + kReach] |= 1 << lane;
      }
    }
    return lanes;
  }();

  // Drops the vectors that lie outside C's triangle, and says which lanes of the others are inside.
  HWY_INLINE void fit_to_triangle(Place& tile, TileShape<T>& shape) const {
    const bool is_upper = schedule_.c.part == Part::upper;
    if (is_upper) {
      const int64_t needed = (tile.col + tile.cols - 1 - tile.row) / kRowsPerVector + 1;
      if (needed < tile.vectors) shape.last_reals = F::kLanes;
      tile.vectors = std::min(tile.vectors, needed);
    } else if (tile.col > tile.row) {
      tile.skipped = (tile.col - tile.row) / kRowsPerVector;
      tile.row += tile.skipped * kRowsPerVector;
      tile.vectors -= tile.skipped;
    }
    const int64_t excess = tile.col - tile.row;
    if (is_upper ? excess >= tile.vectors * kRowsPerVector - 1 : excess + tile.cols <= 1) return;
    shape.wanted = &kTriangleLanes[is_upper][kReach + excess];
  }

  // The tile goes to a buffer first. That serves a C without a unit stride, and parts of vectors without fast masks.
  HWY_NOINLINE void multiply_staged(const TileJob<T>& job, typename Tiles::Multiply multiply, const T* x, const T* y,
                                    int64_t depth, const Place& tile, int32_t last_reals) const {
    HWY_ALIGN T buffer[Tiles::kLimits.most_results * F::kSize];
    TileJob<T> plain = job;
    plain.c = {buffer, F::kSize, tile.vectors * F::kSize};
    plain.steps = 1;
    plain.beta = {};
    const int64_t lane_stride = schedule_.c.strides.row * kParts;
    for (int64_t step = 0; step < job.steps; ++step) {
      multiply(plain, x + step * job.x_step, y + step * job.y_step, buffer, depth,
               {kHasMasks && !schedule_.x.packed ? last_reals : F::kLanes});
      for (int64_t j = 0; j < tile.cols; ++j) {
        const Range rows = wanted_rows(tile.col + j);
        for (int64_t r = 0, row = tile.row; r < tile.vectors; ++r, row += kRowsPerVector) {
          if (rows.last <= row || rows.first >= row + kRowsPerVector) continue;
          const Range lanes{std::max<int64_t>(rows.first - row, 0), std::min(rows.last - row, kRowsPerVector)};
          update(job, F::load(plain.c.at(r, j)), job.c.at(tile.skipped + r, tile.col + j) + step * job.c_step, lanes,
                 lane_stride);
        }
      }
    }
  }

  // c = value + beta·c, in those lanes.
  static HWY_INLINE void update(const TileJob<T>& job, V value, T* c, Range lanes, int64_t stride) {
    if (kHasMasks && stride == kParts) {
      const auto mask = hn::AndNot(hn::FirstN(D(), lanes.first * kParts), hn::FirstN(D(), lanes.last * kParts));
      if (!job.beta.is_zero()) value = add_scaled<F>(value, job.beta, hn::MaskedLoad(mask, D(), c));
      return hn::BlendedStore(value, mask, D(), c);
    }
    T numbers[F::kSize]{};
    if (!job.beta.is_zero()) {
      for (int64_t lane = lanes.first; lane < lanes.last; lane = opaque(lane + 1))
        std::memcpy(numbers + lane * kParts, c + lane * stride, kParts * sizeof(T));
      value = add_scaled<F>(value, job.beta, F::load(numbers));
    }
    F::store(value, numbers);
    for (int64_t lane = lanes.first; lane < lanes.last; lane = opaque(lane + 1))
      std::memcpy(c + lane * stride, numbers + lane * kParts, kParts * sizeof(T));
  }

  const ProductSchedule& schedule_;
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
