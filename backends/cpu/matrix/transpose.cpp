// Covers each item of a box with strips of output columns: a cache line wide where they fit, then ever narrower.
// Nothing but elements is read or written.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "backends/cpu/matrix/kernels.hpp"
#include "backends/cpu/matrix/listing.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu::N_AVX2 {
extern const MovingKernels kTransposingKernels;  // NOLINT(readability-redundant-declaration): once for each target
}

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matrix/transpose.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/matrix/term-inl.hpp"
#include "backends/cpu/matrix/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

template <class Finish>
class Transposition {
 public:
  static void run(const Box& box, const Factors& factors, Lookahead& ahead) {
    if constexpr (kUnit < kBlockBytes && !Finish::kComputes && HWY_TARGET != HWY_EMU128) {
      if (HWY_UNLIKELY(std::min(box.size.rows, box.size.cols) <= kMostWays) && interleaved<2>(box, factors, ahead)) {
        return;
      }
    }
    if constexpr (kBorrowsNarrowKernels) {
      if (box.listing != nullptr) return Finish::among(N_AVX2::kTransposingKernels)(box, factors, ahead);
    } else if constexpr (HWY_TARGET != HWY_EMU128) {
      if (box.listing != nullptr) {
        const Listing::Kind kind = box.listing->kind();
        if (kind == Listing::Kind::across_items) return across_items(box, factors, ahead);
        if (kind == Listing::Kind::elements) return by_listed_elements(box, factors, ahead);
        if constexpr (kUnit < kBlockBytes) {
          if (kind == Listing::Kind::narrow_tiles) return by_listed_tiles<Listing::kNarrowBytes>(box, factors, ahead);
        }
        return by_listed_tiles<Listing::kWideBytes>(box, factors, ahead);
      }
    }
    by_strips(box, factors, ahead);
  }

 private:
  static constexpr int kUnit = Finish::kUnit;
  static constexpr int kRows = Tiles<Finish>::kRows;
  static constexpr int kLine = kCacheLineBytes / kUnit;
  static constexpr int kVectorCols = std::min(32, HWY_MAX_BYTES) / kUnit;
  // Several vectors of 2-byte units would not fit the registers.
  static constexpr int kWidest = kUnit == 2 ? kVectorCols : kLine;
  static constexpr int kWidths = std::bit_width(unsigned{kWidest});
  static constexpr int kBlockRows = std::max(kRows, 2);
  static constexpr int kMostWays = kRows > 4 ? 4 : 3;
  static constexpr bool kAdds = Finish::kSources == 2;

  // How a strip covers some rows.
  struct Band {
    int64_t blocks;       // down each strip
    int64_t overlap;      // rows that the last two of those share
    int64_t single_rows;  // below the blocks
    bool is_far;
  };

  // For each width from the widest on, the column before which strips of it start.
  using StripEnds = std::array<int64_t, kWidths>;

  template <int Cols>
  static HWY_INLINE void strip(const Tiles<Finish>& tiles, Cursor at, const Band& band, int64_t in_row_stride,
                               Lookahead::Pace& pace) {
    for (int64_t left = band.blocks; left != 0; --left) {
      if (kBlockRows > 2 && HWY_UNLIKELY(left == 1)) at = tiles.down(at, -band.overlap);
      if (Cols == kLine && HWY_UNLIKELY(band.is_far)) tiles.template prefetch_right<kBlockRows>(at, left);
      tiles.template block<Cols, kBlockRows>(at);
      pace.worked(kBlockRows * Cols * kUnit);
      at = tiles.down(at, kBlockRows);
    }
    for (int64_t left = band.single_rows; left != 0; --left) {
      tiles.template row<Cols>(at);
      if constexpr (Cols >= kWidest / 2) pace.worked(Cols * kUnit);
      at = tiles.down(at, 1, in_row_stride);
    }
  }

