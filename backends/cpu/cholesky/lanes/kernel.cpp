// The kernels of cholesky.lanes. PackedRounds applies its arithmetic to copies in scratch memory, and InPlaceRounds to
// the caller's batch-interleaved storage.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/cholesky/lanes/kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/cholesky/core/packing-inl.hpp"
#include "backends/cpu/cholesky/lanes/round_tasks-inl.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

// One thread's rounds, in scratch memory.
template <class T, bool Complex>
class PackedRounds : public RoundTasks<T, Complex, false> {
  using Base = RoundTasks<T, Complex, false>;
  using Base::kLanes, Base::kSize, Base::schedule_, Base::problem_, Base::operands_, Base::order_, Base::l_;
  using typename Base::F, typename Base::Values;

 public:
  static HWY_NOINLINE void run(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t first,
                               int64_t last, std::byte* scratch) {
    PackedRounds rounds(schedule, operands, reinterpret_cast<T*>(scratch));
    rounds.for_each_round(first, last, [&](int64_t item, int64_t count) HWY_ATTR SHEAF_ALWAYS_INLINE {
      rounds.run_round(item, count, item > first);
    });
  }

 private:
  PackedRounds(const LanesSchedule& schedule, const CholeskyOperands& operands, T* scratch)
      : Base(schedule, operands, schedule.group_values() * kSize),
        x_{scratch + schedule.rhs_offset() * kSize, order_ * kSize, {}},
        mean_{scratch + schedule.mean_offset() * kSize, 0, {}},
        matrices_(operands.a, problem_.a, scratch, this->group_stride_, schedule.pitch() * kSize, kSize),
        // An inverse takes the place of the factor, and is unpacked from there.
        sides_(
            problem_.task == CholeskyTask::inverse
                ? RoundOperand<F>(operands.b, problem_.b, scratch, this->group_stride_, schedule.pitch() * kSize, kSize)
                : RoundOperand<F>(operands.b, problem_.b, x_.origin, this->group_stride_, kSize, x_.row)),
        means_(operands.mean, problem_.mean.value_or(BatchStrides{}), mean_.origin, this->group_stride_, kSize, 0) {
    l_ = {scratch, schedule.pitch() * kSize, {}};
    this->inverses_.origin = scratch + schedule.inverses_offset() * kSize;
  }

  HWY_INLINE void run_round(int64_t first, int64_t count, bool follows_another) {
    const bool same_factor = follows_another && problem_.shares_matrix() && !problem_.factors() && this->overwrites_b();
    const GroupsOf<F>& a = matrices_.locate(first, count, 0);
    if (reads_only_diagonal(problem_)) {
      GroupsOf<F> diagonal = a;
      diagonal.row = a.row + a.col;
      diagonal.pack_rectangles(order_, 1, false);
    } else if (!same_factor) {
      a.pack_triangles(order_);
    }
    const bool failed = this->begin(first, count, same_factor);
    if (problem_.stores_factor()) a.unpack_triangles(order_);

    if (problem_.task == CholeskyTask::inverse) {
      this->write_inverse(x_, l_);
      const GroupsOf<F>& b = sides_.locate(first, count, 0);
      return problem_.mirrors ? b.unpack_rectangles(order_, order_, false) : b.unpack_triangles(order_);
    }

    // The substitutions use conj(L). Conjugating B before and after them gives those with L.
    const bool conjugate = Complex && !problem_.conjugate;
    if (problem_.mean) means_.locate(first, count, 0).pack_rectangles(order_, 1, conjugate);
    for (int64_t col = 0; col < problem_.rhs_count; col += schedule_.rhs_per_pass) {
      const int64_t cols = std::min(schedule_.rhs_per_pass, problem_.rhs_count - col);
      const GroupsOf<F>& b = sides_.locate(first, count, col);
      b.pack_rectangles(order_, cols, conjugate);
      if (problem_.mean) this->centre(x_, mean_, x_, cols);
      if (this->goes_forward()) this->template substitute<Complex>(x_, cols, order_, Fixed<1>());
      if (this->goes_backward()) this->template substitute<false>(x_, cols, order_, Fixed<-1>());
      if (this->overwrites_b()) {
        if (failed) restore_failed(b, operands_.info + first, count, cols, conjugate);
        b.unpack_rectangles(order_, cols, conjugate);
      } else {
        this->write_quadratic_forms(x_, first, count, col, cols);
      }
    }
  }

