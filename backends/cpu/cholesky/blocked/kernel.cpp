// The kernels of cholesky.blocked. Those for solves and quadratic forms cut the right-hand sides into strips.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cholesky/blocked/kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "backends/cpu/cholesky/blocked/kernel.hpp"
#include "backends/cpu/cholesky/blocked/substitution-inl.hpp"
#include "backends/cpu/cholesky/core/log_determinant-inl.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

template <class T, bool Complex>
struct Blocked {
  using D = hn::ScalableTag<T>;
  using F = Broadcasting<D, Complex>;
  using Solver = Substitution<F>;
  static constexpr int kParts = F::kParts, kItems = F::kItems;
  static constexpr int64_t kWidth = Solver::kStripWidth;
  static constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

  static View<T> view(const OneMatrix& matrix) {
    return {static_cast<T*>(matrix.origin), matrix.row * kParts, matrix.col * kParts};
  }
  static bool has_failed(const CholeskyOperands& operands, int64_t item) {
    return operands.info != nullptr && operands.info[item] != 0;
  }

  // Scratch memory has the inverses of the diagonal first, and then the strips.
  static T* strips_in(std::byte* scratch, int64_t order) {
    return reinterpret_cast<T*>(scratch) + 2 * round_up(order, F::kLanes);
  }

  static HWY_NOINLINE void factor(const CholeskyProblem& problem, const CholeskyOperands& operands, int64_t item,
                                  const OneMatrix& l, std::byte* scratch, Prefetcher& prefetcher) {
    const View<T> a = Batch<T, kParts>{operands.a, problem.a}.matrix(item);
    const T shift = problem.shift ? *Batch<T, 1>{operands.shift, *problem.shift}.item(item) : 0;
    operands.info[item] =
        PanelFactorization<F>(problem.order, a, view(l), shift, reinterpret_cast<T*>(scratch), prefetcher).run();
  }

  static HWY_NOINLINE void log_determinant(const CholeskyProblem& problem, const CholeskyOperands& operands,
                                           int64_t item, const OneMatrix& l) {
    T* const result = Batch<T, 1>{operands.log_determinant, *problem.log_determinant}.item(item);
    const hn::CappedTag<T, 1> one_lane;
    const View<T> factor = view(l);
    *result = kNan;
    if (has_failed(operands, item)) return;
    log_determinants(
        one_lane, problem.order,
        [&](int64_t j) HWY_ATTR SHEAF_ALWAYS_INLINE { return hn::LoadU(one_lane, factor.at(j, j)); }, result);
  }

  // A tile's size affects its rounding. So strips depend neither on how threads cut the range nor on which items
  // failed.
  static HWY_NOINLINE void solve(const OneMatrix& l, const RhsRange& range, std::byte* scratch,
                                 Prefetcher& prefetcher) {
    const CholeskyProblem& problem = range.problem;
    const Solver solver(view(l), problem, reinterpret_cast<T*>(scratch), prefetcher);
    T* const x = strips_in(scratch, problem.order);
    T* columns[kWidth];
    for (int64_t first = range.first; first < range.last; first += kWidth) {
      const int64_t width = std::min(kWidth, range.last - first);
      const int64_t count = list_columns(range, first, width, columns);
      if (count == 0) continue;
      if (range.along_lines) return solver.solve_along_lines(columns, count, problem.b.row * kParts, x);
      const GroupsOf<F> strip = Solver::groups_of(columns, count, ceil_div(width, kItems), problem, x);
      strip.pack_rectangles(problem.order, 1, Solver::conjugates(problem));
      solver.solve_strip(x, strip.count);
      strip.unpack_rectangles(problem.order, 1, Solver::conjugates(problem));
    }
  }

  // Lists `width` right-hand sides from `first` on, without those of failed matrices. Returns how many are left.
  static HWY_INLINE int64_t list_columns(const RhsRange& range, int64_t first, int64_t width, T** columns) {
    const Batch<T, kParts> b{range.operands.b, range.problem.b};
    const int64_t rhs_count = range.problem.rhs_count;
    int64_t count = 0;
    for (int64_t item = first / rhs_count, col = first % rhs_count; width > 0; ++item, col = 0) {
      const int64_t end = std::min(rhs_count, col + width);
      width -= end - col;
      if (has_failed(range.operands, item)) continue;
      for (const View<T> matrix = b.matrix(item); col < end; ++col) columns[count++] = matrix.at(0, col);
    }
    return count;
  }