  // The columns from `col` on, by strips of this width and narrower ones.
  template <int Cols>
  static HWY_INLINE void strips(const Tiles<Finish>& tiles, const Cursor& at, const Band& band, int64_t in_row_stride,
                                const StripEnds& ends, int64_t col, int64_t cols, Lookahead::Pace& pace) {
    for (; col < ends[std::countr_zero(unsigned{kWidest / Cols})]; col = opaque(col + Cols)) {
      strip<Cols>(tiles, tiles.right(at, std::min(col, cols - Cols)), band, in_row_stride, pace);
    }
    if constexpr (Cols > 1) {
      if (col < cols) strips<Cols / 2>(tiles, at, band, in_row_stride, ends, col, cols, pace);
    }
  }

  // A strip comes back to each source line several times, so those lines must not evict each other.
  static bool fits_cache(int cols, const Box& box) { return cols <= 8 || !crowds_cache(box.in[0].col_stride); }

  // Neighbouring strips share lines, so they run over a band of rows that stays in the first-level cache meanwhile.
  static int64_t band_rows(const Box& box) {
    const bool whole_lines = kWidest == kLine && fits_cache(kWidest, box);
    if (box.size.cols < kLine) return 256;
    if (crowds_cache(box.out.row_stride, whole_lines ? 2048 : 512) || crowds_cache(box.in[1].row_stride)) return kLine;
    if (box.size.rows <= (kAdds ? 112 : 160) && !box.is_far && !crowds_cache(box.out.row_stride, kAdds ? 512 : 1024))
      return 256;
    if (kAdds) return crowds_cache(box.out.row_stride, 512) ? kLine : 2 * kLine;
    return box.size.rows < 128 || kUnit == 4 ? 64 : 32;
  }

  static HWY_INLINE Band band_of(const Box& box, uint64_t rows, bool overlaps) {
    if (box.in[0].row_stride != kUnit || rows < kBlockRows) return {0, 0, static_cast<int64_t>(rows), false};
    const auto blocks = static_cast<int64_t>(rows / kBlockRows);
    const auto left_over = static_cast<int64_t>(rows % kBlockRows);
    if (overlaps && left_over > 1) return {blocks + 1, kBlockRows - left_over, 0, box.is_far};
    return {blocks, 0, left_over, box.is_far};
  }

  static HWY_NOINLINE void by_strips(const Box& box, const Factors& factors, Lookahead& ahead) {
    // An edge may be covered by a tile that overlaps its neighbour, unless that would add the output to itself twice.
    const bool overlaps = !kAdds || !box.may_add_to_output();
    const int64_t cols = box.size.cols;
    const int64_t in_row_stride = box.in[0].row_stride;
    StripEnds ends;
#pragma GCC unroll 5
    for (int index = 0; index < kWidths; ++index) {
      const int width = kWidest >> index;
      const int least = overlaps && width >= kRows && cols >= width ? width / 2 + 1 : width;
      ends[index] = fits_cache(width, box) ? cols - least + 1 : 0;
    }
    const int64_t most_rows = band_rows(box);
    const Tiles<Finish> tiles(box, factors);
    const Band full = band_of(box, most_rows, false);
    const int64_t last_start = std::max<int64_t>(0, (box.size.rows - kBlockRows) & -most_rows);
    const Band last = band_of(box, box.size.rows - last_start, overlaps);
    Lookahead::Pace pace(ahead);
    for_each_item<Finish::kSources>(box, [&](Cursor at) SHEAF_INLINE_LAMBDA {
      for (int64_t above_last = last_start;; above_last -= most_rows) {
        strips<kWidest>(tiles, at, above_last == 0 ? last : full, in_row_stride, ends, 0, cols, pace);
        if (above_last == 0) break;
        at = tiles.down(at, most_rows, in_row_stride);
      }
    });
  }

  template <int Bytes>
  static HWY_NOINLINE void by_listed_tiles(const Box& box, const Factors& factors, Lookahead& ahead) {
    const Tiles<Finish> tiles(box, factors, SameRowStrides());
    const uint32_t* const begin = box.listing->begin();
    const uint32_t* const end = box.listing->end();
    const int64_t tile_bytes = box.listing->tile_bytes();
    Lookahead::Pace pace(ahead);
    for_each_item<Finish::kSources>(box, [&](const Cursor& item) SHEAF_INLINE_LAMBDA {
      const uint32_t* tile = begin;
      do {
        const std::byte* second = kAdds ? opaque(item.second + tile[1]) : nullptr;
        tiles.template block<Bytes / kUnit, Listing::tile_rows(kUnit)>(
            {opaque(item.in + tile[0]), second, opaque(item.out + tile[1])});
        pace.worked(tile_bytes);
      } while ((tile += 2) != end);
    });
  }

