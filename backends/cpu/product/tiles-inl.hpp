// The register tiles of a product: a few vectors of X times a few columns of Y. A vector holds numbers as users store
// them. They are neighbouring rows of one matrix, or the same element of neighbouring matrices; a tile cannot tell.

#if defined(SHEAF_PRODUCT_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_PRODUCT_TILES_INL
#undef SHEAF_PRODUCT_TILES_INL
#else
#define SHEAF_PRODUCT_TILES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <utility>

#include "backends/common/product/problem.hpp"
#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// Whether a masked load or store is one instruction, which touches no memory in the other lanes.
inline constexpr bool kHasMasks = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

// What all tiles of a round have in common. The rows of `x` and `c` count vectors.
template <class T>
struct TileJob {
  View<T> x, y, c;
  int64_t x_step, y_step, c_step;  // to the next matrix, or group of matrices
  int64_t steps;
  ProductScalar alpha, beta;
  bool conjugate_x, conjugate_y;
};

// What differs between them.
struct TileShape {
  int32_t last_reals;  // that are in use in the last row of vectors
  uint32_t wanted;     // a bit for each vector of C that is written, column by column

  static constexpr uint32_t kAll = ~0U;
};

// With Broadcasts, each element of Y multiplies all lanes. Without, Y holds vectors as X does.
template <class T, bool Complex, bool Broadcasts>
class ProductTiles {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using F = Broadcasting<D, Complex>;

 public:
  // The sums take three quarters of the registers. The fallback instruction sets get fewer tiles, for a shorter build.
  static constexpr int kMostRows = !kHas32Registers ? 2 : Complex ? 3 : 4;
  static constexpr int kMostCols = !kHasFusedMultiplyAdd ? 2 : !Complex ? 6 : kHas32Registers ? 4 : 3;

  // Uses only the real parts of the scalars.
  using Multiply = void (*)(const TileJob<T>& job, const T* x, const T* y, T* c, int64_t depth, TileShape shape);

  static Multiply of_size(int64_t rows, int64_t cols) {
    static constexpr auto kTable = table(std::make_index_sequence<size_t{kMostRows} * kMostCols>());
    return kTable[(rows - 1) * kMostCols + cols - 1];
  }

 private:
  static constexpr bool kMasksLastRow = Broadcasts && kHasMasks;

  template <size_t... Index>
  static constexpr std::array<Multiply, sizeof...(Index)> table(std::index_sequence<Index...> /*indices*/) {
    return {multiply<Index / kMostCols + 1, Index % kMostCols + 1>...};
  }

  template <bool Imaginary>
  static HWY_INLINE V coefficient(const T* y) {
    if constexpr (Broadcasts) {
      return hn::Set(D(), y[Imaginary ? 1 : 0]);
    } else if constexpr (Complex) {
      return Imaginary ? hn::DupOdd(F::load(y)) : hn::DupEven(F::load(y));
    } else {
      return F::load(y);
    }
  }

  static HWY_INLINE V alternating(T even, T odd) { return hn::OddEven(hn::Set(D(), odd), hn::Set(D(), even)); }

  template <int Rows, int Cols>
  static void multiply(const TileJob<T>& job, const T* x, const T* y, T* c, int64_t depth, TileShape shape) {
    const auto mask = hn::FirstN(D(), shape.last_reals);
    const auto load = [&](int r, const T* from) HWY_ATTR SHEAF_ALWAYS_INLINE {
      if constexpr (kMasksLastRow) {
        if (r == Rows - 1) return hn::MaskedLoad(mask, D(), from);
      }
      return F::load(from);
    };
    const auto store = [&](int r, V value, T* to) HWY_ATTR SHEAF_ALWAYS_INLINE {
      // AVX2's masked store is slow, so it is used only where it must be.
      if constexpr (kMasksLastRow) {
        if (r == Rows - 1 && (kHas32Registers || shape.last_reals < F::kLanes))
          return hn::BlendedStore(value, mask, D(), to);
      }
      F::store(value, to);
    };
    const int64_t x_row = job.x.row, x_depth = job.x.col, y_depth = job.y.row, y_col = job.y.col;
    for (int64_t left = job.steps; left > 0; --left, x += job.x_step, y += job.y_step, c += job.c_step) {
      typename F::Sum sums[Rows][Cols];
      SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
        SHEAF_UNROLLED for (int j = 0; j < Cols; ++j) sums[r][j] = F::zero();
      }
      const T *x_k = x, *y_k = y;
      for (int64_t k = depth; k > 0; --k, x_k = opaque(x_k + x_depth), y_k = opaque(y_k + y_depth)) {
        V column[Rows];
        SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) column[r] = load(r, x_k + r * x_row);
        SHEAF_UNROLLED for (int j = 0; j < Cols; ++j) {
          const V re = coefficient<false>(y_k + j * y_col);
          SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) sums[r][j].straight =
              hn::MulAdd(column[r], re, sums[r][j].straight);
          if constexpr (Complex) {
            const V im = coefficient<true>(y_k + j * y_col);
            SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) sums[r][j].crossed =
                hn::MulAdd(column[r], im, sums[r][j].crossed);
          }
        }
      }

      // Conjugating a factor only changes the signs with which the two kinds of sum enter the result.
      const auto alpha = static_cast<T>(job.alpha.re);
      const T by_x = job.conjugate_x ? -alpha : alpha, by_y = job.conjugate_y ? -alpha : alpha;
      const V straight = Complex ? alternating(alpha, by_x) : hn::Set(D(), alpha);
      const V crossed = alternating(job.conjugate_y ? by_x : -by_x, by_y);
      const auto write = [&](auto is_plain) HWY_ATTR SHEAF_ALWAYS_INLINE {
        const V beta = hn::Set(D(), static_cast<T>(job.beta.re));
        const bool reads = job.beta.re != 0;
        const int64_t c_row = job.c.row, c_col = job.c.col;
        T* to = c;
        SHEAF_UNROLLED for (int j = 0; j < Cols; ++j, to = opaque(to + c_col)) {
          SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
            if (!is_plain && HWY_UNLIKELY((shape.wanted >> (j * Rows + r) & 1) == 0)) continue;
            V value = hn::Mul(sums[r][j].straight, straight);
            if constexpr (Complex) value = hn::MulAdd(hn::Reverse2(D(), sums[r][j].crossed), crossed, value);
            if (!is_plain && HWY_LIKELY(reads)) value = hn::MulAdd(load(r, to + r * c_row), beta, value);
            store(r, value, to + r * c_row);
          }
        }
      };
      job.beta.re == 0 && shape.wanted == TileShape::kAll ? write(std::true_type()) : write(std::false_type());
    }
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
