// The kernels of cholesky.lanes. RoundSteps has the arithmetic, which PackedRounds applies to copies in scratch memory
// and InPlaceRounds to the caller's batch-interleaved storage.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cholesky/lanes/kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/cholesky/core/packing-inl.hpp"
#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/cholesky/lanes/kernel.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

// Where the matrices of a round are. Lanes past the end of the batch repeat its last matrix: they compute and store the
// same as its own lane.
template <class F>
class RoundOperand {
  using T = typename F::T;

 public:
  RoundOperand(void* data, const BatchStrides& strides, T* scratch, int64_t scratch_stride, int64_t scratch_row,
               int64_t scratch_col)
      : batch_{data, strides},
        groups_{.matrices = listed_,
                .offset = 0,
                .count = 0,
                .adjacent = 0,
                .scratch = scratch,
                .scratch_stride = scratch_stride,
                .row = {strides.row * F::kParts, scratch_row},
                .col = {strides.col * F::kParts, scratch_col}} {}

  HWY_INLINE const GroupsOf<F>& locate(int64_t first, int64_t count, int64_t col) {
    const BatchStrides& strides = batch_.strides;
    // Evenly spaced matrices are listed once, and later rounds add an offset.
    if (strides.by_pointer || count != listed_count_) list(first, count);
    groups_.offset = ((first - listed_first_) * strides.batch + col * strides.col) * F::kParts;
    return groups_;
  }

 private:
  HWY_NOINLINE void list(int64_t first, int64_t count) {
    const auto batch = batch_;
    groups_.count = ceil_div(count, F::kItems);
    groups_.adjacent = batch.strides.batch == 1 ? count / F::kItems : 0;
    for (int64_t item = 0; item < count; ++item) listed_[item] = batch.item(first + item);
    std::fill(listed_ + count, listed_ + groups_.count * F::kItems, listed_[count - 1]);
    listed_first_ = first;
    listed_count_ = count;
  }

  const Batch<T, F::kParts> batch_;
  GroupsOf<F> groups_;
  int64_t listed_first_ = 0, listed_count_ = 0;
  T* listed_[LanesSchedule::kMostMatricesPerRound];
};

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
    const int64_t first = first_block(kTileCols);
    with_fixed<kWidest>(first, [&](auto cols) HWY_ATTR SHEAF_ALWAYS_INLINE { factor_block<cols>(Fixed<0>()); });
    for (int64_t col = first; col < order_; col += kTileCols) {
      update_diagonal_blocks(col);
      factor_block<kTileCols>(col);
    }
    return write_info(info, count);
  }

  // A step of 1 is the forward substitution; -1 the backward one, which is the same on the mirrored transpose of L.
  template <bool Conjugate, class Step>
  HWY_INLINE void substitute(int64_t rhs_count, Step step) {
    const bool wide = kTileCols < kWidest && rhs_count == 1;
    const int64_t first = first_block(wide ? kWidest : kTileCols);
    with_fixed<kWidest>(first, [&](auto cols) HWY_ATTR SHEAF_ALWAYS_INLINE {
      solve_block<1, cols, Conjugate>(x_, x_, 0, rhs_count, Fixed<0>(), step);
    });
    if (wide) {
      for (int64_t col = first; col < order_; col += kWidest)
        solve_block<1, kWidest, Conjugate>(x_, x_, 0, 1, col, step);
    } else {
      for (int64_t col = first; col < order_; col += kTileCols) {
        solve_block<kTileRows, kTileCols, Conjugate>(x_, x_, 0, rhs_count, col, step);
      }
    }
    lacks_inverses_ = false;
  }

  static HWY_INLINE bool any_failed(const int32_t* info, int64_t count) {
    if (info == nullptr) return false;
    int32_t any = 0;
    for (int64_t item = 0; item < count; ++item) any |= info[item];
    return any != 0;
  }

  const LanesSchedule& schedule_;
  const CholeskyProblem& problem_;
  const int64_t order_, group_stride_;
  const CholeskyOperands& operands_;
  Values a_{}, l_{};  // the matrix and its factor, which differ only in place, if the matrix is kept
  Values x_{};        // a row for each right-hand side
  View<T, Fixed<0>, Stride<kLanes>> inverses_{};
  bool lacks_inverses_ = false;  // if so, the forward substitution computes them while its products run
  int64_t groups_ = 0;           // in the current round

 private:
  // The first block of columns has nothing to its left. It is as wide as leaves whole blocks of `cols` after it.
  int64_t first_block(int cols) const { return std::min(order_, kWidest - (-order_ & (cols - 1))); }

  HWY_INLINE const Values& matrix() const { return InPlace ? a_ : l_; }

  template <int Cols, class Col>
  HWY_INLINE void factor_block(Col col) const {
    constexpr bool kFirst = std::is_same_v<Col, Fixed<0>>;
    factor_diagonal_blocks<Cols>(kFirst ? matrix() : l_, col);
    if (col + Cols == order_) return;
    solve_block<kFirst ? 1 : kTileRows, Cols, Complex>(matrix(), l_, col + Cols, order_, col, Stride<1>{Fixed<1>()});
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

  // Updating and factoring a diagonal block are separate loops. The second is then short enough for the processor to
  // overlap the square roots of several groups.
  HWY_NOINLINE void update_diagonal_blocks(int64_t col) const {
    const auto a = matrix().from(col, col);
    const auto l = l_.from(col, col);
    for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      prefetcher_.report(1);
      DiagonalBlock<F, kTileCols> block;
      block.load(a.shifted(at));
      block.subtract(l.shifted(at), col);
      block.store(l.shifted(at));
    });
  }

  template <int Cols>
  HWY_NOINLINE void factor_diagonal_blocks(const Values& given, int64_t col) const {
    const auto l = l_.from(col, col);
    const auto a = InPlace ? given.from(col, col) : l;
    const auto inverses = inverses_.from(0, col);
    for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      prefetcher_.report(1);
      DiagonalBlock<F, Cols> block;
      block.load(a.shifted(at));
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
    const int64_t index = step > 0 ? col : order_ - 1 - col;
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
          tile.solve(x.shifted(at), l.shifted(at), inverses.shifted(at));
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
        const T* pivots = inverses_.origin + group * group_stride_ + F::lane_of(item % kLanes);
        info[item] = first_bad_pivot(pivots, inverses_.col, order_);
      }
    }
    return true;
  }

  mutable Prefetcher prefetcher_;
};

