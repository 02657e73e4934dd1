// Packing: copies between a user's matrices, in any layout, and scratch memory in which each lane of a vector comes
// from another matrix. The code is in packing.cpp, so that it is compiled once for all kernels.

#if defined(SHEAF_CHOLESKY_PACKING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_PACKING_INL
#undef SHEAF_CHOLESKY_PACKING_INL
#else
#define SHEAF_CHOLESKY_PACKING_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "backends/cpu/cholesky/core/fields-inl.hpp"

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
  static constexpr bool kIsLanewise = F::kItems == F::kLanes;

  T* const* matrices;
  int64_t offset;  // from each of those pointers to the first element to move
  int64_t count;
  int64_t adjacent;  // in this many leading groups, each matrix starts one element after the one before
  T* scratch;
  int64_t scratch_stride;  // from one group to the next
  Steps row, col;

  // These move the lower triangle, and touch nothing above it.
  void pack_triangles(int64_t order) const requires(kIsLanewise);
  void unpack_triangles(int64_t order) const requires(kIsLanewise);

  void pack_rectangles(int64_t rows, int64_t cols, bool conjugate) const;
  void unpack_rectangles(int64_t rows, int64_t cols, bool conjugate) const;
};

// All real fields store a value alike, so they share their packing.
template <class F>
using GroupsOf = Groups<std::conditional_t<F::kComplex, F, Lanewise<typename F::D, false>>>;

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
