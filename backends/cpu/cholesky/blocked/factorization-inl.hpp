// Factors one matrix, with neighbouring rows in the lanes of a vector. It is left-looking: each block of columns is
// updated from all those to its left, and then factored.

#if defined(SHEAF_CHOLESKY_FACTORIZATION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_FACTORIZATION_INL
#undef SHEAF_CHOLESKY_FACTORIZATION_INL
#else
#define SHEAF_CHOLESKY_FACTORIZATION_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/cholesky/blocked/kernel.hpp"
#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/cholesky/core/transposes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// The register tile of a Broadcasting field.
template <class F>
inline constexpr int kBroadcastCols = F::kComplex && !kHas32Registers ? 2 : 4;
template <class F>
inline constexpr int kBroadcastRows = kHas32Registers && !F::kComplex ? 4
                                      : kHasFusedMultiplyAdd          ? 3
                                                                      : 2;

// Scratch memory holds panels: one vector of rows each, column after column. The top panel is the one that may be
// short, so the last block of columns ends with the last panel and no diagonal block straddles two. The next
// columns are copied in and the previous ones out while the pivots' square roots are under way.
template <class F>
class PanelFactorization {
  using T = typename F::T;
  using S = Scalar<T, F::kComplex>;
  static constexpr int kParts = F::kParts;
  static constexpr int kSize = F::kSize;
  static constexpr int kHeight = F::kItems;
  static constexpr int kCols = std::min(kBroadcastCols<F>, kHeight);
  static constexpr int kRows = kBroadcastRows<F>;

 public:
  PanelFactorization(int64_t order, View<T> a, View<T> l, T shift, T* scratch, Prefetcher& prefetcher)
      : order_(order),
        padding_(-order & (kHeight - 1)),
        panel_count_((order + padding_) / kHeight),
        a_(a),
        l_(l),
        shift_(shift),
        panels_{scratch, BlockedKernel::panel_pitch(order) * kSize, {}},
        prefetcher_(prefetcher) {}

  HWY_INLINE int32_t run() const {
    const int64_t singles = order_ % kCols;
    const int32_t info = factor_columns<1>(0, singles);
    return info != 0 ? info : factor_columns<kCols>(singles, order_);
  }

 private:
  int64_t panel_of(int64_t row) const { return static_cast<uint64_t>(row + padding_) / kHeight; }
  int64_t lane_of(int64_t row) const { return static_cast<uint64_t>(row + padding_) % kHeight; }
  int64_t first_row(int64_t panel) const { return panel * kHeight - padding_; }

  // The rows of one panel from `row` on, as single numbers.
  HWY_INLINE auto numbers(int64_t row, int64_t col) const {
    return View{panels_.at(panel_of(row), col) + lane_of(row) * kParts, Fixed<kParts>(), Fixed<kSize>()};
  }

  template <int Cols>
  HWY_NOINLINE int32_t factor_columns(int64_t first, int64_t last) const {
    if (first < last) pack<Cols>(first);
    for (int64_t col = first; col < last; col += Cols) {
      prefetcher_.report(1);
      const int64_t top = panel_of(col);
      const int64_t rows = panel_count_ - top;
      const int64_t first_rows = next_tile_rows<kRows>(rows);
      const auto diagonal = numbers(col, col);
      with_fixed<kRows>(first_rows,
                        [&](auto count) HWY_ATTR SHEAF_ALWAYS_INLINE { update<count, Cols>(top, col, diagonal); });

      DiagonalBlock<S, Cols> diagonal_block;
      diagonal_block.load(diagonal);
      SHEAF_UNROLLED for (int j = 0; j < Cols; ++j) {
        diagonal_block.factor_column(j);
        if (j == (Cols - 1) / 2 && col + Cols < last) pack<Cols>(col + Cols);
        if (j == Cols / 2 && col > first) unpack<Cols>(col - Cols);
      }
      T factored[Cols * Cols * kParts], inverses[Cols];
      const View block{factored, Fixed<kParts>(), Fixed<Cols * kParts>()};
      const View inverse{inverses, Fixed<0>(), Fixed<1>()};
      diagonal_block.store(block);
      diagonal_block.store_inverses(inverse);
      diagonal_block.store(l_.from(col, col));
      const int32_t info = diagonal_block.info();
      if (info != 0) return static_cast<int32_t>(col) + info;

      if (col + Cols == order_) return 0;

      for (int64_t panel = panel_of(col + Cols); panel < top + first_rows; ++panel) {
        solve_tile<F, 1, Cols, true>(panels_.from(panel, col), block, inverse);
      }
      for (int64_t panel = top + first_rows; panel < panel_count_;) {
        prefetcher_.report(1);
        const int64_t taken = next_tile_rows<kRows>(panel_count_ - panel);
        with_fixed<kRows>(taken, [&](auto count) HWY_ATTR SHEAF_ALWAYS_INLINE {
          const auto x = panels_.from(panel, col);
          Tile<F, count, Cols, true> tile;
          tile.load(x);
          tile.subtract(x, diagonal, col);
          tile.solve(x, block, inverse);
        });
        panel += taken;
      }
    }
    if (first < last) unpack<Cols>(last - Cols);
    return 0;
  }