  // Puts B back into the lanes of failed matrices, so that unpacking changes nothing there.
  HWY_NOINLINE void restore_failed(const GroupsOf<F>& groups, const int32_t* info, int64_t count, int64_t cols,
                                   bool conjugate) const {
    for (int64_t item = 0; item < this->groups_ * kLanes; ++item) {
      if (info[std::min(item, count - 1)] == 0) continue;
      const View b{groups.matrices[item] + groups.offset, groups.row.matrix, groups.col.matrix};
      const auto x = x_.shifted(this->lane_offset(item));
      for (int64_t j = 0; j < cols; ++j) {
        for (int64_t i = 0; i < order_; ++i) {
          x.at(j, i)[0] = b.at(i, j)[0];
          if constexpr (Complex) x.at(j, i)[kLanes] = conjugate ? -b.at(i, j)[1] : b.at(i, j)[1];
        }
      }
    }
  }

  const Values x_, mean_;  // x has a row for each right-hand side
  RoundOperand<F> matrices_, sides_, means_;
};

// One thread's rounds of whole groups, in the caller's batch-interleaved memory. Scratch memory is interleaved too.
template <class T, bool Complex>
class InPlaceRounds : RoundTasks<T, Complex, true> {
  using Base = RoundTasks<T, Complex, true>;
  using Base::kSize, Base::schedule_, Base::problem_, Base::operands_, Base::order_, Base::a_, Base::l_;
  using typename Base::Values;
  static constexpr int kParts = Base::F::kParts;

 public:
  static HWY_NOINLINE void run(const LanesSchedule& schedule, const CholeskyOperands& operands, int64_t first,
                               int64_t last, std::byte* scratch) {
    InPlaceRounds rounds(schedule, operands, reinterpret_cast<T*>(scratch));
    rounds.for_each_round(
        first, last, [&](int64_t item, int64_t count) HWY_ATTR SHEAF_ALWAYS_INLINE { rounds.run_round(item, count); });
  }

 private:
  InPlaceRounds(const LanesSchedule& schedule, const CholeskyOperands& operands, T* scratch)
      : Base(schedule, operands, kSize) {
    const int64_t width = schedule.scratch_groups() * kSize;
    l_ = {scratch, schedule.pitch() * width, width};
    this->inverses_ = {scratch + schedule.inverses_offset() * width, {}, width};
    spare_ = {scratch + schedule.rhs_offset() * width, order_ * width, width};
  }

  HWY_INLINE void run_round(int64_t first, int64_t count) {
    a_ = Batch<T, kParts>{operands_.a, problem_.a}.matrix(first);
    if (!schedule_.holds_factor()) l_ = a_;
    const bool failed = this->begin(first, count, false);
    if (problem_.task == CholeskyTask::none) return;
    const Values b = Batch<T, kParts>{operands_.b, problem_.b}.matrix(first);
    if (problem_.task == CholeskyTask::inverse) return this->write_inverse(spare_, b);

    for (int64_t col = 0; col < problem_.rhs_count; col += schedule_.rhs_per_pass) {
      const int64_t cols = std::min(schedule_.rhs_per_pass, problem_.rhs_count - col);
      const Values sides{b.at(0, col), b.col, b.row};  // a row for each right-hand side
      if (this->overwrites_b()) {
        if (failed) copy_failed(sides, spare_, operands_.info + first, count, cols);
        substitute_as_asked(sides, cols);
        if (failed) copy_failed(spare_, sides, operands_.info + first, count, cols);
      } else {
        Values mean{};
        if (problem_.mean) mean = Batch<T, kParts>{operands_.mean, *problem_.mean}.matrix(first);
        this->centre(sides, {mean.origin, 0, mean.row}, spare_, cols);
        substitute_as_asked(spare_, cols);
        this->write_quadratic_forms(spare_, first, count, col, cols);
      }
    }
  }

  // Those of the two substitutions that the task has.
  HWY_NOINLINE void substitute_as_asked(const Values& x, int64_t cols) {
    for (int64_t step = this->goes_forward() ? 1 : -1; step >= (this->goes_backward() ? -1 : 1); step -= 2) {
      if (Complex && problem_.conjugate == (step > 0)) {
        this->template substitute<Complex>(x, cols, order_, step);
      } else {
        this->template substitute<false>(x, cols, order_, step);
      }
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

  // Scratch memory in the shape of B. It keeps the B of failed matrices while their lanes compute, or holds what a task
  // that does not overwrite B solves for.
  Values spare_;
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
