// The kernels of cholesky.tiny: one for each order, fully unrolled.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cholesky/tiny/kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/cholesky/core/transposes-inl.hpp"
#include "backends/cpu/cholesky/tiny/kernel.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

// Loads, factors, solves and stores F::kItems matrices at a time. The compiler keeps the arrays here in registers.
template <class F, int Order>
class InRegisters {
  using T = typename F::T;
  using D = typename F::D;
  using Value = typename F::Value;
  using Mask = hn::Mask<D>;
  static constexpr int kSize = F::kSize;

 public:
  static HWY_NOINLINE void run(const CholeskyProblem& given, const CholeskyOperands& operands, int64_t first,
                               int64_t last) {
    const CholeskyProblem problem = given;
    const bool factors = problem.factors(), stores_factor = problem.stores_factor();
    const Batch<T, F::kParts> a{operands.a, problem.a}, b{operands.b, problem.b};
    int32_t* const info = operands.info;
    for (int64_t index = first; index < last; index += F::kItems) {
      T cells[Order * Order * kSize];
      const View triangle{cells, Fixed<Order * kSize>(), Fixed<kSize>()};
      move_triangle<Direction::pack>(a.matrix(index), problem.a.batch, triangle);
      DiagonalBlock<F, Order> block;
      block.load(triangle);
      Mask good;
      if (factors) {
        block.factor();
        good = write_info(block, info + index);
        if (stores_factor) {
          block.store(triangle);
          move_triangle<Direction::unpack>(a.matrix(index), problem.a.batch, triangle);
        }
      } else {
        SHEAF_UNROLLED for (int j = 0; j < Order; ++j) block.invert(j);
        good = info == nullptr ? hn::FirstN(D(), F::kItems) : read_info(info + index);
      }
      for (int64_t col = 0; col < problem.rhs_count; ++col) {
        T column[Order * kSize];
        const View<T> numbers = b.matrix(index).from(0, col);
        move_column<Direction::pack>(numbers, problem.b.batch, column);
        solve(block, column, problem.task, problem.conjugate, good);
        move_column<Direction::unpack>(numbers, problem.b.batch, column);
      }
    }
  }

 private:
  // Moves a value whose numbers lie side by side.
  template <Direction Way>
  static HWY_INLINE void move_value(T* numbers, T* cell) {
    if constexpr (F::kItems == 1) {
      F::store(F::load(Way == Direction::pack ? numbers : cell), Way == Direction::pack ? cell : numbers);
    } else {
      Piece<F>::template move_adjacent<Way>(numbers, cell, Piece<F>::sign_for(false));
    }
  }

  template <Direction Way, int Elements>
  static HWY_INLINE void move_line(T* numbers, int64_t batch_stride, T* cells, int step) {
    if constexpr (F::kItems > 1) {
      const auto address = [&](int item) { return numbers + item * batch_stride * F::kParts; };
      Piece<F>::template move<Way, Elements>(address, cells, step, Piece<F>::sign_for(false));
    }
  }

  template <Direction Way, bool Columns, int Length = Order, class Cells>
  static HWY_INLINE void move_lines(View<T> a, int64_t batch_stride, Cells cells) {
    T* origin = opaque(a.origin);
    if constexpr (Columns) {
      constexpr int kCol = Order - Length;
      move_line<Way, Length>(origin + kCol * (F::kParts + a.col), batch_stride, cells.at(kCol, kCol), Order * kSize);
    } else {
      move_line<Way, Length>(origin + (Length - 1) * a.row, batch_stride, cells.at(Length - 1, 0), kSize);
    }
    if constexpr (Length > 1) move_lines<Way, Columns, Length - 1>(a, batch_stride, cells);
  }

