// Conjugation and scaling of vectors, in which a complex element is two neighbouring lanes.

#if defined(SHEAF_MATRIX_TERM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_MATRIX_TERM_INL
#undef SHEAF_MATRIX_TERM_INL
#else
#define SHEAF_MATRIX_TERM_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/matrix/kernels.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Part, class V>
HWY_INLINE hn::Vec<Part> lower(Part part, V v) {
  if constexpr (std::is_same_v<V, hn::Vec<Part>>) {
    return v;
  } else {
    return lower(part, hn::LowerHalf(hn::Half<hn::DFromV<V>>(), v));
  }
}

// Applies one Factor. Without `General` it is real, and may multiply by 1.
template <class T, bool General>
class Term {
 public:
  HWY_INLINE explicit Term(const Factor& factor)
      : scales_(opaque(!factor.is_one())), rotates_(opaque(factor.alpha.im != 0)) {
    const D d;
    re_ = hn::Set(d, static_cast<T>(factor.alpha.re));
    if constexpr (General) {
      const auto imaginary_signs = hn::OddEven(hn::SignBit(d), hn::Zero(d));
      const auto conjugation = factor.conjugate ? imaginary_signs : hn::Zero(d);
      re_ = scales_ ? hn::Xor(re_, conjugation) : conjugation;
      im_ =
          hn::Xor(hn::Set(d, static_cast<T>(-factor.alpha.im)), hn::Xor(imaginary_signs, hn::Reverse2(d, conjugation)));
    }
  }

  // `Part` is a whole vector of T or a fraction of one.
  template <class Part>
  HWY_INLINE hn::Vec<Part> apply(Part part, hn::Vec<Part> v) const {
    if constexpr (General) {
      if (!scales_) return hn::Xor(v, lower(part, re_));
      if constexpr (hn::MaxLanes(Part()) > 1) {
        if (rotates_) return hn::MulAdd(hn::Reverse2(part, v), lower(part, im_), hn::Mul(v, lower(part, re_)));
      }
    }
    return hn::Mul(v, lower(part, re_));
  }

 private:
  using D = hn::ScalableTag<T>;

  hn::Vec<D> re_;                  // with the conjugation; only its signs if there is no scaling
  hn::Vec<D> im_ = hn::Zero(D());  // multiplies the other part
  bool scales_, rotates_;
};

// A Term of a sum, which may multiply by 1, and so needs no branch.
template <class T, bool Complex>
class Addend {
 public:
  HWY_INLINE explicit Addend(const Factor& factor) {
    const D d;
    re_ = hn::Set(d, static_cast<T>(factor.alpha.re));
    if constexpr (Complex) {
      const auto imaginary_signs = hn::OddEven(hn::SignBit(d), hn::Zero(d));
      const auto conjugation = factor.conjugate ? imaginary_signs : hn::Zero(d);
      const auto im = hn::Set(d, static_cast<T>(-factor.alpha.im));
      const bool rotates = factor.alpha.im != 0;
      re_ = hn::Xor(re_, conjugation);
      // A real factor adds 0 times -0, which changes no number, and never multiplies an infinity by zero.
      im_ = rotates ? hn::Xor(im, hn::Xor(imaginary_signs, hn::Reverse2(d, conjugation))) : hn::SignBit(d);
      const Bytes bytes;
      alignas(16) uint8_t swapped[16];
      for (size_t index = 0; index < sizeof swapped; ++index) swapped[index] = index ^ sizeof(T);
      swap_ = hn::BitCast(d, rotates ? hn::LoadDup128(bytes, swapped) : hn::Set(bytes, 0x80));
    }
  }

  template <class Part>
  HWY_INLINE hn::Vec<Part> times(Part part, hn::Vec<Part> v) const {
    return crossed(part, v, hn::Mul(v, lower(part, re_)));
  }

  template <class Part>
  HWY_INLINE hn::Vec<Part> times_plus(Part part, hn::Vec<Part> v, hn::Vec<Part> sum) const {
    return crossed(part, v, hn::MulAdd(v, lower(part, re_), sum));
  }

 private:
  using D = hn::ScalableTag<T>;
  using Bytes = hn::Repartition<uint8_t, D>;

  template <class Part>
  HWY_INLINE hn::Vec<Part> crossed(Part part, hn::Vec<Part> v, hn::Vec<Part> sum) const {
    if constexpr (Complex) {
      const hn::Repartition<uint8_t, Part> bytes;
      const auto other = hn::TableLookupBytesOr0(hn::BitCast(bytes, v), hn::BitCast(bytes, lower(part, swap_)));
      return hn::MulAdd(hn::BitCast(part, other), lower(part, im_), sum);
    } else {
      return sum;
    }
  }

  hn::Vec<D> re_, im_ = hn::Zero(D()), swap_ = hn::Zero(D());
};

// A "finish" is what a kernel that moves elements does to them on the way: `apply` takes vectors of any lane type,
// with the address of the second source's elements.

template <int Unit>
struct Keep {
  static constexpr int kUnit = Unit, kSources = 1;
  static constexpr bool kComputes = false;

  explicit Keep(const Factors& /*factors*/) {}

  static BoxKernel among(const MovingKernels& kernels) { return kernels.keeping(kUnit); }

  template <class D>
  HWY_INLINE hn::Vec<D> apply(D /*d*/, hn::Vec<D> v, const std::byte* /*second*/) const {
    return v;
  }
};

template <class T, bool Complex, int Sources>
class Compute {
 public:
  static constexpr int kUnit = sizeof(T) * (Complex ? 2 : 1), kSources = Sources;
  static constexpr bool kComputes = true;

  HWY_INLINE explicit Compute(const Factors& factors) : first_(factors[0]), second_(factors[Sources - 1]) {}

  static BoxKernel among(const MovingKernels& kernels) {
    return kernels.computing({sizeof(T) == 4 ? Real::f32 : Real::f64, Complex}, Sources);
  }

  template <class D>
  HWY_INLINE hn::Vec<D> apply(D d, hn::Vec<D> v, const std::byte* second) const {
    const hn::Repartition<T, D> reals;
    if constexpr (Sources == 2) {
      const auto scaled = second_.times(reals, hn::LoadU(reals, reinterpret_cast<const T*>(second)));
      return hn::BitCast(d, first_.times_plus(reals, hn::BitCast(reals, v), scaled));
    } else {
      return hn::BitCast(d, first_.apply(reals, hn::BitCast(reals, v)));
    }
  }

 private:
  std::conditional_t<Sources == 2, Addend<T, Complex>, Term<T, Complex>> first_, second_;
};

// Kernel<Finish>::run for each finish. Narrow targets compute in a separate step, to keep the library small.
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

// Matrices that are too small to gain from 64-byte vectors use the kernels of AVX2, to keep the library small.
inline constexpr bool kBorrowsNarrowKernels = HWY_TARGET == HWY_AVX3 && (HWY_TARGETS & HWY_AVX2) != 0;

template <template <class> class Kernel, int LeastUnit = 2, bool Computes = (HWY_MAX_BYTES > 16)>
constexpr auto narrow_kernels() {
  if constexpr (kBorrowsNarrowKernels) {
    return KernelsByType<decltype(&Kernel<Keep<4>>::run)>{};
  } else {
    return moving_kernels<Kernel, 2, LeastUnit, Computes>();
  }
}

// The ISA that has them.
inline int narrow_isa(int isa) {
  return highway_target(isa) == HWY_AVX3 && (HWY_TARGETS & HWY_AVX2) != 0 ? isa + 1 : isa;
}

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
