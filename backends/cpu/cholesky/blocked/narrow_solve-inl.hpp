// Solves for too few right-hand sides to fill a vector. Vectors run along the contiguous lines of L instead: its
// columns or its rows, whichever have a unit stride.

#if defined(SHEAF_CHOLESKY_NARROW_SOLVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_NARROW_SOLVE_INL
#undef SHEAF_CHOLESKY_NARROW_SOLVE_INL
#else
#define SHEAF_CHOLESKY_NARROW_SOLVE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/machine/prefetcher.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// M is L if its columns are contiguous (Step 1), and else its transpose with both axes reversed (Step -1). Either way
// M is lower triangular with contiguous columns, and the two substitutions are those with M and with its adjoint.
// Vectors are counted from the end of a column. The order must be at least one vector.
template <class F, int Step>
class LineSubstitution {
  using T = typename F::T;
  using D = typename F::D;
  using V = typename F::V;
  using S = Scalar<T, F::kComplex>;
  static constexpr int kParts = F::kParts;
  static constexpr int kHeight = F::kItems;
  static constexpr int kCols = 4;
  using Along = Fixed<Step * kParts>;

 public:
  // `x` holds `count` right-hand sides, one after the other.
  LineSubstitution(int64_t order, View<T> l, const T* inverses, int64_t imaginary_offset, T* x, int64_t x_pitch,
                   int64_t count, Prefetcher& prefetcher)
      : order_(order),
        count_(count),
        imaginary_offset_(imaginary_offset),
        m_{Step > 0 ? l.origin : l.at(order - 1, order - 1), {}, Step > 0 ? l.col : -l.row},
        inverses_{inverses + (Step > 0 ? 0 : order - 1), {}, {}},
        x_{x + (Step > 0 ? 0 : (order - 1) * kParts), x_pitch, {}},
        prefetcher_(prefetcher) {}

  // X ← L⁻¹·X and then X ← L⁻ᴴ·X, or one of the two. If Step is -1, conj(L) stands for L.
  HWY_INLINE void run(bool forward, bool backward) const {
    if (forward) Step > 0 ? eliminate() : collect();
    if (backward) Step > 0 ? collect() : eliminate();
  }

 private:
  // The lowest address of the vector that starts at `number`.
  static HWY_INLINE T* vector_at(T* number) { return Step > 0 ? number : number - (kHeight - 1) * kParts; }

  // The vector of a column that holds the rows from `row` up to `whole`, where the whole vectors begin.
  struct Edge {
    int64_t start, whole;
    hn::Mask<D> rows;
  };

  HWY_INLINE Edge edge_from(int64_t row) const {
    const int64_t whole = row + ((order_ - row) & (kHeight - 1));
    const int64_t start = std::max<int64_t>(whole - kHeight, 0);
    const int64_t begin = Step > 0 ? row - start : kHeight - (whole - start);
    const int64_t end = begin + (whole - row);
    return {start, whole, hn::AndNot(hn::FirstN(D(), begin * kParts), hn::FirstN(D(), end * kParts))};
  }

  // The substitution with M, from its first column on: each solved block is subtracted from the rows below it.
  HWY_NOINLINE void eliminate() const {
    const int64_t singles = order_ % kCols;
    for (int64_t col = 0; col < singles; ++col) eliminate_block<1>(col);
    for (int64_t col = singles; col < order_; col += kCols) eliminate_block<kCols>(col);
  }

