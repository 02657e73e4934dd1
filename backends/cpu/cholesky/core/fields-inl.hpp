// Real and complex arithmetic on vectors, so that each kernel is written once for both and for every layout.
//
// A "field" is a class of static functions. It says how a Value (one vector's worth of numbers) lies in memory, and
// how the product of a Value and a Coefficient is subtracted from a running Sum.

#if defined(SHEAF_CHOLESKY_FIELDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_FIELDS_INL
#undef SHEAF_CHOLESKY_FIELDS_INL
#else
#define SHEAF_CHOLESKY_FIELDS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "backends/common/portable.hpp"
#include "backends/cpu/simd/alternate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
// The instruction sets without fused multiply-add are fallbacks, and get fewer specialised kernels.
inline constexpr bool kHasFusedMultiplyAdd = kHas32Registers || HWY_TARGET == HWY_AVX2;

template <class Tag, bool Complex>
struct FieldBase {
  using D = Tag;
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr bool kComplex = Complex;
  static constexpr int kParts = Complex ? 2 : 1;
  static constexpr int kLanes = static_cast<int>(hn::MaxLanes(D()));
};

// Each lane belongs to another matrix. A complex value is a vector of real parts, then one of imaginary parts.
template <class D, bool Complex>
struct Lanewise : FieldBase<D, Complex> {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int kItems = Lanewise::kLanes;          // numbers in a value
  static constexpr int kSize = kItems * Lanewise::kParts;  // reals in a value

  struct Value {
    V re, im;
  };
  using Sum = Value;
  using Coefficient = Value;

  // Which lane of a register holds that item of a value.
  static constexpr int64_t lane_of(int64_t item) { return item; }

  static HWY_INLINE V load_real(const T* from) { return hn::LoadU(D(), from); }
  static HWY_INLINE V load_inverse(const T* from) { return load_real(from); }
  static HWY_INLINE V load_imaginary(const T* from) { return load_real(from + kItems); }
  static HWY_INLINE Value load(const T* from) {
    return {load_real(from), Complex ? load_imaginary(from) : hn::Zero(D())};
  }
  static HWY_INLINE void store(const Value& value, T* to) {
    hn::StoreU(value.re, D(), to);
    if constexpr (Complex) hn::StoreU(value.im, D(), to + kItems);
  }

  static HWY_INLINE Sum start(const Value& value) { return value; }
  static HWY_INLINE Sum zero() { return {hn::Zero(D()), hn::Zero(D())}; }
  static HWY_INLINE void add(Sum& sum, const Sum& more) { sum = {hn::Add(sum.re, more.re), hn::Add(sum.im, more.im)}; }

  static HWY_INLINE void subtract_real(Sum& sum, const Value& x, V re) {
    sum.re = hn::NegMulAdd(x.re, re, sum.re);
    if constexpr (Complex) sum.im = hn::NegMulAdd(x.im, re, sum.im);
  }

  template <bool Conjugate>
  static HWY_INLINE void subtract_imaginary(Sum& sum, const Value& x, V im) {
    sum.re = Conjugate ? hn::NegMulAdd(x.im, im, sum.re) : hn::MulAdd(x.im, im, sum.re);
    sum.im = Conjugate ? hn::MulAdd(x.re, im, sum.im) : hn::NegMulAdd(x.re, im, sum.im);
  }

  template <bool Conjugate>
  static HWY_INLINE void subtract(Sum& sum, const Value& x, const Coefficient& c) {
    subtract_real(sum, x, c.re);
    if constexpr (Complex) subtract_imaginary<Conjugate>(sum, x, c.im);
  }

  template <bool Conjugate>
  static HWY_INLINE Value finish(const Sum& sum) {
    return sum;
  }

  static HWY_INLINE Value scaled(const Value& value, V factor) {
    return {hn::Mul(value.re, factor), Complex ? hn::Mul(value.im, factor) : value.im};
  }
};

// One ordinary real or complex number.
template <class T, bool Complex>
using Scalar = Lanewise<hn::CappedTag<T, 1>, Complex>;

