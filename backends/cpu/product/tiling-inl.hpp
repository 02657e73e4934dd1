// Cuts a product into register tiles, leaves out what a triangle makes needless, and finishes the tiles that the
// registers cannot write by themselves.

#if defined(SHEAF_PRODUCT_TILING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_PRODUCT_TILING_INL
#undef SHEAF_PRODUCT_TILING_INL
#else
#define SHEAF_PRODUCT_TILING_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/product/kernel.hpp"
#include "backends/cpu/product/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// How many of `left` rows or columns the next tile takes. The last two are of about one size, so that none is tiny.
constexpr int64_t next_tile_size(int64_t left, int64_t most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

// With InLanes, a vector holds one element of several matrices; otherwise, several rows of one.
template <class T, bool Complex, bool InLanes>
class Tiling {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using F = Broadcasting<D, Complex>;
  using Broadcast = ProductTiles<T, Complex, true>;
  static constexpr int kParts = F::kParts;
  static constexpr int64_t kRowsPerVector = InLanes ? 1 : F::kItems;

 public:
  static constexpr int kMostVectors = Broadcast::kMostRows, kMostCols = Broadcast::kMostCols;

  Tiling(const ProductSchedule& schedule, Prefetcher& prefetcher) : schedule_(schedule), prefetcher_(prefetcher) {}

  // Calls body(first row, vectors) for each row of tiles. In lanes a triangular X takes single rows, each with its own
  // depth, so that its other triangle is not read.
  template <class Body>
  HWY_INLINE void for_each_band(const Body& body) const {
    const int64_t most = InLanes && schedule_.x.part != Part::whole ? 1 : kMostVectors;
    for (int64_t row = 0, left = ceil_div(schedule_.rows, kRowsPerVector); left > 0;) {
      const int64_t vectors = next_tile_size(left, most);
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
    const int64_t end_row = std::min(s.rows, row + vectors * kRowsPerVector);
    const auto last_reals =
        static_cast<int32_t>(InLanes ? F::kLanes : (end_row - row - (vectors - 1) * kRowsPerVector) * kParts);
    const bool broadcasts = !InLanes || (s.y.is_shared() && !s.y.packed);
    const bool always_staged = (Complex && (job.alpha.im != 0 || job.beta.im != 0)) ||
                               (!InLanes && (s.rows > 1 && s.c.strides.row != 1)) ||
                               (!kHasMasks && last_reals < F::kLanes);
    const int64_t end_col = s.c.part == Part::lower ? end_row : s.cols;
    // A triangular Y takes single columns, each with its own depth.
    const int64_t most = s.y.part != Part::whole ? 1 : kMostCols;
    for (int64_t col = s.c.part == Part::upper ? row : 0, cols = 0; col < end_col; col += cols) {
      cols = next_tile_size(end_col - col, most);
      const int64_t from = std::max(first, s.x.part == Part::upper ? row : s.y.part == Part::lower ? col : 0);
      const int64_t to = std::min(last, s.x.part == Part::lower ? end_row : s.y.part == Part::upper ? col + 1 : last);
      const bool is_cut = s.c.part == Part::lower ? col + cols - 1 > row : s.c.part == Part::upper && col < end_row - 1;
      const auto multiply =
          broadcasts ? Broadcast::of_size(vectors, cols) : ProductTiles<T, Complex, !InLanes>::of_size(vectors, cols);
      const int64_t depth = std::max<int64_t>(to - from, 0), term = depth > 0 ? from : first;
      const T *x = job.x.at(0, term - first), *y = job.y.at(term, col);
      prefetcher_.report(1);
      if (always_staged || (is_cut && !InLanes)) {
        multiply_staged(job, multiply, x, y, depth, {row, col, vectors, cols}, last_reals);
      } else {
        multiply(job, x, y, job.c.at(0, col), depth,
                 {last_reals, is_cut ? wanted_bits({row, col, vectors, cols}) : TileShape::kAll});
      }
    }
  }

  // Makes the diagonal of a Hermitian C real, and mirrors its triangle if the product asks for that.
  HWY_NOINLINE void finish_hermitian(View<T> c) const {
    const hn::CappedTag<T, InLanes ? F::kLanes : kParts> d;
    if (schedule_.c.part == Part::upper) std::swap(c.row, c.col);
    const int64_t order = schedule_.rows, end = schedule_.mirrors ? order : 0;
    auto sign = hn::Zero(d);
    if constexpr (Complex) sign = hn::OddEven(hn::SignBit(d), sign);
    for (int64_t j = 0; j < order; ++j) {
      if constexpr (Complex) hn::StoreU(hn::OddEven(hn::Zero(d), hn::LoadU(d, c.at(j, j))), d, c.at(j, j));
      for (int64_t i = j + 1; i < end; ++i) hn::StoreU(hn::Xor(hn::LoadU(d, c.at(i, j)), sign), d, c.at(j, i));
    }
  }
  bool has_hermitian_finish() const { return schedule_.mirrors || (Complex && schedule_.c.part != Part::whole); }

 private:
  struct Place {
    int64_t row, col, vectors, cols;
  };
  struct Range {
    int64_t first, last;
  };

  // The rows that are computed in that column of C.
  HWY_INLINE Range wanted_rows(int64_t col) const {
    return {schedule_.c.part == Part::lower ? col : 0, schedule_.c.part == Part::upper ? col + 1 : schedule_.rows};
  }

  HWY_INLINE uint32_t wanted_bits(const Place& tile) const {
    uint32_t bits = 0;
    for (int64_t j = 0; j < tile.cols; j = opaque(j + 1)) {
      const Range rows = wanted_rows(tile.col + j);
      const auto below = [&](int64_t row) { return (1U << std::clamp<int64_t>(row - tile.row, 0, tile.vectors)) - 1; };
      bits |= (below(rows.last) & ~below(rows.first)) << j * tile.vectors;
    }
    return bits;
  }

  // The tile goes to a buffer first. That serves complex scalars, a C without a unit stride, and parts of vectors.
  HWY_NOINLINE void multiply_staged(const TileJob<T>& job, typename Broadcast::Multiply multiply, const T* x,
                                    const T* y, int64_t depth, const Place& tile, int32_t last_reals) const {
    HWY_ALIGN T buffer[kMostVectors * kMostCols * F::kSize];
    TileJob<T> plain = job;
    plain.c = {buffer, F::kSize, kMostVectors * F::kSize};
    plain.steps = 1;
    plain.alpha = {1, 0};
    plain.beta = {};
    const int64_t lane_stride = InLanes ? kParts : schedule_.c.strides.row * kParts;
    for (int64_t step = 0; step < job.steps; ++step) {
      multiply(plain, x + step * job.x_step, y + step * job.y_step, buffer, depth,
               {kHasMasks && !schedule_.x.packed ? last_reals : F::kLanes, TileShape::kAll});
      for (int64_t j = 0; j < tile.cols; ++j) {
        const Range rows = wanted_rows(tile.col + j);
        for (int64_t r = 0, row = tile.row; r < tile.vectors; ++r, row += kRowsPerVector) {
          if (rows.last <= row || rows.first >= row + kRowsPerVector) continue;
          const Range lanes =
              InLanes ? Range{0, F::kItems}
                      : Range{std::max<int64_t>(rows.first - row, 0), std::min<int64_t>(rows.last - row, F::kItems)};
          update(job, F::load(plain.c.at(r, j)), job.c.at(r, tile.col + j) + step * job.c_step, lanes, lane_stride);
        }
      }
    }
  }

  static HWY_INLINE V times(V number, ProductScalar scalar, V addend) {
    addend = hn::MulAdd(number, hn::Set(D(), static_cast<T>(scalar.re)), addend);
    if constexpr (Complex) {
      const V imaginary = hn::Mul(hn::Set(D(), static_cast<T>(scalar.im)), F::conjugator());
      if (scalar.im != 0) addend = hn::NegMulAdd(hn::Reverse2(D(), number), imaginary, addend);
    }
    return addend;
  }

  // c = alpha·product + beta·c, in those lanes.
  static HWY_INLINE void update(const TileJob<T>& job, V product, T* c, Range lanes, int64_t stride) {
    V value = times(product, job.alpha, hn::Set(D(), T{-0.0}));
    if (kHasMasks && stride == kParts) {
      const auto mask = hn::AndNot(hn::FirstN(D(), lanes.first * kParts), hn::FirstN(D(), lanes.last * kParts));
      if (!job.beta.is_zero()) value = times(hn::MaskedLoad(mask, D(), c), job.beta, value);
      return hn::BlendedStore(value, mask, D(), c);
    }
    T numbers[F::kSize]{};
    if (!job.beta.is_zero()) {
      for (int64_t lane = lanes.first; lane < lanes.last; lane = opaque(lane + 1))
        std::memcpy(numbers + lane * kParts, c + lane * stride, kParts * sizeof(T));
      value = times(F::load(numbers), job.beta, value);
    }
    F::store(value, numbers);
    for (int64_t lane = lanes.first; lane < lanes.last; lane = opaque(lane + 1))
      std::memcpy(c + lane * stride, numbers + lane * kParts, kParts * sizeof(T));
  }

  const ProductSchedule& schedule_;
  Prefetcher& prefetcher_;
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