// One thread's rounds, in scratch memory.
template <class T, bool Complex>
class PackedRounds : public RoundSteps<T, Complex, false> {
  using Base = RoundSteps<T, Complex, false>;
  using Base::kLanes, Base::kSize, Base::schedule_, Base::problem_, Base::order_, Base::l_, Base::x_;
  using typename Base::F;

 public:
  static HWY_NOINLINE void run(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t first,
                               int64_t last, std::byte* scratch) {
    PackedRounds rounds(schedule, operands, reinterpret_cast<T*>(scratch));
    rounds.for_each_round(first, last, [&](int64_t item, int64_t count) HWY_ATTR SHEAF_ALWAYS_INLINE {
      rounds.run_round(item, count, operands.info == nullptr ? nullptr : operands.info + item, item > first);
    });
  }

 private:
  PackedRounds(const LanesSchedule& schedule, const CholeskyOperands& operands, T* scratch)
      : Base(schedule, operands, schedule.group_values() * kSize),
        matrices_(operands.a, problem_.a, scratch, this->group_stride_, schedule.pitch() * kSize, kSize),
        sides_(operands.b, problem_.b, scratch + schedule.rhs_offset() * kSize, this->group_stride_, kSize,
               order_ * kSize) {
    l_ = {scratch, schedule.pitch() * kSize, {}};
    x_ = {scratch + schedule.rhs_offset() * kSize, order_ * kSize, {}};
    this->inverses_.origin = scratch + schedule.inverses_offset() * kSize;
  }

  void run_round(int64_t first, int64_t count, int32_t* info, bool follows_another) {
    bool failed = !problem_.factors() && Base::any_failed(info, count);
    if (!(follows_another && problem_.shares_matrix() && !problem_.factors())) {
      const GroupsOf<F>& a = matrices_.locate(first, count, 0);
      a.pack_triangles(order_);
      if (problem_.factors()) failed = this->factor(info, count);
      if (problem_.stores_factor()) a.unpack_triangles(order_);
      this->lacks_inverses_ = !problem_.factors();
    }

    // The substitutions solve conj(A)·X = B.
    const bool conjugate = Complex && !problem_.conjugate;
    for (int64_t col = 0; col < problem_.rhs_count; col += schedule_.rhs_per_pass) {
      const int64_t cols = std::min(schedule_.rhs_per_pass, problem_.rhs_count - col);
      const GroupsOf<F>& b = sides_.locate(first, count, col);
      b.pack_rectangles(order_, cols, conjugate);
      this->template substitute<Complex>(cols, Fixed<1>());
      this->template substitute<false>(cols, Fixed<-1>());
      if (failed) restore_failed(b, info, count, cols, conjugate);
      b.unpack_rectangles(order_, cols, conjugate);
    }
  }

