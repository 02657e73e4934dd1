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

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/product/kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// Whether a masked load or store is one instruction, which touches no memory in the other lanes.
inline constexpr bool kHasMasks = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;
// Whether it also costs no more than a plain one.
inline constexpr bool kHasFastMasks = HWY_TARGET == HWY_AVX3;

// What all tiles of a round have in common. The rows of `x` and `c` count vectors.
template <class T>
struct TileJob {
  View<T> x, y, c;
  int64_t x_step, y_step, c_step;  // to the next matrix, or group of matrices
  int64_t steps;
  ProductScalar alpha, beta;
  bool conjugate_x, conjugate_y;
  Prefetcher* prefetcher;  // may be null
};

// What differs between them.
struct TileShape {
  int32_t last_reals;  // that are in use in the last row of vectors
  // Null, unless the diagonal of a triangular C crosses the tile. Then wanted[j − r·rows_per_vector] has a bit for each
  // lane that is written in vector r of column j.
  int32_t rows_per_vector = 0;
  const uint16_t* wanted = nullptr;
};

// With Broadcasts, each element of Y multiplies all lanes. Without, Y holds vectors as X does.
template <class T, bool Complex, bool Broadcasts>
class ProductTiles {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using F = Broadcasting<D, Complex>;

 public:
  // The sums take three quarters of the registers. The fallback instruction sets get fewer tiles, for a shorter build,
  // and so do vectors of Y, whose loads would outnumber the products of a wide tile.
  static constexpr TileLimits kLimits{!kHas32Registers ? 2
                                      : Complex        ? 3
                                                       : 4,
                                      !kHasFusedMultiplyAdd ? 2
                                      : Broadcasts          ? (Complex ? 8 : 12)
                                                            : (Complex ? 4 : 6),
                                      (kHas32Registers ? 24 : 12) / F::kParts};

  // Uses only the real parts of the scalars.
  using Multiply = void (*)(const TileJob<T>& job, const T* x, const T* y, T* c, int64_t depth, const TileShape& shape);

  static Multiply of_size(int64_t rows, int64_t cols) {
    static constexpr auto kTable = table(std::make_index_sequence<size_t{kLimits.most_vectors} * kLimits.most_cols>());
    return kTable[(rows - 1) * kLimits.most_cols + cols - 1];
  }

 private:
  static constexpr bool kMasksLastRow = Broadcasts && kHasMasks;
  static constexpr bool kMasksCutVectors = Broadcasts && kHasFastMasks;

