// The substitutions of cholesky.blocked with one factor, which is read where it lies. They work on a strip of
// right-hand sides: one in each lane of a few vectors, packed row by row.

#if defined(SHEAF_CHOLESKY_SUBSTITUTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_SUBSTITUTION_INL
#undef SHEAF_CHOLESKY_SUBSTITUTION_INL
#else
#define SHEAF_CHOLESKY_SUBSTITUTION_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/cholesky/blocked/factorization-inl.hpp"
#include "backends/cpu/cholesky/blocked/narrow_solve-inl.hpp"
#include "backends/cpu/cholesky/core/packing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

template <class F>
class Substitution {
  using T = typename F::T;
  using D = typename F::D;
  static constexpr int kParts = F::kParts;
  static constexpr int kItems = F::kItems;
  static constexpr int kCols = kBroadcastCols<F>;

 public:
  static constexpr int kStripVectors = kBroadcastRows<F>;
  static constexpr int64_t kStripWidth = kStripVectors * kItems;

  // `scratch` has room for twice the order, each rounded up to whole vectors of reals.
  HWY_INLINE Substitution(View<T> l, const CholeskyProblem& problem, T* scratch, Prefetcher& prefetcher)
      : l_(l),
        problem_(problem),
        order_(problem.order),
        inverses_(scratch),
        imaginary_offset_(F::kComplex && problem.diagonal == Diagonal::complex ? round_up(order_, F::kLanes) : 0),
        forward_(problem.task != CholeskyTask::backward),
        backward_(problem.task == CholeskyTask::backward || problem.task == CholeskyTask::solve),
        prefetcher_(prefetcher) {
    invert_diagonal();
  }

  // The strips are solved with conj(L). Conjugating them before and after gives the solution with L.
  static bool conjugates(const CholeskyProblem& problem) { return F::kComplex && !problem.conjugate; }

  // How to pack `count` columns of B into vectors at `x`. The list is filled up to whole vectors.
  static HWY_INLINE GroupsOf<F> groups_of(T** columns, int64_t count, int64_t vectors, const CholeskyProblem& problem,
                                          T* x) {
    int64_t side_by_side = 1;
    while (side_by_side < count && columns[side_by_side] == columns[0] + side_by_side * kParts) ++side_by_side;
    std::fill(columns + count, columns + vectors * kItems, columns[count - 1]);
    return {.matrices = columns,
            .offset = 0,
            .count = vectors,
            .adjacent = side_by_side / kItems,
            .scratch = x,
            .scratch_stride = problem.order * F::kSize,
            .row = {problem.b.row * kParts, F::kSize},
            .col = {}};
  }

  HWY_INLINE void solve_strip(T* x, int64_t vectors) const {
    with_fixed<kStripVectors>(vectors, [&](auto rows) HWY_ATTR SHEAF_ALWAYS_INLINE {
      if (forward_) substitute<rows, 1>(l_, x);
      if (backward_) substitute<rows, -1>({l_.at(order_ - 1, order_ - 1), -l_.col, -l_.row}, x);
    });
  }

  // For too few columns to fill a vector. Solves copies of them in `scratch`, and writes those back.
  HWY_INLINE void solve_along_lines(T* const* columns, int64_t count, int64_t row_stride, T* scratch) const {
    if constexpr (kHasFusedMultiplyAdd) {
      l_.row == kParts ? along_lines<1>(columns, count, row_stride, scratch)
                       : along_lines<-1>(columns, count, row_stride, scratch);
    }
  }

 private:
  HWY_INLINE void invert_diagonal() const {
    const int64_t padded = round_up(order_, F::kLanes);
    const auto one = hn::Set(D(), 1);
    T* const end = inverses_ + padded;
    if (problem_.diagonal == Diagonal::unit) {
      for (T* at = inverses_; at < end; at += F::kLanes) F::store(one, at);
      return;
    }
    F::store(one, end - F::kLanes);
    for (int64_t j = 0; j < order_; ++j) inverses_[j] = *l_.at(j, j);
    if (imaginary_offset_ == 0) {
      for (T* at = inverses_; at < end; at += F::kLanes) F::store(hn::Div(one, F::load(at)), at);
      return;
    }
    F::store(one, end + padded - F::kLanes);
    for (int64_t j = 0; j < order_; ++j) end[j] = l_.at(j, j)[1];
    for (T* at = inverses_; at < end; at += F::kLanes) {
      auto re = F::load(at), im = F::load(at + padded);
      invert_complex(D(), re, im);
      F::store(re, at);
      F::store(im, at + padded);
    }
  }

  // Step -1 is the backward substitution, for which `l` is the mirrored transpose.
  template <int Rows, int Step>
  HWY_NOINLINE void substitute(const View<T> l, T* strip) const {
    const int64_t order = order_;
    const int64_t start = Step > 0 ? 0 : order - 1;
    const View x{strip + start * F::kSize, order * F::kSize, Fixed<Step * F::kSize>()};
    const View inverses{inverses_ + start, Fixed<0>(), Fixed<Step>()};
    const auto solve = [&](auto cols, int64_t col) HWY_ATTR SHEAF_ALWAYS_INLINE {
      solve_tile<F, Rows, cols, (Step > 0)>(x.from(0, col), l.from(col, col), inverses.from(0, col), col,
                                            imaginary_offset_);
    };
    const int64_t singles = order % kCols;
    for (int64_t col = 0; col < singles; ++col) solve(Fixed<1>(), col);
    for (int64_t col = singles; col < order; col += kCols) {
      prefetcher_.report(1);
      solve(Fixed<kCols>(), col);
    }
  }

  template <int Step>
  HWY_INLINE void along_lines(T* const* columns, int64_t count, int64_t stride, T* scratch) const {
    const int64_t pitch = round_up(order_, kItems) * kParts;
    // Vectors are counted from the far end of the lines, which is thus the end to align.
    T* x = scratch + (Step > 0 ? pitch - order_ * kParts : 0);
    const T sign = problem_.conjugate == (Step < 0) ? 1 : -1;
    for (int64_t col = 0; col < count; ++col) copy(columns[col], stride, x + col * pitch, kParts, sign);
    LineSubstitution<F, Step>(order_, l_, inverses_, imaginary_offset_, x, pitch, count, prefetcher_)
        .run(forward_, backward_);
    for (int64_t col = 0; col < count; ++col) copy(x + col * pitch, kParts, columns[col], stride, sign);
  }

  HWY_NOINLINE void copy(const T* from, int64_t from_stride, T* to, int64_t to_stride, T imaginary_sign) const {
    const int64_t order = order_;
    int64_t i = 0;
    if (from_stride == to_stride) {
      const auto sign = hn::BitCast(typename F::D(), Piece<F>::sign_for(F::kComplex && imaginary_sign < 0));
      for (; i + kItems <= order; i += kItems) F::store(hn::Xor(F::load(from + i * kParts), sign), to + i * kParts);
    }
    for (; i < order; ++i) {
      to[i * to_stride] = from[i * from_stride];
      if constexpr (F::kComplex) to[i * to_stride + 1] = imaginary_sign * from[i * from_stride + 1];
    }
  }

  const View<T> l_;
  const CholeskyProblem& problem_;
  const int64_t order_;
  T* const inverses_;
  const int64_t imaginary_offset_;  // see Tile::solve
  const bool forward_, backward_;
  Prefetcher& prefetcher_;
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