  // A few strips of B are packed once, and then serve all `items`, while they are in the first-level cache.
  static HWY_NOINLINE void quadratic_forms(const OneMatrix& l, const RhsRange& range, int64_t items, std::byte* scratch,
                                           Prefetcher& prefetcher) {
    constexpr int64_t kPackedWidth = BlockedKernel::kStripsPackedTogether * kWidth;
    const CholeskyProblem& problem = range.problem;
    const CholeskyOperands& operands = range.operands;
    const int64_t order = problem.order, first_item = range.first / problem.rhs_count;
    const int64_t first_col = range.first - first_item * problem.rhs_count,
                  last_col = first_col + range.last - range.first;
    const View<T> b = Batch<T, kParts>{operands.b, problem.b}.matrix(first_item);
    T* const x = strips_in(scratch, order);
    T* const packed = x + Solver::kStripVectors * order * F::kSize;
    T* columns[kPackedWidth];
    for (int64_t col = first_col; col < last_col; col += kPackedWidth) {
      const int64_t width = std::min(kPackedWidth, last_col - col);
      for (int64_t j = 0; j < width; ++j) columns[j] = b.at(0, col + j);
      if (!range.along_lines) {
        Solver::groups_of(columns, width, ceil_div(width, kItems), problem, packed)
            .pack_rectangles(order, 1, Solver::conjugates(problem));
      }
      for (int64_t item = first_item; item < first_item + items; ++item) {
        const View<T> results = Batch<T, 1>{operands.quadratic_form, problem.quadratic_form}.matrix(item).from(0, col);
        if (has_failed(operands, item)) {
          for (int64_t j = 0; j < width; ++j) *results.at(0, j) = kNan;
          continue;
        }
        const Solver solver(items == 1 ? view(l) : Batch<T, kParts>{operands.a, problem.a}.matrix(item), problem,
                            reinterpret_cast<T*>(scratch), prefetcher);
        T zero[kParts]{};
        const View<T> mean =
            problem.mean ? Batch<T, kParts>{operands.mean, *problem.mean}.matrix(item) : View<T>{zero, 0, 0};
        for (int64_t j = 0; range.along_lines && j < width; ++j) {
          *results.at(0, j) = one_form(solver, b.from(0, col + j), mean, order, packed, x);
        }
        for (int64_t j = 0; !range.along_lines && j < width; j += kWidth) {
          const int64_t count = std::min(kWidth, width - j);
          with_fixed<Solver::kStripVectors>(ceil_div(count, kItems), [&](auto vectors) HWY_ATTR SHEAF_ALWAYS_INLINE {
            centre<vectors>(packed + j * kParts * order, mean, Solver::conjugates(problem), order, x);
            solver.solve_strip(x, vectors);
            write_squared_norms<vectors>(x, order, results.from(0, j), count);
          });
        }
      }
    }
  }

  template <int Vectors>
  static HWY_INLINE void centre(const T* strip, const View<T> mean, bool conjugate, int64_t order, T* x) {
    for (int64_t i = 0; i < order; ++i) {
      auto element = F::load_real(mean.at(i, 0));
      if constexpr (Complex)
        element = hn::OddEven(hn::Set(D(), conjugate ? -mean.at(i, 0)[1] : mean.at(i, 0)[1]), element);
      SHEAF_UNROLLED for (int v = 0; v < Vectors; ++v) {
        const int64_t at = (v * order + i) * F::kSize;
        F::store(hn::Sub(F::load(strip + at), element), x + at);
      }
    }
  }

  template <int Vectors>
  static HWY_INLINE void write_squared_norms(const T* x, int64_t order, const View<T> results, int64_t count) {
    hn::Vec<D> sums[Vectors];
    SHEAF_UNROLLED for (int v = 0; v < Vectors; ++v) sums[v] = hn::Zero(D());
    for (int64_t i = 0; i < order; ++i) {
      SHEAF_UNROLLED for (int v = 0; v < Vectors; ++v) {
        const auto number = F::load(x + (v * order + i) * F::kSize);
        sums[v] = hn::MulAdd(number, number, sums[v]);
      }
    }
    T lanes[Vectors * F::kSize];
    const bool stores_vectors = !Complex && results.col == 1 && count == Vectors * kItems;
    SHEAF_UNROLLED for (int v = 0; v < Vectors; ++v) {
      if constexpr (Complex) sums[v] = hn::Add(sums[v], hn::Reverse2(D(), sums[v]));
      F::store(sums[v], (stores_vectors ? results.origin : lanes) + v * F::kSize);
    }
    for (int64_t j = 0; !stores_vectors && j < count; j = opaque(j + 1)) *results.at(0, j) = lanes[j * kParts];
  }

  // The quadratic form of a single column, solved along the lines of L.
  static HWY_NOINLINE T one_form(const Solver& solver, const View<T> b, const View<T> mean, int64_t order, T* centred,
                                 T* scratch) {
    for (int64_t i = 0; i < order; i = opaque(i + 1)) {
      for (int part = 0; part < kParts; ++part) centred[i * kParts + part] = b.at(i, 0)[part] - mean.at(i, 0)[part];
    }
    solver.solve_along_lines(&centred, 1, kParts, scratch);
    T sum = 0;
    for (int64_t at = 0; at < order * kParts; at = opaque(at + 1)) sum += centred[at] * centred[at];
    return sum;
  }

  static constexpr BlockedKernel kEntry{kItems, Solver::kStripVectors, kHasFusedMultiplyAdd, factor, log_determinant,
                                        solve,  quadratic_forms};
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
