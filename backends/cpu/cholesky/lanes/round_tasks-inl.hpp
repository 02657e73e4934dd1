// What cholesky.lanes does around the factorization and the substitutions of a round: the shift, the log-determinant,
// the quadratic form and the inverse.

#if defined(SHEAF_CHOLESKY_ROUND_TASKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_ROUND_TASKS_INL
#undef SHEAF_CHOLESKY_ROUND_TASKS_INL
#else
#define SHEAF_CHOLESKY_ROUND_TASKS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "backends/cpu/cholesky/core/log_determinant-inl.hpp"
#include "backends/cpu/cholesky/lanes/round_steps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// `first` and `count` are the matrices of the round throughout.
template <class T, bool Complex, bool InPlace>
class RoundTasks : public RoundSteps<T, Complex, InPlace> {
  using Base = RoundSteps<T, Complex, InPlace>;

 protected:
  using Base::Base, Base::kLanes, Base::problem_, Base::operands_, Base::order_, Base::l_, Base::inverses_;
  using typename Base::D, typename Base::F, typename Base::Values;

  // Factors the matrices unless they are factors already, and writes the results that need no B. Returns whether any
  // has failed. With `same_factor`, the inverses of the diagonal are still there from the round before.
  HWY_INLINE bool begin(int64_t first, int64_t count, bool same_factor) {
    int32_t* const info = operands_.info == nullptr ? nullptr : operands_.info + first;
    if (problem_.shift) read_shifts(first, count);
    const bool failed = problem_.factors() ? this->factor(info, count) : any_failed(info, count);
    if (problem_.log_determinant) write_log_determinants(first, count, failed);
    const bool needs_nan = failed && !overwrites_b();
    if (!problem_.factors() && problem_.task != CholeskyTask::none && !same_factor) {
      this->lacks_inverses_ = problem_.diagonal == Diagonal::real && goes_forward() && !needs_nan;
      if (!this->lacks_inverses_) invert_whole_diagonal();
    }
    if (needs_nan) spoil_failed(info, count);
    return failed;
  }

  bool overwrites_b() const { return problem_.task == CholeskyTask::solve || problem_.is_triangular_solve(); }
  bool goes_forward() const {
    return problem_.task != CholeskyTask::backward && problem_.task != CholeskyTask::inverse;
  }
  bool goes_backward() const { return problem_.task == CholeskyTask::backward || problem_.task == CholeskyTask::solve; }