// As Lanewise, but memory holds complex numbers as users store them, and each load takes their parts apart.
template <class D>
struct Deinterleaving : Lanewise<D, true> {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  using Value = typename Lanewise<D, true>::Value;
  using Lanewise<D, true>::kLanes;

  // Shuffles stay within 16 bytes, so each 16 hold numbers from the first half of a value and then from the second.
  static constexpr int64_t lane_of(int64_t item) {
    constexpr int kRun = 8 / sizeof(T);
    const int64_t within = item % (kLanes / 2);
    return (within / kRun * 2 + item / (kLanes / 2)) * kRun + within % kRun;
  }

  static HWY_INLINE V load_real(const T* from) { return load_part<false>(from); }
  static HWY_INLINE V load_imaginary(const T* from) { return load_part<true>(from); }
  static HWY_INLINE Value load(const T* from) { return {load_real(from), load_imaginary(from)}; }
  static HWY_INLINE void store(const Value& value, T* to) {
    hn::StoreU(hn::InterleaveLower(D(), value.re, value.im), D(), to);
    hn::StoreU(hn::InterleaveUpper(D(), value.re, value.im), D(), to + kLanes);
  }

 private:
  template <bool Imaginary>
  static HWY_INLINE V load_part(const T* from) {
    return alternate_lanes<Imaginary>(D(), hn::LoadU(D(), from), hn::LoadU(D(), from + kLanes));
  }
};

// A value is neighbouring numbers as users store them, and a coefficient is one number, broadcast to all lanes.
template <class D, bool Complex>
struct Broadcasting : FieldBase<D, Complex> {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int kSize = Broadcasting::kLanes;
  static constexpr int kItems = kSize / Broadcasting::kParts;

  using Value = V;
  // Products with a coefficient's imaginary part are summed apart, so that the inner loop shuffles nothing.
  struct Sum {
    V straight, crossed;
  };
  struct Coefficient {
    V re, im;
  };

  static HWY_INLINE V load_real(const T* from) { return hn::Set(D(), *from); }
  static HWY_INLINE V load_inverse(const T* from) { return load_real(from); }
  static HWY_INLINE V load_imaginary(const T* from) { return load_real(from + 1); }
  static HWY_INLINE Value load(const T* from) { return hn::LoadU(D(), from); }
  static HWY_INLINE Coefficient load_coefficient(const T* from) {
    return {load_real(from), Complex ? load_imaginary(from) : hn::Zero(D())};
  }
  static HWY_INLINE void store(Value value, T* to) { hn::StoreU(value, D(), to); }

  static HWY_INLINE Sum start(Value value) { return {value, hn::Zero(D())}; }
  static HWY_INLINE Sum zero() { return start(hn::Zero(D())); }
  static HWY_INLINE void add(Sum& sum, const Sum& more) {
    sum = {hn::Add(sum.straight, more.straight), hn::Add(sum.crossed, more.crossed)};
  }

  static HWY_INLINE void subtract_real(Sum& sum, Value x, V re) { sum.straight = hn::NegMulAdd(x, re, sum.straight); }

  template <bool Conjugate>
  static HWY_INLINE void subtract_imaginary(Sum& sum, Value x, V im) {
    sum.crossed = hn::NegMulAdd(x, im, sum.crossed);
  }

  template <bool Conjugate>
  static HWY_INLINE void subtract(Sum& sum, Value x, const Coefficient& c) {
    subtract_real(sum, x, c.re);
    if constexpr (Complex) subtract_imaginary<Conjugate>(sum, x, c.im);
  }

  // 1 in the lanes of real parts, -1 in those of imaginary parts.
  static HWY_INLINE V conjugator() { return hn::OddEven(hn::Set(D(), T{-1}), hn::Set(D(), T{1})); }

  template <bool Conjugate>
  static HWY_INLINE Value finish(const Sum& sum) {
    if constexpr (Complex) {
      const V swapped = hn::Reverse2(D(), sum.crossed);
      return Conjugate ? hn::MulAdd(swapped, conjugator(), sum.straight)
                       : hn::NegMulAdd(swapped, conjugator(), sum.straight);
    } else {
      return sum.straight;
    }
  }

  static HWY_INLINE Value scaled(Value value, V factor) { return hn::Mul(value, factor); }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
