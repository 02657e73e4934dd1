// Packing: copies between a user's matrices, in any layout, and scratch memory in which each lane of a vector comes
// from another matrix. The code is in packing.cpp, so that it is compiled once for all kernels.

#if defined(SHEAF_CHOLESKY_PACKING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_PACKING_INL
#undef SHEAF_CHOLESKY_PACKING_INL
#else
#define SHEAF_CHOLESKY_PACKING_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/cholesky/core/fields-inl.hpp"
#include "backends/cpu/cholesky/core/views.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// A distance in the matrices, and the same distance in scratch memory. Both count reals.
struct Steps {
  int64_t matrix, scratch;

  HWY_INLINE Steps operator+(Steps other) const { return {matrix + other.matrix, scratch + other.scratch}; }
  HWY_INLINE Steps operator*(int64_t count) const { return {matrix * count, scratch * count}; }
};

// A group is as many matrices as a value of the field has numbers. A matrix may be listed several times, to fill one.
template <class F>
struct Groups {
  using T = typename F::T;

  T* const* matrices;
  int64_t offset;  // from each of those pointers to the first element to move
  int64_t count;
  int64_t adjacent;  // in this many leading groups, each matrix starts one element after the one before
  T* scratch;
  int64_t scratch_stride;  // from one group to the next
  Steps row, col;

  // These move the lower triangle, and touch nothing above it.
  void pack_triangles(int64_t order) const;
  void unpack_triangles(int64_t order) const;

  void pack_rectangles(int64_t rows, int64_t cols, bool conjugate) const;
  void unpack_rectangles(int64_t rows, int64_t cols, bool conjugate) const;
};

// All real fields store a value alike, so they share their packing.
template <class F>
using GroupsOf = Groups<std::conditional_t<F::kComplex, F, Lanewise<typename F::D, false>>>;

// Where the matrices of a round are: the few groups that a kernel packs at a time. Lanes past the end of the batch
// repeat its last matrix: they compute and store the same as its own lane.
template <class F>
class RoundOperand {
  using T = typename F::T;

 public:
  RoundOperand(const void* data, const BatchStrides& strides, T* scratch, int64_t scratch_stride, int64_t scratch_row,
               int64_t scratch_col)
      : batch_{data, strides},
        groups_{.matrices = listed_,
                .offset = 0,
                .count = 0,
                .adjacent = 0,
                .scratch = scratch,
                .scratch_stride = scratch_stride,
                .row = {strides.row * F::kParts, scratch_row},
                .col = {strides.col * F::kParts, scratch_col}} {}

  HWY_INLINE const GroupsOf<F>& locate(int64_t first, int64_t count, int64_t col) {
    const BatchStrides& strides = batch_.strides;
    // Evenly spaced matrices are listed once, and later rounds add an offset.
    if (strides.by_pointer || count != listed_count_) list(first, count);
    groups_.offset = ((first - listed_first_) * strides.batch + col * strides.col) * F::kParts;
    return groups_;
  }

 private:
  HWY_NOINLINE void list(int64_t first, int64_t count) {
    const auto batch = batch_;
    groups_.count = ceil_div(count, F::kItems);
    groups_.adjacent = batch.strides.batch == 1 ? count / F::kItems : 0;
    for (int64_t item = 0; item < count; ++item) listed_[item] = batch.item(first + item);
    std::fill(listed_ + count, listed_ + groups_.count * F::kItems, listed_[count - 1]);
    listed_first_ = first;
    listed_count_ = count;
  }

  const Batch<T, F::kParts> batch_;
  GroupsOf<F> groups_;
  int64_t listed_first_ = 0, listed_count_ = 0;
  T* listed_[kMostMatricesPerRound];
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