  // Each of the `cols` rows of x becomes that of b, less the one row of `mean` if the problem has it.
  HWY_NOINLINE void centre(const Values b, const Values mean, const Values x, int64_t cols) const {
    const bool has_mean = problem_.mean.has_value();
    for (int64_t j = 0; j < cols; ++j) {
      for (int64_t i = 0; i < order_; ++i) {
        this->for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
          // The parts of complex numbers need not be told apart.
          SHEAF_UNROLLED for (int64_t part = at; part < at + F::kSize; part += kLanes) {
            const auto number = hn::LoadU(D(), b.at(j, i) + part);
            hn::StoreU(has_mean ? hn::Sub(number, hn::LoadU(D(), mean.at(0, i) + part)) : number, D(),
                       x.at(j, i) + part);
          }
        });
      }
    }
  }

  // The squared norms of the `cols` rows of x are the quadratic forms from column `col` on.
  HWY_NOINLINE void write_quadratic_forms(const Values x, int64_t first, int64_t count, int64_t col,
                                          int64_t cols) const {
    const Batch<T, 1> results{operands_.quadratic_form, problem_.quadratic_form};
    const int64_t order = order_;
    for (int64_t j = 0; j < cols; ++j) {
      write_each(results, first, count, col + j, [&](int64_t at, T* lanes) HWY_ATTR SHEAF_ALWAYS_INLINE {
        auto re = hn::Zero(D()), im = re;
        for (int64_t i = 0; i < order; ++i) {
          const auto value = F::load(x.at(j, i) + at);
          re = hn::MulAdd(value.re, value.re, re);
          if constexpr (Complex) im = hn::MulAdd(value.im, value.im, im);
        }
        hn::StoreU(hn::Add(re, im), D(), lanes);
      });
    }
  }

  // A⁻¹ = Wᴴ·W with W = L⁻¹, as in LAPACK. Row i of W solves Lᵀ·w = eᵢ, which involves only the first i + 1 rows of L.
  // Finding W by its columns instead would lose digits if A is ill-conditioned. `inverse` may be where L is.
  HWY_NOINLINE void write_inverse(const Values w, const Values inverse) {
    for (int64_t row = 0; row < order_; row += kRows) {
      const int64_t end = std::min(order_, row + kRows);
      // The tiles of the product read a little past the triangle.
      const int64_t length = std::min(order_, end + kCols - 1);
      for (int64_t i = row; i < end; ++i) {
        this->for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
          for (int64_t j = 0; j < length; ++j) F::store(F::zero(), w.at(i, opaque(j)) + at);
          F::store({hn::Set(D(), 1), hn::Zero(D())}, w.at(i, i) + at);
        });
      }
      this->template substitute<false>(w.from(row, 0), end - row, end, typename Base::template Stride<-1>{Fixed<-1>()});
    }
    for (int64_t row = 0; row < order_; row += kRows) {
      for (int64_t col = 0; col < std::min(order_, row + kRows); col += kCols) write_inverse_tile(w, inverse, row, col);
    }
  }

 private:
  static constexpr int kRows = Base::kTileRows, kCols = Base::kTileCols;

  HWY_NOINLINE void read_shifts(int64_t first, int64_t count) const {
    const Batch<T, 1> shifts{operands_.shift, *problem_.shift};
    for (int64_t item = 0; item < this->groups_ * kLanes; item = opaque(item + 1)) {
      this->shifts()[this->lane_offset(item)] = *shifts.item(first + std::min(item, count - 1));
    }
  }

  // compute(offset of a group, lanes) writes a real result for each lane, which goes to that column of its matrix.
  template <class Compute>
  HWY_INLINE void write_each(const Batch<T, 1> results, int64_t first, int64_t count, int64_t col,
                             const Compute& compute) const {
    const int64_t offset = col * results.strides.col;
    this->for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      T lanes[kLanes];
      compute(at, lanes);
      if (results.strides.batch == 1 && count >= kLanes) {
        T* const to = results.item(first) + offset;
        SHEAF_UNROLLED for (int item = 0; item < kLanes; ++item) to[item] = lanes[F::lane_of(item)];
      } else {
        for (int64_t item = 0; item < std::min<int64_t>(count, kLanes); item = opaque(item + 1)) {
          results.item(first + item)[offset] = lanes[F::lane_of(item)];
        }
      }
      first += kLanes;
      count -= kLanes;
    });
  }

  HWY_NOINLINE void write_log_determinants(int64_t first, int64_t count, bool failed) const {
    const Batch<T, 1> results{operands_.log_determinant, *problem_.log_determinant};
    const Values l = l_;
    write_each(results, first, count, 0, [&](int64_t at, T* lanes) HWY_ATTR SHEAF_ALWAYS_INLINE {
      log_determinants(
          D(), order_, [&](int64_t j) HWY_ATTR SHEAF_ALWAYS_INLINE { return F::load_real(l.at(j, j) + at); }, lanes);
    });
    for (int64_t item = first; failed && item < first + count; ++item) {
      if (operands_.info[item] != 0) *results.item(item) = std::numeric_limits<T>::quiet_NaN();
    }
  }

  HWY_NOINLINE void invert_whole_diagonal() {
    const Diagonal diagonal = problem_.diagonal;
    const bool is_complex = Complex && diagonal == Diagonal::complex;
    // In place each inverse has room for two vectors. Otherwise the imaginary parts follow the real ones and the shift.
    this->imaginary_offset_ = !is_complex ? 0 : InPlace ? kLanes : (order_ + 1) * kLanes;
    for (int64_t j = 0; j < order_; ++j) {
      const T* const element = l_.at(j, j);
      T* const inverse = inverses_.at(0, j);
      this->for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
        auto re = hn::Set(D(), 1);
        if (is_complex) {
          auto im = F::load_imaginary(element + at);
          invert_complex(D(), re = F::load_real(element + at), im);
          hn::StoreU(im, D(), inverse + at + this->imaginary_offset_);
        } else if (diagonal != Diagonal::unit) {
          re = hn::Div(re, F::load_real(element + at));
        }
        hn::StoreU(re, D(), inverse + at);
      });
    }
  }

  // NaN in place of a failed matrix's inverses spreads to all that is computed from them.
  HWY_NOINLINE void spoil_failed(const int32_t* info, int64_t count) const {
    for (int64_t item = 0; item < this->groups_ * kLanes; ++item) {
      if (info[std::min(item, count - 1)] == 0) continue;
      for (int64_t j = 0; j < order_; ++j)
        inverses_.at(0, j)[this->lane_offset(item)] = std::numeric_limits<T>::quiet_NaN();
    }
  }

  // The tile sums over the rows of W from `row` on, since the others are zero in its columns.
  HWY_INLINE void write_inverse_tile(const Values w, const Values inverse, int64_t row, int64_t col) const {
    const int64_t order = order_;
    const bool mirrors = problem_.mirrors;
    const View left{w.at(order, row), w.col, w.row}, right{w.at(order, col), w.col, w.row};
    this->for_each_group([&](int64_t at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      this->prefetcher_.report(1);
      Tile<F, kRows, kCols, true> tile;
      tile.clear();
      tile.subtract(left.shifted(at), right.shifted(at), order - row);
      // It holds the negated conjugate. Subtracting from zero, unlike negating, makes no negative zeros.
      const auto zero = hn::Zero(D());
      const auto to = inverse.from(row, col).shifted(at), mirror = inverse.from(col, row).shifted(at);
      SHEAF_UNROLLED for (int r = 0; r < kRows; ++r) {
        if (row + r >= order) break;
        SHEAF_UNROLLED for (int c = 0; c < kCols; ++c) {
          if (col + c > row + r) break;
          const auto re = hn::Sub(zero, tile.sums[r][c].re), im = tile.sums[r][c].im;
          if (mirrors) F::store({re, hn::Sub(zero, im)}, mirror.at(c, r));
          F::store({re, Complex && col + c == row + r ? hn::Sub(im, im) : im}, to.at(r, c));
        }
      }
    });
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
