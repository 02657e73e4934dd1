// The two register tiles that every factorization and solve is made of: a rectangular Tile, which does nearly all the
// arithmetic, and the triangular DiagonalBlock, which takes the square roots.

#if defined(SHEAF_CHOLESKY_REGISTER_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_REGISTER_TILES_INL
#undef SHEAF_CHOLESKY_REGISTER_TILES_INL
#else
#define SHEAF_CHOLESKY_REGISTER_TILES_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>

#include "backends/cpu/cholesky/core/fields-inl.hpp"
#include "backends/cpu/cholesky/core/views.hpp"

#define SHEAF_UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// Calls body(Fixed<count>), for a count from 1 to Most.
template <int Most, class Body>
HWY_INLINE void with_fixed(int64_t count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_fixed<Most - 1>(count, body);
  }
  body(Fixed<Most>());
}

// Rows × Cols values of X in X·Lᵀ = B, or X·Lᴴ = B, for a lower triangular L. With the rows below a diagonal block
// as B that is a step of the factorization; with right-hand sides as rows, a step of a substitution.
template <class F, int Rows, int Cols, bool Conjugate>
struct Tile {
  typename F::Sum sums[Rows][Cols];

  template <class X>
  HWY_INLINE void load(X x) {
    SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) sums[r][c] = F::start(F::load(x.at(r, c)));
    }
  }

  HWY_INLINE void clear() {
    SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) sums[r][c] = F::zero();
    }
  }

  // Subtracts the products of the `depth` columns of X and of L that lie to the left of the tile.
  template <class X, class L>
  HWY_INLINE void subtract(X x, L l, int64_t depth) {
    if constexpr (kHasFusedMultiplyAdd && Rows * Cols * F::kParts <= 4) {
      // With so few sums, each would wait for its previous product. So every other column goes to a second set.
      Tile odd;
      odd.clear();
      if (depth % 2 != 0) odd.subtract_one(x, l, -depth);
      for (int64_t k = -(depth & -2); k < 0; k += 2) {
        subtract_one(x, l, k);
        odd.subtract_one(x, l, k + 1);
      }
      SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
        SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) F::add(sums[r][c], odd.sums[r][c]);
      }
    } else {
      for (int64_t k = -depth; k < 0; ++k) subtract_one(x, l, k);
    }
  }

  template <class X, class L>
  HWY_INLINE void subtract(X /*x*/, L /*l*/, Fixed<0> /*depth*/) {}

  // Solves against the diagonal block `l`, and stores the result. inverses.at(0, c) is 1 / l(c, c). If the diagonal is
  // complex, that is its real part, and `imaginary_offset` leads from there to its negated imaginary part.
  template <class X, class L, class Inverses>
  HWY_INLINE void solve(X x, L l, Inverses inverses, int64_t imaginary_offset = 0) {
    SHEAF_UNROLLED for (int k = 0; k < Cols; ++k) {
      const auto inverse = F::load_inverse(inverses.at(0, k));
      typename F::Value solved[Rows];
      SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
        const auto unscaled = F::template finish<Conjugate>(sums[r][k]);
        solved[r] = F::scaled(unscaled, inverse);
        if constexpr (F::kComplex) {
          if (HWY_UNLIKELY(imaginary_offset != 0)) {
            auto sum = F::start(solved[r]);
            F::template subtract_imaginary<Conjugate>(sum, unscaled,
                                                      F::load_inverse(inverses.at(0, k) + imaginary_offset));
            solved[r] = F::template finish<Conjugate>(sum);
          }
        }
        F::store(solved[r], x.at(r, k));
      }
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) {
        if (c > k) subtract_column(c, solved, l.at(c, k));
      }
    }
  }

  template <class X>
  HWY_INLINE void store_unsolved(X x) const {
    SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
      SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) F::store(F::template finish<Conjugate>(sums[r][c]), x.at(r, c));
    }
  }

 private:
  template <class X, class L>
  HWY_INLINE void subtract_one(X x, L l, int64_t k) {
    typename F::Value solved[Rows];
    SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) solved[r] = F::load(x.at(r, k));
    SHEAF_UNROLLED for (int c = 0; c < Cols; ++c) subtract_column(c, solved, l.at(c, k));
  }

  HWY_INLINE void subtract_column(int c, const typename F::Value* solved, const typename F::T* coefficient) {
    // Part by part, so that a coefficient takes one register.
    const auto re = F::load_real(coefficient);
    SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) F::subtract_real(sums[r][c], solved[r], re);
    if constexpr (F::kComplex) {
      const auto im = F::load_imaginary(coefficient);
      SHEAF_UNROLLED for (int r = 0; r < Rows; ++r)
          F::template subtract_imaginary<Conjugate>(sums[r][c], solved[r], im);
    }
  }
};

