// The factorization and the substitutions of cholesky.lanes, for the groups of one round.

#if defined(SHEAF_CHOLESKY_ROUND_STEPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_ROUND_STEPS_INL
#undef SHEAF_CHOLESKY_ROUND_STEPS_INL
#else
#define SHEAF_CHOLESKY_ROUND_STEPS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/cholesky/lanes/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// The arithmetic of a round, on values in scratch memory or, InPlace, where batch-interleaved storage has them. There
// all strides are the caller's, and the direction of a substitution is only one more sign of theirs.
template <class T, bool Complex, bool InPlace>
class RoundSteps {
 public:
  // The widest diagonal block, and the register tile.
  static constexpr int kWidest = kHasFusedMultiplyAdd ? 4 : 2;
  static constexpr int kTileCols = Complex && !kHas32Registers ? 2 : kWidest;
  static constexpr int kTileRows = kHas32Registers        ? (Complex ? 2 : 4)
                                   : kHasFusedMultiplyAdd ? (Complex ? 2 : 3)
                                                          : (Complex ? 1 : 3);

 protected:
  using D = hn::ScalableTag<T>;
  using F = std::conditional_t<Complex && InPlace, Deinterleaving<D>, Lanewise<D, Complex>>;
  template <int Packed>
  using Stride = std::conditional_t<InPlace, int64_t, Fixed<Packed>>;
  using Values = View<T, int64_t, Stride<F::kSize>>;
  static constexpr int kLanes = F::kLanes;
  static constexpr int kSize = F::kSize;

  RoundSteps(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t group_stride)
      : schedule_(schedule),
        problem_(schedule.problem),
        order_(problem_.order),
        group_stride_(group_stride),
        operands_(operands) {}

  // Calls round(first, count) for the matrices [first, end).
  template <class Round>
  HWY_INLINE void for_each_round(int64_t first, int64_t end, const Round& round) {
    for (const int64_t step = schedule_.groups_per_round * kLanes; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      // What follows `end` is most often this thread's next part.
      schedule_.upcoming.aim(prefetcher_, operands_, first + count);
      groups_ = ceil_div(count, kLanes);
      round(first, count);
    }
  }

  // Factors block column by block column, each from those to its left. Returns whether any matrix failed.
  HWY_INLINE bool factor(int32_t* info, int64_t count) const {
    const int64_t first = first_block(order_, kTileCols);
    with_fixed<kWidest>(first, [&](auto cols) HWY_ATTR SHEAF_ALWAYS_INLINE { factor_block<cols>(Fixed<0>()); });
    for (int64_t col = first; col < order_; col += kTileCols) {
      update_diagonal_blocks(col);
      factor_block<kTileCols>(col);
    }
    return write_info(info, count);
  }

  // Solves the rows of `x` with the leading `order` rows and columns of L. A step of 1 is the forward substitution; -1
  // the backward one, which is the same on the mirrored transpose of L.
  template <bool Conjugate, class Step>
  HWY_INLINE void substitute(const Values& x, int64_t rhs_count, int64_t order, Step step) {
    const bool wide = kTileCols < kWidest && rhs_count == 1;
    const int64_t first = first_block(order, wide ? kWidest : kTileCols);
    last_ = order - 1;
    with_fixed<kWidest>(first, [&](auto cols) HWY_ATTR SHEAF_ALWAYS_INLINE {
      solve_block<1, cols, Conjugate>(x, x, 0, rhs_count, Fixed<0>(), step);
    });
    if (wide) {
      for (int64_t col = first; col < order; col += kWidest) solve_block<1, kWidest, Conjugate>(x, x, 0, 1, col, step);
    } else {
      for (int64_t col = first; col < order; col += kTileCols) {
        solve_block<kTileRows, kTileCols, Conjugate>(x, x, 0, rhs_count, col, step);
      }
    }
    lacks_inverses_ = false;
  }

  // Calls body(offset) for each group.
  template <class Body>
  HWY_INLINE void for_each_group(const Body& body) const {
    const int64_t stride = InPlace ? kSize : group_stride_;
    int64_t at = 0;
    int64_t left = groups_;
    do {
      body(at);
      at = opaque(at + stride);
    } while (--left > 0);
  }

  // From a vector of the first group to one matrix's lane of it.
  int64_t lane_offset(int64_t item) const { return item / kLanes * group_stride_ + F::lane_of(item % kLanes); }

  T* shifts() const { return inverses_.at(0, order_); }

  const LanesSchedule& schedule_;
  const CholeskyProblem& problem_;
  const int64_t order_, group_stride_;
  const CholeskyOperands& operands_;
  Values a_{}, l_{};  // the matrix and its factor, which differ only in place, if the matrix is kept
  View<T, Fixed<0>, Stride<kLanes>> inverses_{};
  bool lacks_inverses_ = false;   // if so, the forward substitution computes them while its products run
  int64_t imaginary_offset_ = 0;  // of the inverses of a complex diagonal: see Tile::solve
  int64_t groups_ = 0;            // in the current round
  mutable Prefetcher prefetcher_;

 private:
  // The first block of columns has nothing to its left. It is as wide as leaves whole blocks of `cols` after it.
  static int64_t first_block(int64_t order, int cols) { return std::min(order, kWidest - (-order & (cols - 1))); }

  HWY_INLINE const Values& matrix() const { return InPlace ? a_ : l_; }