  // The last vector overlaps the one before, and is computed first, since the second source may be the output.
  static HWY_NOINLINE void by_listed_elements(const Box& box, const Factors& factors, Lookahead& ahead) {
    const Listing& listing = *box.listing;
    if (HWY_UNLIKELY(box.size.rows * box.size.cols > Listing::kMostOffsets)) {
      return by_periods(box, factors, ahead, by_listed_elements);
    }
    const Finish finish(factors);
    const UnitTag<kUnit, kVectorCols> d;
    const uint32_t* const offsets = listing.begin();
    const int64_t last = box.size.rows * box.size.cols - kVectorCols;
    Lookahead::Pace pace(ahead);
    for_each_item<Finish::kSources>(box, [&](const Cursor& at) SHEAF_INLINE_LAMBDA {
      const auto vector = [&](int64_t first) SHEAF_INLINE_LAMBDA {
        // Two offsets at a time, since the loads are what takes the time.
        uint64_t pairs[(kVectorCols + 1) / 2];
#pragma GCC unroll 8
        for (int pair = 0; 2 * pair < kVectorCols; ++pair) {
          uint64_t both = offsets[first];
          if constexpr (kVectorCols > 1) std::memcpy(&both, offsets + first + 2 * pair, sizeof both);
          pairs[pair] = opaque(both);
        }
        const auto address = [&](int element) SHEAF_INLINE_LAMBDA {
          const bool high = (element % 2 == 1) == (std::endian::native == std::endian::little);
          return at.in + static_cast<uint32_t>(pairs[element / 2] >> (high && kVectorCols > 1 ? 32 : 0));
        };
        return finish.apply(d, gather<kUnit>(d, address, 0), kAdds ? at.second + first * kUnit : nullptr);
      };
      const auto held = vector(last);
      for (int64_t first = 0; first < last; first += kVectorCols) {
        store(d, vector(first), at.out + first * kUnit);
        pace.worked(kVectorCols * kUnit);
      }
      store(d, held, at.out + last * kUnit);
    });
  }

  static HWY_NOINLINE void across_items(const Box& box, const Factors& factors, Lookahead& ahead) {
    const Tiles<Finish> tiles(box, factors);
    const int64_t in_step = box.in[0].item_stride, second_step = box.in[1].item_stride, out_step = box.out.item_stride;
    const int64_t group = crowds_cache(in_step, 512) || crowds_cache(out_step, 512) ? 4 : 32;
    Lookahead::Pace pace(ahead);
    for (int64_t item = 0; item < box.size.items; item += group) {
      const int64_t count = std::min(group, box.size.items - item);
      const auto start = [&](const View& view) HWY_ATTR { return view.base + view.offset + item * view.item_stride; };
      Cursor line{start(box.in[0]), kAdds ? start(box.in[1]) : nullptr, start(box.out)};
      for (int64_t row = 0; row < box.size.rows; ++row, line = tiles.down(line, 1, box.in[0].row_stride)) {
        for (int64_t col = 0; col < box.size.cols; ++col) {
          Cursor at = tiles.right(line, col);
#pragma GCC unroll 2
          for (int64_t left = count; left != 0; --left) {
            if constexpr (Finish::kComputes) {
              tiles.template row<1>(at);
            } else {
              std::memcpy(at.out, at.in, kUnit);
            }
            at = {opaque(at.in + in_step), kAdds ? at.second + second_step : nullptr, at.out + out_step};
          }
          pace.worked(count * kUnit);
        }
      }
    }
  }