  template <int Rows, int Cols, class L>
  HWY_INLINE void update(int64_t panel, int64_t col, L diagonal) const {
    const auto x = panels_.from(panel, col);
    Tile<F, Rows, Cols, true> tile;
    tile.load(x);
    tile.subtract(x, diagonal, col);
    tile.store_unsolved(x);
  }

  // Lanes above the diagonal become zero: what the other triangle holds could be slow to compute with.
  template <int Cols>
  HWY_NOINLINE void pack(int64_t col) const {
    const int64_t top = panel_of(col);
    const bool whole_top = first_row(top) >= 0 && moves_vectors<Cols>(a_);
    move_panels<Direction::pack, Cols>(a_, whole_top ? top : top + 1, col);
    SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
      T* vector = panels_.at(top, col + c);
      const typename F::D d;
      const auto above = hn::FirstN(d, (lane_of(col) + c) * kParts);
      F::store(whole_top ? hn::IfThenZeroElse(above, F::load(vector)) : hn::Zero(d), vector);
      if (!whole_top) move_numbers<Direction::pack, 1>(a_, col + c, first_row(top + 1), col + c);
      if (shift_ != 0) *numbers(col + c, col + c).origin += shift_;
    }
  }

  // All but the diagonal block.
  template <int Cols>
  HWY_NOINLINE void unpack(int64_t col) const {
    const int64_t next = panel_of(col) + 1;
    move_numbers<Direction::unpack, Cols>(l_, col + Cols, first_row(next), col);
    move_panels<Direction::unpack, Cols>(l_, next, col);
  }

  template <int Cols>
  static bool moves_vectors(View<T> matrix) {
    return matrix.row == kParts || (matrix.col == kParts && Cols % Piece<F>::kBlockElements == 0);
  }

  template <Direction Way, int Cols>
  HWY_INLINE void move_panels(const View<T> matrix, int64_t first_panel, int64_t col) const {
    const auto panels = panels_;
    const int64_t end = panel_count_;
    int64_t row = first_row(first_panel);
    if (matrix.row == kParts) {
      for (int64_t panel = first_panel; panel < end; ++panel, row += kHeight) {
        SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
          T* numbers = matrix.origin + row * kParts + (col + c) * matrix.col;
          T* vector = panels.at(panel, col + c);
          F::store(F::load(Way == Direction::pack ? numbers : vector), Way == Direction::pack ? vector : numbers);
        }
      }
    } else if (moves_vectors<Cols>(matrix)) {
      constexpr int kElements = std::min(Cols, Piece<F>::kMostElements);
      for (int64_t panel = first_panel; panel < end; ++panel, row += kHeight) {
        SHEAF_UNROLLED for (int c = 0; c + kElements <= Cols; c += kElements) {
          const auto address = [&](int lane) { return matrix.origin + (row + lane) * matrix.row + (col + c) * kParts; };
          Piece<F>::template move<Way, kElements>(address, panels.at(panel, col + c), kSize, Piece<F>::sign_for(false));
        }
      }
    } else {
      for (; row < order_; row += kHeight) move_numbers<Way, Cols>(matrix, row, row + kHeight, col);
    }
  }

  // The rows [first, last) lie in one panel.
  template <Direction Way, int Cols>
  HWY_INLINE void move_numbers(const View<T> matrix, int64_t first, int64_t last, int64_t col) const {
    const auto packed = numbers(first, col);
    for (int64_t i = 0; i < last - first; ++i) {
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
        T* number = matrix.at(first + i, col + c);
        std::memcpy(Way == Direction::pack ? packed.at(i, c) : number,
                    Way == Direction::pack ? number : packed.at(i, c), kParts * sizeof(T));
      }
    }
  }

  const int64_t order_, padding_, panel_count_;
  const View<T> a_, l_;
  const T shift_;  // is added to the diagonal
  const View<T, int64_t, Fixed<kSize>> panels_;
  Prefetcher& prefetcher_;
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