  template <size_t... Index>
  static constexpr std::array<Multiply, sizeof...(Index)> table(std::index_sequence<Index...> /*indices*/) {
    return {multiply<Index / kLimits.most_cols + 1,
                     std::min<int>(Index % kLimits.most_cols + 1, kLimits.cols_for(Index / kLimits.most_cols + 1))>...};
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
  static void multiply(const TileJob<T>& job, const T* x, const T* y, T* c, int64_t depth, const TileShape& shape) {
    const auto last_lanes = hn::FirstN(D(), shape.last_reals);
    const bool is_partial = shape.last_reals < F::kLanes;
    const auto load = [&](int r, const T* from) HWY_ATTR SHEAF_ALWAYS_INLINE {
      if constexpr (kMasksLastRow) {
        if (r == Rows - 1) return hn::MaskedLoad(last_lanes, D(), from);
      }
      return F::load(from);
    };
    const auto store = [&](int r, V value, T* to) HWY_ATTR SHEAF_ALWAYS_INLINE {
      // AVX2's masked store is slow, so it is used only where it must be.
      if constexpr (kMasksLastRow) {
        if (r == Rows - 1 && (kHasFastMasks || is_partial)) return hn::BlendedStore(value, last_lanes, D(), to);
      }
      F::store(value, to);
    };

    for (int64_t left = job.steps; left > 0; --left, x += job.x_step, y += job.y_step, c += job.c_step) {
      if (HWY_UNLIKELY(job.prefetcher != nullptr)) job.prefetcher->report(1);
      typename F::Sum sums[Rows][Cols];
      accumulate<Rows, Cols>(job, x, y, depth, load, sums);

      // Conjugating a factor only changes the signs with which the two kinds of sum enter the result.
      const auto alpha = static_cast<T>(job.alpha.re);
      const T by_x = job.conjugate_x ? -alpha : alpha, by_y = job.conjugate_y ? -alpha : alpha;
      const V straight = Complex ? alternating(alpha, by_x) : hn::Set(D(), alpha);
      const V crossed = alternating(job.conjugate_y ? by_x : -by_x, by_y);
      // Calls visit(r, j, that result, where it belongs).
      const auto for_each_result = [&](const auto& visit) HWY_ATTR SHEAF_ALWAYS_INLINE {
        const int64_t c_row = job.c.row, c_col = job.c.col;
        T* to = opaque(c);
        SHEAF_UNROLLED for (int j = 0; j < Cols; ++j, to = opaque(to + c_col)) {
          SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) visit(r, j, sums[r][j].straight, to + r * c_row);
        }
      };
      if (Complex || alpha != 1) {
        SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
          SHEAF_UNROLLED for (int j = 0; j < Cols; ++j) {
            V& value = sums[r][j].straight;
            value = hn::Mul(value, straight);
            if constexpr (Complex) value = hn::MulAdd(hn::Reverse2(D(), sums[r][j].crossed), crossed, value);
          }
        }
      }
      // All of C is loaded before any is stored, since a load waits for a masked store that it overlaps.
      if (job.beta.re != 0) {
        const V beta = hn::Set(D(), static_cast<T>(job.beta.re));
        for_each_result([&](int r, int, V& value, T* to)
                            HWY_ATTR SHEAF_ALWAYS_INLINE { value = hn::MulAdd(load(r, to), beta, value); });
      }
      if (shape.wanted == nullptr) {
        for_each_result([&](int r, int, V value, T* to) HWY_ATTR SHEAF_ALWAYS_INLINE { store(r, value, to); });
        continue;
      }
      const uint16_t* const wanted = shape.wanted;
      const int64_t rows_per_vector = shape.rows_per_vector;
      for_each_result([&](int r, int j, V value, T* to) HWY_ATTR SHEAF_ALWAYS_INLINE {
        const uint16_t* const bits = wanted + j - r * rows_per_vector;
        if constexpr (kMasksCutVectors) {
          const auto lanes = hn::LoadMaskBits(D(), reinterpret_cast<const uint8_t*>(bits));
          hn::BlendedStore(value, r == Rows - 1 ? hn::And(lanes, last_lanes) : lanes, D(), to);
        } else if (*bits != 0) {
          F::store(value, to);
        }
      });
    }
  }

  template <int Rows, int Cols, class Load>
  static HWY_INLINE void accumulate(const TileJob<T>& job, const T* x, const T* y, int64_t depth, const Load& load,
                                    typename F::Sum (&sums)[Rows][Cols]) {
    SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) {
      SHEAF_UNROLLED for (int j = 0; j < Cols; ++j) sums[r][j] = F::zero();
    }
    // A pointer for every four columns, which share their offsets, is what fits in the integer registers.
    constexpr int kPointers = (Cols + 3) / 4;
    const int64_t x_row = job.x.row, x_depth = job.x.col, y_depth = job.y.row, y_col = job.y.col;
    const T* columns[kPointers];
    SHEAF_UNROLLED for (int p = 0; p < kPointers; ++p) columns[p] = y + 4 * p * y_col;
    for (int64_t k = depth; k > 0; --k, x = opaque(x + x_depth)) {
      V vectors[Rows];
      SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) vectors[r] = load(r, x + r * x_row);
      SHEAF_UNROLLED for (int j = 0; j < Cols; ++j) {
        const T* const element = columns[j / 4] + j % 4 * y_col;
        const V re = coefficient<false>(element);
        SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) sums[r][j].straight =
            hn::MulAdd(vectors[r], re, sums[r][j].straight);
        if constexpr (Complex) {
          const V im = coefficient<true>(element);
          SHEAF_UNROLLED for (int r = 0; r < Rows; ++r) sums[r][j].crossed =
              hn::MulAdd(vectors[r], im, sums[r][j].crossed);
        }
      }
      SHEAF_UNROLLED for (int p = 0; p < kPointers; ++p) columns[p] = opaque(columns[p] + y_depth);
    }
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