template <class F, int Rows, int Cols, bool Conjugate, class X, class L, class Inverses, class Depth = Fixed<0>>
HWY_INLINE void solve_tile(X x, L l, Inverses inverses, Depth depth = {}, int64_t imaginary_offset = 0) {
  Tile<F, Rows, Cols, Conjugate> tile;
  tile.load(x);
  tile.subtract(x, l, depth);
  tile.solve(x, l, inverses, imaginary_offset);
}

// Turns a complex number z into the conjugate of 1 / z. It is scaled first, so that its square cannot overflow.
template <class D>
HWY_INLINE void invert_complex(D d, hn::Vec<D>& re, hn::Vec<D>& im) {
  const auto scale = hn::Div(hn::Set(d, 1), hn::Max(hn::Abs(re), hn::Abs(im)));
  re = hn::Mul(re, scale);
  im = hn::Mul(im, scale);
  const auto factor = hn::Div(scale, hn::MulAdd(re, re, hn::Mul(im, im)));
  re = hn::Mul(re, factor);
  im = hn::Mul(im, factor);
}

// How many of `rows` the next tile takes. A last tile of one row would wait for its own sums, so it is avoided.
template <int Most>
constexpr int64_t next_tile_rows(int64_t rows) {
  return rows <= Most ? rows : Most > 2 && rows == Most + 1 ? Most - 1 : Most;
}

// Which lanes were factored successfully, judging by the least and the last of the inverses of a factor's diagonal. An
// infinite pivot leaves an inverse of zero, and any other bad one makes the last inverse infinite or NaN.
template <class D>
HWY_INLINE hn::Mask<D> pivots_are_good(D d, hn::Vec<D> least, hn::Vec<D> last) {
  return hn::And(hn::Gt(least, hn::Zero(d)), hn::Lt(last, hn::Set(d, std::numeric_limits<hn::TFromD<D>>::infinity())));
}

// A diagonal block, in a Lanewise field. Nothing above the diagonal is touched, and nothing imaginary on it is read.
template <class F, int Order>
struct DiagonalBlock {
  using D = typename F::D;
  using Value = typename F::Value;

  Value columns[Order][Order];  // [j][i] is row i of column j
  typename F::V inverses[Order];

  template <class A>
  HWY_INLINE void load(A a) {
    SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
      SHEAF_UNROLLED for (int j = 0; j < i; ++j) columns[j][i] = F::load(a.at(i, j));
      columns[i][i] = {F::load_real(a.at(i, i)), hn::Zero(D())};
    }
  }

  HWY_INLINE void add_to_diagonal(typename F::V shift) {
    SHEAF_UNROLLED for (int j = 0; j < Order; ++j) columns[j][j].re = hn::Add(columns[j][j].re, shift);
  }

  // Subtracts the products of the `depth` columns of L that lie to the left of the block.
  template <class L>
  HWY_INLINE void subtract(L l, int64_t depth) {
    for (int64_t k = -depth; k < 0; ++k) {
      Value column[Order];
      SHEAF_UNROLLED for (int i = 0; i < Order; ++i) column[i] = F::load(l.at(i, k));
      subtract_outer_product(column, 0);
    }
  }

  // A pivot that is not positive and finite gives an inverse that is not either.
  HWY_INLINE void factor() { SHEAF_UNROLLED for (int j = 0; j < Order; ++j) factor_column(j); }

  HWY_INLINE void factor_column(int j) {
    columns[j][j].re = hn::Sqrt(columns[j][j].re);
    invert(j);
    SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
      if (i > j) columns[j][i] = F::scaled(columns[j][i], inverses[j]);
    }
    subtract_outer_product(columns[j], j + 1);
  }

  HWY_INLINE void invert(int j) { inverses[j] = hn::Div(hn::Set(D(), 1), columns[j][j].re); }

  // LAPACK's `info` of this block, for the first lane.
  HWY_INLINE int32_t info() const {
    SHEAF_UNROLLED for (int j = 0; j < Order; ++j) {
      if (HWY_UNLIKELY(!is_good_pivot(hn::GetLane(columns[j][j].re)))) return j + 1;
    }
    return 0;
  }

  template <class L>
  HWY_INLINE void store(L l) const {
    SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
      SHEAF_UNROLLED for (int j = 0; j <= i; ++j) F::store(columns[j][i], l.at(i, j));
    }
  }

  template <class Inverses>
  HWY_INLINE void store_inverses(Inverses to) const {
    SHEAF_UNROLLED for (int j = 0; j < Order; ++j) hn::StoreU(inverses[j], D(), to.at(0, j));
  }

 private:
  HWY_INLINE void subtract_outer_product(const Value* column, int first) {
    SHEAF_UNROLLED for (int j = 0; j < Order; ++j) {
      if (j < first) continue;
      columns[j][j].re = hn::NegMulAdd(column[j].re, column[j].re, columns[j][j].re);
      if constexpr (F::kComplex) columns[j][j].re = hn::NegMulAdd(column[j].im, column[j].im, columns[j][j].re);
      SHEAF_UNROLLED for (int i = j + 1; i < Order; ++i)
          F::template subtract<true>(columns[j][i], column[i], column[j]);
    }
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