  // Puts B back into the lanes of failed matrices, so that unpacking changes nothing there.
  HWY_NOINLINE void restore_failed(const GroupsOf<F>& groups, const int32_t* info, int64_t count, int64_t cols,
                                   bool conjugate) const {
    for (int64_t item = 0; item < this->groups_ * kLanes; ++item) {
      if (info[std::min(item, count - 1)] == 0) continue;
      const View b{groups.matrices[item] + groups.offset, groups.row.matrix, groups.col.matrix};
      const auto x = x_.shifted(item / kLanes * this->group_stride_ + item % kLanes);
      for (int64_t j = 0; j < cols; ++j) {
        for (int64_t i = 0; i < order_; ++i) {
          x.at(j, i)[0] = b.at(i, j)[0];
          if constexpr (Complex) x.at(j, i)[kLanes] = conjugate ? -b.at(i, j)[1] : b.at(i, j)[1];
        }
      }
    }
  }

  RoundOperand<F> matrices_, sides_;
};

// One thread's rounds of whole groups, in the caller's batch-interleaved memory. Scratch memory is interleaved too.
template <class T, bool Complex>
class InPlaceRounds : RoundSteps<T, Complex, true> {
  using Base = RoundSteps<T, Complex, true>;
  using Base::kSize, Base::schedule_, Base::problem_, Base::order_, Base::a_, Base::l_, Base::x_;
  using typename Base::Values;
  static constexpr int kParts = Base::F::kParts;

 public:
  static HWY_NOINLINE void run(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t first,
                               int64_t last, std::byte* scratch) {
    InPlaceRounds rounds(schedule, operands, reinterpret_cast<T*>(scratch));
    rounds.for_each_round(first, last, [&](int64_t item, int64_t count) HWY_ATTR SHEAF_ALWAYS_INLINE {
      rounds.run_round(operands, item, count);
    });
  }

 private:
  InPlaceRounds(const LanesSchedule& schedule, const CholeskyOperands& operands, T* scratch)
      : Base(schedule, operands, kSize) {
    const int64_t width = schedule.scratch_groups() * kSize;
    l_ = {scratch, schedule.pitch() * width, width};
    this->inverses_ = {scratch + schedule.inverses_offset() * width, {}, width};
    saved_ = {scratch + schedule.rhs_offset() * width, order_ * width, width};
  }

  void run_round(const CholeskyOperands& operands, int64_t first, int64_t count) {
    int32_t* info = operands.info == nullptr ? nullptr : operands.info + first;
    a_ = Batch<T, kParts>{operands.a, problem_.a}.matrix(first);
    if (!schedule_.holds_factor()) l_ = a_;
    const bool failed = problem_.factors() ? this->factor(info, count) : Base::any_failed(info, count);
    this->lacks_inverses_ = !problem_.factors();

    for (int64_t col = 0; col < problem_.rhs_count; col += schedule_.rhs_per_pass) {
      const int64_t cols = std::min(schedule_.rhs_per_pass, problem_.rhs_count - col);
      const View<T> b = Batch<T, kParts>{operands.b, problem_.b}.matrix(first);
      x_ = {b.at(0, col), b.col, b.row};
      if (failed) copy_failed(x_, saved_, info, count, cols);
      for (int64_t step = 1; step >= -1; step -= 2) {
        if (Complex && problem_.conjugate == (step > 0)) {
          this->template substitute<Complex>(cols, step);
        } else {
          this->template substitute<false>(cols, step);
        }
      }
      if (failed) copy_failed(saved_, x_, info, count, cols);
    }
  }

  HWY_NOINLINE void copy_failed(Values from, Values to, const int32_t* info, int64_t count, int64_t cols) const {
    for (int64_t item = 0; item < count; ++item) {
      if (info[item] == 0) continue;
      for (int64_t j = 0; j < cols; ++j) {
        for (int64_t i = 0; i < order_; ++i) {
          std::memcpy(to.at(j, i) + item * kParts, from.at(j, i) + item * kParts, kParts * sizeof(T));
        }
      }
    }
  }

  Values saved_;  // the B of failed matrices, while their lanes compute
};

template <class T, bool Complex>
struct Lanes {
  using Packed = PackedRounds<T, Complex>;

  static constexpr LanesKernel::Run in_place() {
    if constexpr (kHasFusedMultiplyAdd) return InPlaceRounds<T, Complex>::run;
    return nullptr;
  }

  static constexpr LanesKernel kEntry{hn::MaxLanes(hn::ScalableTag<T>()), Packed::kTileRows, Packed::kTileCols,
                                      Packed::run, in_place()};
};

}  // namespace

const LanesKernel& lanes_kernel_for(ElementType type) { return entry_for<Lanes>(type); }

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const LanesKernel& lanes_kernel(int isa, ElementType type) { return SHEAF_FOR_ISA(isa, lanes_kernel_for)(type); }

}  // namespace sheaf::impl::cpu
#endif
