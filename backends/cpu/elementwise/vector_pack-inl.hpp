// The element-wise steps for one instruction set, and the pack of one vector that they run on.

#if defined(SHEAF_ELEMENTWISE_VECTOR_PACK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_ELEMENTWISE_VECTOR_PACK_INL
#undef SHEAF_ELEMENTWISE_VECTOR_PACK_INL
#else
#define SHEAF_ELEMENTWISE_VECTOR_PACK_INL
#endif

#include <hwy/highway.h>

#include <cmath>

#include "backends/common/arithmetic.hpp"
#include "backends/common/elementwise/steps.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE::steps {

namespace hn = hwy::HWY_NAMESPACE;

#define SHEAF_STEP HWY_INLINE
#include "backends/common/elementwise/steps-inl.hpp"

template <class T>
struct VectorPack {
  using Tag = hn::ScalableTag<T>;
  using Value = hn::Vec<Tag>;
  static constexpr int kWidth = static_cast<int>(hn::MaxLanes(Tag()));

  static HWY_INLINE Value all(T value) { return hn::Set(Tag(), value); }

  static HWY_INLINE Value load(const T* from, int64_t stride = 1) {
    if (HWY_LIKELY(stride == 1)) return hn::LoadU(Tag(), from);
    T lanes[kWidth];
    for (int lane = 0; lane < kWidth; ++lane) lanes[lane] = from[lane * stride];
    return hn::LoadU(Tag(), lanes);
  }

  static HWY_INLINE void store(Value value, T* to, int64_t stride = 1) {
    if (HWY_LIKELY(stride == 1)) return hn::StoreU(value, Tag(), to);
    T lanes[kWidth];
    hn::StoreU(value, Tag(), lanes);
    for (int lane = 0; lane < kWidth; ++lane) to[lane * stride] = lanes[lane];
  }

  static HWY_INLINE Two<Value> load_pairs(const T* from) {
    Value low = load(from);
    Value high = load(from + kWidth);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    // Compilers would load each twice.
    asm("" : "+v"(low.raw), "+v"(high.raw));
#endif
    return {hn::ConcatEven(Tag(), high, low), hn::ConcatOdd(Tag(), high, low)};
  }

  static HWY_INLINE void store_pairs(Two<Value> pairs, T* to) {
#if HWY_TARGET == HWY_AVX3
    // Two shuffles, where Highway 1.0 takes six.
    const hn::RebindToUnsigned<Tag> indices;
    const auto lane = hn::Iota(indices, 0);
    const auto low = hn::OddEven(hn::ShiftRight<1>(lane) + hn::Set(indices, kWidth), hn::ShiftRight<1>(lane));
    const auto high = low + hn::Set(indices, kWidth / 2);
    if constexpr (sizeof(T) == 4) {
      store(Value{_mm512_permutex2var_ps(pairs.first.raw, low.raw, pairs.second.raw)}, to);
      store(Value{_mm512_permutex2var_ps(pairs.first.raw, high.raw, pairs.second.raw)}, to + kWidth);
    } else {
      store(Value{_mm512_permutex2var_pd(pairs.first.raw, low.raw, pairs.second.raw)}, to);
      store(Value{_mm512_permutex2var_pd(pairs.first.raw, high.raw, pairs.second.raw)}, to + kWidth);
    }
#else
    hn::StoreInterleaved2(pairs.first, pairs.second, Tag(), to);
#endif
  }

  static HWY_INLINE Value reversed(Value value) { return hn::Reverse(Tag(), value); }
  static HWY_INLINE Value plus_product(Value sum, Value a, Value b) { return hn::MulAdd(a, b, sum); }
  static HWY_INLINE Value minus_product(Value sum, Value a, Value b) { return hn::NegMulAdd(a, b, sum); }
  static HWY_INLINE Value quotient_or_zero(Value a, Value b) {
    const auto is_zero = hn::Eq(b, all(0));
    return hn::Div(hn::IfThenZeroElse(is_zero, a), hn::IfThenElse(is_zero, all(1), b));
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE::steps
HWY_AFTER_NAMESPACE();

#endif