  template <int Cols>
  HWY_INLINE void eliminate_block(int64_t col) const {
    prefetcher_.report(1);
    const Edge edge = edge_from(col + Cols);
    const auto m = m_.from(0, col);
    const int64_t order = order_;
    auto x = x_;
    for (int64_t left = count_; left > 0; --left, x = x.from(1, 0)) {
      solve_tile<S, 1, Cols, false>(x.from(0, col), m.from(col, 0), inverses_.from(0, col), Fixed<0>(),
                                    imaginary_offset_);
      typename F::Coefficient solved[Cols];
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) solved[c] = F::load_coefficient(x.at(0, col + c));
      const auto reduced = [&](int64_t row) HWY_ATTR SHEAF_ALWAYS_INLINE {
        auto sum = F::start(F::load(vector_at(x.at(0, row))));
        SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
          F::template subtract<false>(sum, F::load(vector_at(m.at(row, c))), solved[c]);
        }
        return F::template finish<false>(sum);
      };
      if (edge.whole > col + Cols) {
        T* vector = vector_at(x.at(0, edge.start));
        F::store(hn::IfThenElse(edge.rows, reduced(edge.start), F::load(vector)), vector);
      }
      for (int64_t row = edge.whole; row < order; row += kHeight) F::store(reduced(row), vector_at(x.at(0, row)));
    }
  }

  // The one with M's adjoint, from the last column back: each block collects inner products with the rows below it.
  HWY_NOINLINE void collect() const {
    const int64_t singles = order_ % kCols;
    for (int64_t col = order_ - kCols; col >= singles; col -= kCols) collect_block<kCols>(col);
    for (int64_t col = singles - 1; col >= 0; --col) collect_block<1>(col);
  }

  template <int Cols>
  HWY_INLINE void collect_block(int64_t col) const {
    prefetcher_.report(1);
    const Edge edge = edge_from(col + Cols);
    const auto m = m_.from(0, col);
    const int64_t last = col + Cols - 1;
    auto x = x_;
    for (int64_t left = count_; left > 0; --left, x = x.from(1, 0)) {
      V straight[Cols], crossed[Cols];
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) straight[c] = crossed[c] = hn::Zero(D());
      const auto add = [&](int64_t row, auto wanted) HWY_ATTR SHEAF_ALWAYS_INLINE {
        const V solved = wanted(F::load(vector_at(x.at(0, row))));
        SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
          const V line = wanted(F::load(vector_at(m.at(row, c))));
          straight[c] = hn::MulAdd(line, solved, straight[c]);
          if constexpr (F::kComplex) crossed[c] = hn::MulAdd(line, hn::Reverse2(D(), solved), crossed[c]);
        }
      };
      for (int64_t row = order_ - kHeight; row >= edge.whole; row -= kHeight) {
        add(row, [](V vector) HWY_ATTR SHEAF_ALWAYS_INLINE { return vector; });
      }
      if (edge.whole > col + Cols) {
        add(edge.start, [&](V vector) HWY_ATTR SHEAF_ALWAYS_INLINE { return hn::IfThenElseZero(edge.rows, vector); });
      }

      const View block{x.at(0, last), Fixed<0>(), Fixed<-Along::value>()};
      Tile<S, 1, Cols, true> tile;
      tile.load(block);
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
        auto& sum = tile.sums[0][Cols - 1 - c];
        sum.re = hn::Sub(sum.re, total(straight[c]));
        if constexpr (F::kComplex) sum.im = hn::Sub(sum.im, total(hn::Mul(crossed[c], F::conjugator())));
      }
      tile.solve(block, View{m_.at(last, last), -m_.col, Fixed<-Along::value>()},
                 View{inverses_.at(0, last), Fixed<0>(), Fixed<-Step>()}, imaginary_offset_);
    }
  }

  template <class Part = D>
  static HWY_INLINE typename S::V total(hn::Vec<Part> vector) {
    if constexpr (hn::MaxLanes(Part()) == 1) {
      return vector;
    } else {
      const hn::Half<Part> half;
      return total<decltype(half)>(hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)));
    }
  }

  const int64_t order_, count_, imaginary_offset_;
  const View<T, Along, int64_t> m_;
  const View<const T, Fixed<0>, Fixed<Step>> inverses_;
  const View<T, int64_t, Along> x_;  // a row for each right-hand side
  Prefetcher& prefetcher_;
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
