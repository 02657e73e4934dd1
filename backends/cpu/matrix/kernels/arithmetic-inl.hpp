// The arithmetic of all kernels: conjugation, scaling and the sum, on vectors in which a complex element is two
// neighbouring lanes.
//
// Every product and every sum is rounded on its own, and none is a fused multiply-add. So the two terms of an add are
// treated alike, which makes alpha*A + alpha*transpose(A) exactly symmetric, and all kernels give the same bits.

#if defined(SHEAF_MATRIX_ARITHMETIC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_MATRIX_ARITHMETIC_INL
#undef SHEAF_MATRIX_ARITHMETIC_INL
#else
#define SHEAF_MATRIX_ARITHMETIC_INL
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "backends/cpu/matrix/kernels/kernels.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Hides where a value came from, so that the compiler cannot derive it anew.
template <class T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// The first lanes of a vector. Here and below, a `Part` is a whole vector or a fraction of one.
template <class Part, class V>
HWY_INLINE hn::Vec<Part> lower(Part part, V v) {
  if constexpr (std::is_same_v<V, hn::Vec<Part>>) {
    return v;
  } else {
    return lower(part, hn::LowerHalf(hn::Half<hn::DFromV<V>>(), v));
  }
}

// Applies one Factor. With `Complex` the elements may be complex. With `SkipsOne` a factor of 1 multiplies nothing.
template <class T, bool Complex, bool SkipsOne>
class Term {
 public:
  HWY_INLINE explicit Term(const Factor& factor)
      : scales_(!SkipsOne || opaque(!factor.is_one())), rotates_(opaque(factor.im != 0)) {
    const D d;
    re_ = hn::Set(d, static_cast<T>(factor.re));
    if constexpr (Complex) {
      const auto imaginary_signs = hn::OddEven(hn::SignBit(d), hn::Zero(d));
      const auto conjugation = factor.conjugate ? imaginary_signs : hn::Zero(d);
      re_ = scales_ ? hn::Xor(re_, conjugation) : conjugation;
      im_ = hn::Xor(hn::Set(d, static_cast<T>(-factor.im)), hn::Xor(imaginary_signs, hn::Reverse2(d, conjugation)));
    }
  }

  template <class Part>
  HWY_INLINE hn::Vec<Part> apply(Part part, hn::Vec<Part> v) const {
    if (Complex && SkipsOne && !scales_) return hn::Xor(v, lower(part, re_));
    const auto product = hn::Mul(v, lower(part, re_));
    if constexpr (Complex && hn::MaxLanes(Part()) > 1) {
      if (rotates_) return hn::Add(product, hn::Mul(hn::Reverse2(part, v), lower(part, im_)));
    }
    return product;
  }

 private:
  using D = hn::ScalableTag<T>;

  hn::Vec<D> re_;                  // with the conjugation; only its signs if there is no scaling
  hn::Vec<D> im_ = hn::Zero(D());  // multiplies the other part of each element
  bool scales_, rotates_;
};

// A "finish" is what a kernel does to vectors before it stores them. They may have any lane type. `second` holds the
// second source's elements, if there is one.

template <int Unit>
struct Keep {
  static constexpr int kUnit = Unit, kSources = 1;
  static constexpr bool kComputes = false;

  explicit Keep(const Factors& /*factors*/) {}

  template <class D>
  HWY_INLINE hn::Vec<D> apply(D /*d*/, hn::Vec<D> first, hn::Vec<D> /*second*/) const {
    return first;
  }
};

template <class T, bool Complex, int Sources>
class Compute {
 public:
  static constexpr int kUnit = sizeof(T) * (Complex ? 2 : 1), kSources = Sources;
  static constexpr bool kComputes = true;

  HWY_INLINE explicit Compute(const Factors& factors) : first_(factors[0]), second_(factors[Sources - 1]) {}

  template <class D>
  HWY_INLINE hn::Vec<D> apply(D d, hn::Vec<D> first, hn::Vec<D> second) const {
    const hn::Repartition<T, D> reals;
    const auto term = first_.apply(reals, hn::BitCast(reals, first));
    return hn::BitCast(d, Sources == 1 ? term : hn::Add(term, second_.apply(reals, hn::BitCast(reals, second))));
  }

 private:
  Term<T, Complex, Sources == 1> first_, second_;
};

// Kernel<Finish>::run for each finish. With 16-byte vectors a row kernel computes afterwards, to keep the library
// small.
template <template <class> class Kernel, int MostSources, int LeastUnit = 2, bool Computes = (HWY_MAX_BYTES > 16)>
constexpr auto moving_kernels() {
  KernelsByType<decltype(&Kernel<Keep<4>>::run)> kernels{
      {nullptr, Kernel<Keep<4>>::run, Kernel<Keep<8>>::run, Kernel<Keep<16>>::run}, {}};
  if constexpr (LeastUnit == 2) kernels.keep[0] = Kernel<Keep<2>>::run;
  if constexpr (Computes) {
    kernels.compute[0] = {Kernel<Compute<float, false, 1>>::run, Kernel<Compute<double, false, 1>>::run,
                          Kernel<Compute<float, true, 1>>::run, Kernel<Compute<double, true, 1>>::run};
    if constexpr (MostSources == 2) {
      kernels.compute[1] = {Kernel<Compute<float, false, 2>>::run, Kernel<Compute<double, false, 2>>::run,
                            Kernel<Compute<float, true, 2>>::run, Kernel<Compute<double, true, 2>>::run};
    }
  }
  return kernels;
}

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
