#if defined(SHEAF_SIMD_ALTERNATE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_SIMD_ALTERNATE_INL
#undef SHEAF_SIMD_ALTERNATE_INL
#else
#define SHEAF_SIMD_ALTERNATE_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// In each 16 bytes, the even (or odd) lanes of `first` and then those of `second`. InterleaveLower and InterleaveUpper
// undo it. For floats and doubles.
template <bool Odd, class D>
HWY_INLINE hn::Vec<D> alternate_lanes(D d, hn::Vec<D> first, hn::Vec<D> second) {
  constexpr size_t kBytes = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>);
  if constexpr (sizeof(hn::TFromD<D>) == 8) {
    return Odd ? hn::InterleaveUpper(d, first, second) : hn::InterleaveLower(d, first, second);
  } else if constexpr (kBytes <= 16) {
    return Odd ? hn::ConcatOdd(d, second, first) : hn::ConcatEven(d, second, first);
#if HWY_TARGET == HWY_AVX3
  } else if constexpr (kBytes == 64) {
    return {_mm512_shuffle_ps(first.raw, second.raw, Odd ? 0xDD : 0x88)};
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  } else {
    return {_mm256_shuffle_ps(first.raw, second.raw, Odd ? 0xDD : 0x88)};
#endif
  }
}

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