  // Takes a box of a few long rows or columns whose other side is dense. Its last vector overlaps the one before.
  template <int Ways>
  static HWY_NOINLINE bool interleaved(const Box& box, const Factors& factors, Lookahead& ahead) {
    constexpr int64_t kLanes = HWY_MAX_BYTES / kUnit;
    if (box.in[0].row_stride != kUnit) return false;
    const bool joins = box.size.cols == Ways && box.out.row_stride == Ways * kUnit && box.size.rows >= kLanes;
    const bool splits = box.size.rows == Ways && box.in[0].col_stride == Ways * kUnit && box.size.cols >= kLanes;
    if (!joins && !splits) {
      if constexpr (Ways < kMostWays) return interleaved<Ways + 1>(box, factors, ahead);
      return false;
    }
    const int64_t last = (joins ? box.size.rows : box.size.cols) - kLanes;
    const Tiles<Finish> tiles(box, factors);
    Lookahead::Pace pace(ahead);
    for_each_item<1>(box, [&](const Cursor& at) SHEAF_INLINE_LAMBDA {
      for (int64_t next = 0; next < last + kLanes; next += kLanes) {
        const int64_t offset = std::min(next, last) * kUnit;
        if (joins) {
          tiles.template join<Ways>({at.in + offset, nullptr, at.out + Ways * offset});
        } else {
          tiles.template split<Ways>({at.in + Ways * offset, nullptr, at.out + offset});
        }
        pace.worked(Ways * kLanes * kUnit);
      }
    });
    return true;
  }
};

template <class Finish>
class SingleTransposition {
 public:
  static void run(const Single& matrix, const MatrixOperands& operands, std::byte* out, int64_t out_row_stride) {
    const View in{nullptr, 0, kUnit, matrix.in_col_stride}, second{nullptr, 0, matrix.second_row_stride, kUnit};
    const Tiles<Finish> tiles({{}, {out, 0, out_row_stride, kUnit}, {in, second}},
                              {{{operands.alpha[0], matrix.conjugate[0]}, {operands.alpha[1], matrix.conjugate[1]}}});
    const Cursor corner{static_cast<const std::byte*>(operands.in[0]), static_cast<const std::byte*>(operands.in[1]),
                        out};
    if constexpr (HWY_MAX_BYTES > kBlockBytes) {
      constexpr int kHeight = kUnit == 16 ? 2 : 4;
      if (kUnit == 16 || (matrix.cols >= 2 * kRows && matrix.rows >= kHeight))
        return cover<2 * kRows, kHeight>(tiles, corner, matrix);
    }
    cover<kRows, kRows>(tiles, corner, matrix);
  }

 private:
  static constexpr int kUnit = Finish::kUnit;
  static constexpr int kRows = Tiles<Finish>::kRows;

  // Tiles at the edges overlap their neighbours.
  template <int Cols, int Rows>
  static HWY_INLINE void cover(const Tiles<Finish>& tiles, Cursor strip, const Single& matrix) {
    const int64_t rows_below = matrix.rows - Rows;
    for (int64_t cols_left = matrix.cols - Cols;; cols_left -= Cols) {
      Cursor at = strip;
      for (int64_t rows_left = rows_below;; rows_left -= Rows) {
        tiles.template block<Cols, Rows>(at);
        if (rows_left <= 0) break;
        at = tiles.down(at, std::min<int64_t>(Rows, rows_left));
      }
      if (cols_left <= 0) break;
      strip = tiles.right(strip, std::min<int64_t>(Cols, cols_left));
    }
  }
};

}  // namespace

constexpr KernelsByType<SingleKernel> kSingleKernels = narrow_kernels<SingleTransposition, 4, true>();
constexpr MovingKernels kTransposingKernels = moving_kernels<Transposition, 2>();

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const MovingKernels& transposing_kernels(int isa) { return *SHEAF_FOR_ISA(isa, kTransposingKernels); }

const KernelsByType<SingleKernel>& single_kernels(int isa) {
  const int narrow = HWY_NAMESPACE::narrow_isa(isa);
  return *SHEAF_FOR_ISA(narrow, kSingleKernels);
}

}  // namespace sheaf::impl::cpu
#endif
