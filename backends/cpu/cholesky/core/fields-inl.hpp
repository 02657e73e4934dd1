// The arithmetic that register tiles are written in. A field says how a Value lies in memory, and how products of
// values and Coefficients are taken off a Sum.

#if defined(SHEAF_CHOLESKY_FIELDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_FIELDS_INL
#undef SHEAF_CHOLESKY_FIELDS_INL
#else
#define SHEAF_CHOLESKY_FIELDS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "backends/cpu/cholesky/inlining.hpp"
#include "backends/cpu/simd/alternate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON;
// The targets without it are fallbacks, and get fewer specialisations.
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

  static constexpr int64_t lane_of(int64_t item) { return item; }

  static SHEAF_INLINE V load_real(const T* from) { return hn::LoadU(D(), from); }
  static SHEAF_INLINE V load_inverse(const T* from) { return load_real(from); }
  static SHEAF_INLINE V load_imaginary(const T* from) { return load_real(from + kItems); }
  static SHEAF_INLINE Value load(const T* from) {
    return {load_real(from), Complex ? load_imaginary(from) : hn::Zero(D())};
  }
  static SHEAF_INLINE void store(const Value& value, T* to) {
    hn::StoreU(value.re, D(), to);
    if constexpr (Complex) hn::StoreU(value.im, D(), to + kItems);
  }

  static SHEAF_INLINE Sum start(const Value& value) { return value; }
  static SHEAF_INLINE Sum zero() { return {hn::Zero(D()), hn::Zero(D())}; }
  static SHEAF_INLINE void add(Sum& sum, const Sum& more) {
    sum = {hn::Add(sum.re, more.re), hn::Add(sum.im, more.im)};
  }

  static SHEAF_INLINE void subtract_real(Sum& sum, const Value& x, V re) {
    sum.re = hn::NegMulAdd(x.re, re, sum.re);
    if constexpr (Complex) sum.im = hn::NegMulAdd(x.im, re, sum.im);
  }

  template <bool Conjugate>
  static SHEAF_INLINE void subtract_imaginary(Sum& sum, const Value& x, V im) {
    sum.re = Conjugate ? hn::NegMulAdd(x.im, im, sum.re) : hn::MulAdd(x.im, im, sum.re);
    sum.im = Conjugate ? hn::MulAdd(x.re, im, sum.im) : hn::NegMulAdd(x.re, im, sum.im);
  }

  template <bool Conjugate>
  static SHEAF_INLINE void subtract(Sum& sum, const Value& x, const Coefficient& c) {
    subtract_real(sum, x, c.re);
    if constexpr (Complex) subtract_imaginary<Conjugate>(sum, x, c.im);
  }

  template <bool Conjugate>
  static SHEAF_INLINE Value finish(const Sum& sum) {
    return sum;
  }

  static SHEAF_INLINE Value scaled(const Value& value, V factor) {
    return {hn::Mul(value.re, factor), Complex ? hn::Mul(value.im, factor) : value.im};
  }
};

// One ordinary real or complex number.
template <class T, bool Complex>
using Scalar = Lanewise<hn::CappedTag<T, 1>, Complex>;

// Lanewise complex values that lie in memory as users store them. Inverses are plain vectors.
template <class D>
struct Deinterleaving : Lanewise<D, true> {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  using Value = typename Lanewise<D, true>::Value;
  using Lanewise<D, true>::kLanes;

  // Each 16 bytes of a register have as many numbers from the first vector of a value, and then from the second.
  static constexpr int64_t lane_of(int64_t item) {
    constexpr int kRun = 8 / sizeof(T);
    const int64_t within = item % (kLanes / 2);
    return (within / kRun * 2 + item / (kLanes / 2)) * kRun + within % kRun;
  }

  static SHEAF_INLINE V load_real(const T* from) { return load_part<false>(from); }
  static SHEAF_INLINE V load_imaginary(const T* from) { return load_part<true>(from); }
  static SHEAF_INLINE Value load(const T* from) { return {load_real(from), load_imaginary(from)}; }
  static SHEAF_INLINE void store(const Value& value, T* to) {
    hn::StoreU(hn::InterleaveLower(D(), value.re, value.im), D(), to);
    hn::StoreU(hn::InterleaveUpper(D(), value.re, value.im), D(), to + kLanes);
  }

 private:
  template <bool Imaginary>
  static SHEAF_INLINE V load_part(const T* from) {
    return alternate_lanes<Imaginary>(D(), hn::LoadU(D(), from), hn::LoadU(D(), from + kLanes));
  }
};

// All lanes belong to one matrix: a value is neighbouring numbers as users store them, a coefficient one number.
template <class D, bool Complex>
struct Broadcasting : FieldBase<D, Complex> {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  static constexpr int kSize = Broadcasting::kLanes;
  static constexpr int kItems = kSize / Broadcasting::kParts;

  using Value = V;
  // Products with imaginary parts are kept apart, so that the inner loop shuffles nothing.
  struct Sum {
    V straight, crossed;
  };
  struct Coefficient {
    V re, im;
  };

  static SHEAF_INLINE V load_real(const T* from) { return hn::Set(D(), *from); }
  static SHEAF_INLINE V load_inverse(const T* from) { return load_real(from); }
  static SHEAF_INLINE V load_imaginary(const T* from) { return load_real(from + 1); }
  static SHEAF_INLINE Value load(const T* from) { return hn::LoadU(D(), from); }
  static SHEAF_INLINE Coefficient load_coefficient(const T* from) {
    return {load_real(from), Complex ? load_imaginary(from) : hn::Zero(D())};
  }
  static SHEAF_INLINE void store(Value value, T* to) { hn::StoreU(value, D(), to); }

  static SHEAF_INLINE Sum start(Value value) { return {value, hn::Zero(D())}; }
  static SHEAF_INLINE Sum zero() { return start(hn::Zero(D())); }
  static SHEAF_INLINE void add(Sum& sum, const Sum& more) {
    sum = {hn::Add(sum.straight, more.straight), hn::Add(sum.crossed, more.crossed)};
  }

  static SHEAF_INLINE void subtract_real(Sum& sum, Value x, V re) { sum.straight = hn::NegMulAdd(x, re, sum.straight); }

  template <bool Conjugate>
  static SHEAF_INLINE void subtract_imaginary(Sum& sum, Value x, V im) {
    sum.crossed = hn::NegMulAdd(x, im, sum.crossed);
  }

  template <bool Conjugate>
  static SHEAF_INLINE void subtract(Sum& sum, Value x, const Coefficient& c) {
    subtract_real(sum, x, c.re);
    if constexpr (Complex) subtract_imaginary<Conjugate>(sum, x, c.im);
  }

  // 1 in the lanes of real parts, -1 in those of imaginary parts.
  static SHEAF_INLINE V conjugator() { return hn::OddEven(hn::Set(D(), T{-1}), hn::Set(D(), T{1})); }

  template <bool Conjugate>
  static SHEAF_INLINE Value finish(const Sum& sum) {
    if constexpr (Complex) {
      const V swapped = hn::Reverse2(D(), sum.crossed);
      return Conjugate ? hn::MulAdd(swapped, conjugator(), sum.straight)
                       : hn::NegMulAdd(swapped, conjugator(), sum.straight);
    } else {
      return sum.straight;
    }
  }

  static SHEAF_INLINE Value scaled(Value value, V factor) { return hn::Mul(value, factor); }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
