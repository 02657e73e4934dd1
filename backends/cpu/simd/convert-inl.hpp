// Vectors of float or double from and to any storage type, rounded once to nearest even. Highway's own conversions
// truncate bf16, and on some targets saturate or lose infinities.

#if defined(SHEAF_SIMD_CONVERT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_SIMD_CONVERT_INL
#undef SHEAF_SIMD_CONVERT_INL
#else
#define SHEAF_SIMD_CONVERT_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backends/common/half.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kConvertsFloat16 = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

// The lanes that hold a storage type.
template <class Stored>
using LaneOf = std::conditional_t<sizeof(Stored) == 2, uint16_t, Stored>;

template <class To, class From, class Convert>
HWY_INLINE hn::Vec<To> convert_each(To to, From from, hn::Vec<From> v, Convert convert) {
  hn::TFromD<From> before[hn::MaxLanes(From())];
  hn::TFromD<To> after[hn::MaxLanes(From())];
  hn::StoreU(v, from, before);
  for (size_t lane = 0; lane < hn::MaxLanes(From()); ++lane) after[lane] = convert(before[lane]);
  return hn::LoadU(to, after);
}

template <class Stored, class D>
HWY_INLINE hn::Vec<D> load_widened(D d, const std::byte* at) {
  using Wide = hn::TFromD<D>;
  const hn::Rebind<LaneOf<Stored>, D> stored;
  const auto* lanes = reinterpret_cast<const LaneOf<Stored>*>(at);
  if constexpr (std::is_same_v<Stored, Wide>) {
    return hn::LoadU(d, lanes);
  } else if constexpr (std::is_same_v<Wide, double>) {
    return hn::PromoteTo(d, load_widened<Stored>(hn::Rebind<float, D>(), at));
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), hn::LoadU(stored, lanes))));
  } else if constexpr (kConvertsFloat16) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), hn::LoadU(stored, lanes)));
  } else {
    return convert_each(d, stored, hn::LoadU(stored, lanes), [](uint16_t bits) { return Float16{bits}.widen(); });
  }
}

// Keeps 13 bits of the fraction, the last of them set if any were lost. That is exact in f32 wherever a 16-bit type is
// not zero or infinite, and rounds to such a type as the original does.
template <class D>
HWY_INLINE hn::Vec<D> rounded_to_odd(D d, hn::Vec<D> v) {
  const hn::RebindToUnsigned<D> words;
  const auto lost = hn::Set(words, (uint64_t{1} << (52 - 13)) - 1);
  const auto bits = hn::BitCast(words, v);
  return hn::BitCast(d, hn::AndNot(lost, hn::Or(bits, hn::Add(hn::And(bits, lost), lost))));
}

// The upper half of each lane is the number, rounded.
template <class D>
HWY_INLINE auto with_bfloat16_bias(D /*d*/, hn::Vec<D> v) {
  const hn::RebindToUnsigned<D> words;
  const auto bits = hn::BitCast(words, v);
  return hn::Add(bits, hn::Add(hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1)), hn::Set(words, 0x7FFF)));
}

template <class D>
HWY_INLINE auto rounded_to_bfloat16(D d, hn::Vec<D> v) {
  const hn::RebindToUnsigned<D> words;
  const hn::RebindToSigned<D> ints;
  const auto bits = hn::BitCast(words, v);
  const auto is_nan = hn::Gt(hn::BitCast(ints, hn::And(bits, hn::Set(words, 0x7FFFFFFF))), hn::Set(ints, 0x7F800000));
  const auto rounded =
      hn::IfThenElse(hn::RebindMask(words, is_nan), hn::Or(bits, hn::Set(words, 0x400000)), with_bfloat16_bias(d, v));
  return hn::DemoteTo(hn::Rebind<uint16_t, D>(), hn::BitCast(ints, hn::ShiftRight<16>(rounded)));
}

template <class Stored, class D>
HWY_INLINE hn::Vec<hn::Rebind<LaneOf<Stored>, D>> rounded_to(D d, hn::Vec<D> v) {
  using Wide = hn::TFromD<D>;
  const hn::Rebind<LaneOf<Stored>, D> stored;
  if constexpr (std::is_same_v<Stored, Wide>) {
    return v;
  } else if constexpr (std::is_same_v<Stored, float> && HWY_TARGET == HWY_EMU128) {
    return convert_each(stored, d, v, [](double value) { return static_cast<float>(value); });
  } else if constexpr (std::is_same_v<Stored, float>) {
    return hn::DemoteTo(stored, v);
  } else if constexpr (std::is_same_v<Wide, double>) {
    return rounded_to<Stored>(hn::Rebind<float, D>(), rounded_to<float>(d, rounded_to_odd(d, v)));
  } else if constexpr (std::is_same_v<Stored, BFloat16>) {
    return rounded_to_bfloat16(d, v);
  } else if constexpr (kConvertsFloat16) {
    return hn::BitCast(stored, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v));
  } else {
    return convert_each(
        stored, d, v, [](float value) __attribute__((noinline)) { return Float16::from(value).bits; });
  }
}

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
