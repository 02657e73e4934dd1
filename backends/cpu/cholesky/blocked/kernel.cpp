// The kernels of cholesky.blocked: the solve for many right-hand sides, and the entries to the other two.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cholesky/blocked/kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/cholesky/blocked/factorization-inl.hpp"
#include "backends/cpu/cholesky/blocked/kernel.hpp"
#include "backends/cpu/cholesky/blocked/narrow_solve-inl.hpp"
#include "backends/cpu/cholesky/core/packing-inl.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

// Packs a strip of right-hand sides, one in each lane of a few vectors, solves it and unpacks it. L is not copied.
template <class F>
class StripSolver {
  using T = typename F::T;
  static constexpr int kParts = F::kParts;
  static constexpr int kItems = F::kItems;
  static constexpr int kCols = kBroadcastCols<F>;
  static constexpr int kRows = kBroadcastRows<F>;
  static constexpr int64_t kWidth = kRows * kItems;

 public:
  StripSolver(View<T> l, const CholeskyProblem& problem, T* scratch, Prefetcher& prefetcher)
      : l_(l),
        problem_(problem),
        order_(problem.order),
        x_(scratch),
        inverses_(scratch + kRows * order_ * F::kSize),
        prefetcher_(prefetcher) {}

  // A tile's size affects its rounding. So strips depend neither on how threads cut the range nor on which items
  // failed.
  HWY_INLINE void run(const RhsRange& range) {
    invert_diagonal();
    for (int64_t first = range.first; first < range.last; first += kWidth) {
      const int64_t width = std::min(kWidth, range.last - first);
      list_columns(range.operands, first, width);
      if (count_ == 0) continue;
      if constexpr (kHasFusedMultiplyAdd) {
        if (range.along_lines) return l_.row == kParts ? solve_along_lines<1>() : solve_along_lines<-1>();
      }
      solve_strip(ceil_div(width, kItems));
    }
  }

 private:
  HWY_INLINE void list_columns(const CholeskyOperands& operands, int64_t first, int64_t width) {
    const Batch<T, kParts> b{operands.b, problem_.b};
    const int64_t rhs_count = problem_.rhs_count;
    int64_t count = 0;
    for (int64_t item = first / rhs_count, col = first % rhs_count; width > 0; ++item, col = 0) {
      const int64_t end = std::min(rhs_count, col + width);
      width -= end - col;
      if (operands.info != nullptr && operands.info[item] != 0) continue;
      for (const View<T> matrix = b.matrix(item); col < end; ++col) columns_[count++] = matrix.at(0, col);
    }
    count_ = count;
  }

  HWY_INLINE void invert_diagonal() const {
    const typename F::D d;
    const int64_t padded = round_up(order_, F::kLanes);
    hn::StoreU(hn::Set(d, 1), d, inverses_ + padded - F::kLanes);
    for (int64_t j = 0; j < order_; ++j) inverses_[j] = *l_.at(j, j);
    for (T* at = inverses_; at < inverses_ + padded; at += F::kLanes) F::store(hn::Div(hn::Set(d, 1), F::load(at)), at);
  }

  HWY_INLINE void solve_strip(int64_t vectors) {
    int64_t side_by_side = 1;
    while (side_by_side < count_ && columns_[side_by_side] == columns_[0] + side_by_side * kParts) ++side_by_side;
    std::fill(columns_ + count_, columns_ + vectors * kItems, columns_[count_ - 1]);
    const GroupsOf<F> strip{.matrices = columns_,
                            .offset = 0,
                            .count = vectors,
                            .adjacent = side_by_side / kItems,
                            .scratch = x_,
                            .scratch_stride = order_ * F::kSize,
                            .row = {problem_.b.row * kParts, F::kSize},
                            .col = {}};
    // The substitutions solve conj(A)·X = B.
    const bool conjugate = F::kComplex && !problem_.conjugate;
    strip.pack_rectangles(order_, 1, conjugate);
    with_fixed<kRows>(vectors, [&](auto rows) HWY_ATTR SHEAF_ALWAYS_INLINE {
      substitute<rows, 1>(l_);
      substitute<rows, -1>({l_.at(order_ - 1, order_ - 1), -l_.col, -l_.row});
    });
    strip.unpack_rectangles(order_, 1, conjugate);
  }

  // Step -1 is the backward substitution, for which `l` is the mirrored transpose.
  template <int Rows, int Step>
  HWY_NOINLINE void substitute(const View<T> l) const {
    const int64_t order = order_;
    const int64_t start = Step > 0 ? 0 : order - 1;
    const View x{x_ + start * F::kSize, order * F::kSize, Fixed<Step * F::kSize>()};
    const View inverses{inverses_ + start, Fixed<0>(), Fixed<Step>()};
    const auto solve = [&](auto cols, int64_t col) HWY_ATTR SHEAF_ALWAYS_INLINE {
      solve_tile<F, Rows, cols, (Step > 0)>(x.from(0, col), l.from(col, col), inverses.from(0, col), col);
    };
    const int64_t singles = order % kCols;
    for (int64_t col = 0; col < singles; ++col) solve(Fixed<1>(), col);
    for (int64_t col = singles; col < order; col += kCols) {
      prefetcher_.report(1);
      solve(Fixed<kCols>(), col);
    }
  }

  template <int Step>
  HWY_INLINE void solve_along_lines() const {
    const int64_t pitch = round_up(order_, kItems) * kParts;
    // Vectors are counted from the far end of the lines, which is thus the end to align.
    T* x = x_ + (Step > 0 ? pitch - order_ * kParts : 0);
    const T sign = problem_.conjugate == (Step < 0) ? 1 : -1;
    const int64_t stride = problem_.b.row * kParts;
    for (int64_t col = 0; col < count_; ++col) copy(columns_[col], stride, x + col * pitch, kParts, sign);
    LineSubstitution<F, Step>(order_, l_, inverses_, x, pitch, count_, prefetcher_).run();
    for (int64_t col = 0; col < count_; ++col) copy(x + col * pitch, kParts, columns_[col], stride, sign);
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
  T* const x_;
  T* const inverses_;
  Prefetcher& prefetcher_;
  int64_t count_ = 0;
  T* columns_[kWidth];
};

template <class T, bool Complex>
struct Blocked {
  using F = Broadcasting<hn::ScalableTag<T>, Complex>;

  static View<T> view(const OneMatrix& matrix) {
    return {static_cast<T*>(matrix.origin), matrix.row * F::kParts, matrix.col * F::kParts};
  }

  static HWY_NOINLINE int32_t factor(int64_t order, const OneMatrix& a, const OneMatrix& l, std::byte* scratch,
                                     Prefetcher& prefetcher) {
    return PanelFactorization<F>(order, view(a), view(l), reinterpret_cast<T*>(scratch), prefetcher).run();
  }

  static HWY_NOINLINE void solve(const OneMatrix& l, const RhsRange& range, std::byte* scratch,
                                 Prefetcher& prefetcher) {
    StripSolver<F>(view(l), range.problem, reinterpret_cast<T*>(scratch), prefetcher).run(range);
  }

  static constexpr BlockedKernel kEntry{F::kItems, kBroadcastRows<F>, kHasFusedMultiplyAdd, factor, solve};
};

}  // namespace

const BlockedKernel& blocked_kernel_for(ElementType type) { return entry_for<Blocked>(type); }

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const BlockedKernel& blocked_kernel(int isa, ElementType type) { return SHEAF_FOR_ISA(isa, blocked_kernel_for)(type); }

}  // namespace sheaf::impl::cpu
#endif