  template <Direction Way, class Cells>
  static HWY_INLINE void move_triangle(View<T> a, int64_t batch_stride, Cells cells) {
    if (F::kItems == 1 || batch_stride == 1) {
      SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
        SHEAF_UNROLLED for (int j = 0; j <= i; ++j) move_value<Way>(a.at(i, j), cells.at(i, j));
      }
    } else if (a.row == F::kParts) {
      move_lines<Way, true>(a, batch_stride, cells);
    } else {
      move_lines<Way, false>(a, batch_stride, cells);
    }
  }

  template <Direction Way>
  static HWY_INLINE void move_column(View<T> b, int64_t batch_stride, T* cells) {
    if (F::kItems == 1 || batch_stride == 1) {
      SHEAF_UNROLLED for (int i = 0; i < Order; ++i) move_value<Way>(b.at(i, 0), cells + i * kSize);
    } else {
      move_line<Way, Order>(opaque(b.origin), batch_stride, cells, kSize);
    }
  }

  // The lanes of failed matrices keep B.
  static HWY_INLINE void solve(const DiagonalBlock<F, Order>& block, T* column, CholeskyTask task, bool conjugate,
                               Mask good) {
    const auto sign = conjugate ? hn::SignBit(D()) : hn::Zero(D());
    Value x[Order];
    SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
      x[i] = F::load(column + i * kSize);
      x[i].im = hn::Xor(x[i].im, sign);
    }
    if (task != CholeskyTask::backward) {
      SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
        SHEAF_UNROLLED for (int k = 0; k < i; ++k) F::template subtract<false>(x[i], x[k], block.columns[k][i]);
        x[i] = F::scaled(x[i], block.inverses[i]);
      }
    }
    if (task != CholeskyTask::forward) {
      SHEAF_UNROLLED for (int i = Order - 1; i >= 0; --i) {
        SHEAF_UNROLLED for (int k = Order - 1; k > i; --k) F::template subtract<true>(x[i], x[k], block.columns[i][k]);
        x[i] = F::scaled(x[i], block.inverses[i]);
      }
    }
    SHEAF_UNROLLED for (int i = 0; i < Order; ++i) {
      const Value b = F::load(column + i * kSize);
      F::store({hn::IfThenElse(good, x[i].re, b.re), hn::IfThenElse(good, hn::Xor(x[i].im, sign), b.im)},
               column + i * kSize);
    }
  }

  static HWY_INLINE Mask write_info(const DiagonalBlock<F, Order>& block, int32_t* info) {
    auto least = block.inverses[0];
    SHEAF_UNROLLED for (int j = 1; j < Order; ++j) least = hn::Min(least, block.inverses[j]);
    const Mask good = pivots_are_good(D(), least, block.inverses[Order - 1]);
    if (HWY_LIKELY(hn::AllTrue(D(), good))) {
      std::fill_n(info, F::kItems, 0);
    } else {
      T inverses[Order * F::kItems];
      block.store_inverses(View{inverses, Fixed<0>(), Fixed<F::kItems>()});
      _Pragma("GCC unroll 1") for (int item = 0; item < F::kItems; ++item) info[item] =
          first_bad_pivot(inverses + item, F::kItems, opaque(Order));
    }
    return good;
  }

  static HWY_INLINE Mask read_info(const int32_t* info) {
    const auto minors = hn::LoadU(hn::Rebind<int32_t, D>(), info);
    if constexpr (sizeof(T) == sizeof(int32_t)) {
      return hn::Eq(hn::ConvertTo(D(), minors), hn::Zero(D()));
    } else {
      return hn::Eq(hn::PromoteTo(D(), minors), hn::Zero(D()));
    }
  }
};

template <class T, bool Complex>
struct Tiny {
  using Vectors = Lanewise<hn::ScalableTag<T>, Complex>;

  template <int Order>
  static constexpr TinyKernel kernel() {
    TinyKernel made{nullptr, nullptr, Vectors::kItems};
    if constexpr (Order <= 4 || (kHasFusedMultiplyAdd && !Complex)) {
      made.one_by_one = InRegisters<Scalar<T, Complex>, Order>::run;
    }
    if constexpr (kHasFusedMultiplyAdd && Order > 1 && Order <= (Complex ? 3 : 4))
      made.in_groups = InRegisters<Vectors, Order>::run;
    return made;
  }

  static constexpr TinyKernel kEntry[kLargestTinyOrder] = {kernel<1>(), kernel<2>(), kernel<3>(), kernel<4>(),
                                                           kernel<5>(), kernel<6>(), kernel<7>()};
};

}  // namespace

const TinyKernel* tiny_kernels_for(ElementType type) { return entry_for<Tiny>(type); }

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const TinyKernel& tiny_kernel(int isa, ElementType type, int64_t order) {
  return SHEAF_FOR_ISA(isa, tiny_kernels_for)(type)[order - 1];
}

}  // namespace sheaf::impl::cpu
#endif