  template <int Cols, class Col>
  HWY_INLINE void factor_block(Col col) const {
    constexpr bool kFirst = std::is_same_v<Col, Fixed<0>>;
    factor_diagonal_blocks<Cols>(kFirst ? matrix() : l_, col);
    if (col + Cols == order_) return;
    solve_block<kFirst ? 1 : kTileRows, Cols, Complex>(matrix(), l_, col + Cols, order_, col, Stride<1>{Fixed<1>()});
  }

  // Updating and factoring a diagonal block are separate loops. The second is then short enough for the processor to
  // overlap the square roots of several groups.
  HWY_NOINLINE void update_diagonal_blocks(int64_t col) const {
    const auto a = matrix().from(col, col);
    const auto l = l_.from(col, col);
    const T* const shift = problem_.shift ? shifts() : nullptr;
    for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      prefetcher_.report(1);
      DiagonalBlock<F, kTileCols> block;
      block.load(a.shifted(at));
      if (shift != nullptr) block.add_to_diagonal(F::load_inverse(shift + at));
      block.subtract(l.shifted(at), col);
      block.store(l.shifted(at));
    });
  }

  template <int Cols>
  HWY_NOINLINE void factor_diagonal_blocks(const Values& given, int64_t col) const {
    const auto l = l_.from(col, col);
    const auto a = InPlace ? given.from(col, col) : l;
    const auto inverses = inverses_.from(0, col);
    // The later blocks are shifted when they are updated.
    const T* const shift = problem_.shift && col == 0 ? shifts() : nullptr;
    for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      prefetcher_.report(1);
      DiagonalBlock<F, Cols> block;
      block.load(a.shifted(at));
      if (shift != nullptr) block.add_to_diagonal(F::load_inverse(shift + at));
      block.factor();
      block.store(l.shifted(at));
      block.store_inverses(inverses.shifted(at));
    });
  }

  // L from that diagonal element on, or for a backward step its transpose with both axes reversed.
  template <class Step>
  HWY_INLINE auto triangle_at(int64_t index, Step step) const {
    T* origin = l_.at(index, index);
    if constexpr (std::is_same_v<Step, int64_t>) {
      return step > 0 ? View{origin, l_.row, l_.col} : View{origin, -l_.col, -l_.row};
    } else if constexpr (Step() > 0) {
      return View{origin, l_.row, l_.col};
    } else {
      return View{origin, times(step, l_.col), -l_.row};
    }
  }

  // Solves the columns [col, col + Cols) of the rows [row, end) of `given` into `solved`, in every group.
  template <int MostRows, int Cols, bool Conjugate, class Col, class Step>
  HWY_NOINLINE void solve_block(const Values& given, const Values& solved, int64_t row, int64_t end, Col col,
                                Step step) const {
    const int64_t index = step > 0 ? col : last_ - col;
    const auto l = triangle_at(index, step);
    const View inverses{inverses_.at(0, index), Fixed<0>(), times(step, inverses_.col)};
    View x{solved.at(row, index), solved.row, times(step, solved.col)};
    View b{given.at(row, index), given.row, times(step, given.col)};
    int64_t row_count = end - row;
    for (bool inverts = step > 0 && lacks_inverses_; row_count > 0; inverts = false) {
      const int64_t taken = next_tile_rows<MostRows>(row_count);
      with_fixed<MostRows>(taken, [&](auto tile_rows) HWY_ATTR SHEAF_ALWAYS_INLINE {
        for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
          if (std::is_same_v<Col, int64_t> || inverts) prefetcher_.report(1);
          if (inverts) invert_diagonal<Cols>(l.shifted(at), inverses.shifted(at));
          Tile<F, tile_rows, Cols, Conjugate> tile;
          tile.load((InPlace ? b : x).shifted(at));
          tile.subtract(x.shifted(at), l.shifted(at), col);
          tile.solve(x.shifted(at), l.shifted(at), inverses.shifted(at), imaginary_offset_);
        });
      });
      x = x.from(taken, 0);
      b = b.from(taken, 0);
      row_count -= taken;
    }
  }

  template <int Order, class L, class Inverses>
  static HWY_INLINE void invert_diagonal(L l, Inverses inverses) {
    SHEAF_UNROLLED for (int j = 0; j < Order; ++j) {
      hn::Store(hn::Div(hn::Set(D(), 1), F::load_real(l.at(j, j))), D(), inverses.at(0, j));
    }
  }

  HWY_INLINE bool all_good(int64_t first_group, int64_t groups) const {
    auto good = hn::FirstN(D(), kLanes);
    for (int64_t group = first_group; group < first_group + groups; ++group) {
      const auto inverses = inverses_.shifted(group * group_stride_);
      const auto last = F::load_inverse(inverses.at(0, order_ - 1));
      auto least = last;
      for (int64_t j = 0; j < order_ - 1; ++j) least = hn::Min(least, F::load_inverse(inverses.at(0, j)));
      good = hn::And(good, pivots_are_good(D(), least, last));
    }
    return hn::AllTrue(D(), good);
  }

  HWY_INLINE bool write_info(int32_t* info, int64_t count) const {
    std::fill_n(info, count, 0);
    if (HWY_LIKELY(all_good(0, groups_))) return false;
    for (int64_t group = 0; group < groups_; ++group) {
      if (all_good(group, 1)) continue;
      for (int64_t item = group * kLanes; item < std::min(count, (group + 1) * kLanes); ++item) {
        const T* pivots = inverses_.origin + lane_offset(item);
        info[item] = first_bad_pivot(pivots, inverses_.col, order_);
      }
    }
    return true;
  }

  int64_t last_ = 0;  // the row at which a backward substitution starts
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
