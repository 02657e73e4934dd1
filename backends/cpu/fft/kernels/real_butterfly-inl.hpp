// Butterflies between real points and half spectra. They are the complex ones, less the terms that are known to be zero
// and the results that nobody takes; the compiler drops both.

#if defined(SHEAF_FFT_REAL_BUTTERFLY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_FFT_REAL_BUTTERFLY_INL
#undef SHEAF_FFT_REAL_BUTTERFLY_INL
#else
#define SHEAF_FFT_REAL_BUTTERFLY_INL
#endif

#include "backends/cpu/fft/kernels/planar_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {

// Of each bin and its mirror image, a real butterfly works with one. This picks them so that whole butterflies of the
// stage next to the spectrum drop out.
constexpr bool stands_for_mirror_image(int bin, int n, bool spectrum_is_input) {
  const int first = first_stage_of(n);
  if (first == n) return 2 * bin <= n;
  const int groups = spectrum_is_input ? n / first : first;
  const int members = n / groups;
  const bool coprime = n / first % smallest_prime_factor(n) != 0;
  int group = bin % groups;
  int member = coprime ? bin % members : bin / groups;
  for (int index = 0; coprime && spectrum_is_input && index < n; ++index) {
    if ((index / groups * groups + index % groups * members) % n != bin) continue;
    group = index % groups;
    member = index / groups;
  }
  if (2 * group % groups != 0) return stands_for_mirror_image(group, groups, spectrum_is_input);
  return coprime || group == 0 ? stands_for_mirror_image(member, members, spectrum_is_input) : member % 2 == 0;
}

template <int N, bool SpectrumIsInput>
inline constexpr uint32_t kStandingBins = [] {
  uint32_t bins = 0;
  for (int bin = 0; bin < N; ++bin) bins |= stands_for_mirror_image(bin, N, SpectrumIsInput) ? 1U << bin : 0;
  return bins;
}();

template <class T, class D = hn::ScalableTag<T>>
class RealButterfly {
  using L = Lanes<T, D>;
  using Register = typename L::Value;
  using Complex = typename PlanarLanes<T, D>::Value;

 public:
  struct Part {
    Register value;
    bool zero;
  };
  struct Value {
    Part re, im;
  };

  // From load(point) to store(bin, value), for the bins to N/2.
  template <int N, class Load, class Store>
  static HWY_INLINE void forward(const Load& load, const Store& store) {
    constexpr uint32_t kStanding = kStandingBins<N, false>;
    butterfly<N>(
        RealButterfly(),
        [&](int point) SHEAF_INLINED {
          return Value{{load(point), false}, nothing()};
        },
        [&](int bin, Value x) SHEAF_INLINED {
          if ((kStanding & (1U << bin)) == 0) return;
          store(std::min(bin, N - bin), Complex{x.re.value, scaled(x.im, 2 * bin > N ? -1 : 1).value});
        });
  }

  // The real parts of the forward transform of load(bin), for the bins to N/2, and zeros.
  template <int N, class Load, class Store>
  static HWY_INLINE void real_parts(const Load& load, const Store& store) {
    constexpr uint32_t kStanding = kStandingBins<N, true>;
    const auto load_bin = [&](int bin) SHEAF_INLINED {
      if ((kStanding & (1U << bin)) == 0) return Value{nothing(), nothing()};
      const Complex x = load(std::min(bin, N - bin));
      return Value{{x.re, false}, 2 * bin % N == 0 ? nothing() : scaled({x.im, false}, 2 * bin > N ? -1 : 1)};
    };
    butterfly<N>(RealButterfly(), load_bin, [&](int point, Value x) SHEAF_INLINED { store(point, x.re.value); });
  }

  static HWY_INLINE Value add(Value a, Value b) { return times_add(b, 1, a); }
  static HWY_INLINE Value sub(Value a, Value b) { return times_add(b, -1, a); }
  static HWY_INLINE Value times(Value a, double c) { return {scaled(a.re, c), scaled(a.im, c)}; }
  static HWY_INLINE Value times_add(Value a, double c, Value b) { return {plus(b.re, c, a.re), plus(b.im, c, a.im)}; }
  static HWY_INLINE Value turn(Value a, double c) { return {scaled(a.im, c), scaled(a.re, -c)}; }
  static HWY_INLINE Value turn_add(Value a, double c, Value b) { return {plus(b.re, c, a.im), plus(b.im, -c, a.re)}; }
  static HWY_INLINE Value turn_sub(Value a, double c, Value b) { return turn_add(a, -c, b); }

 private:
  static HWY_INLINE Part nothing() { return {L::all(0), true}; }
  static HWY_INLINE Part scaled(Part a, double c) { return a.zero ? a : Part{L::times(a.value, c), false}; }
  static HWY_INLINE Part plus(Part b, double c, Part a) {
    return a.zero ? b : b.zero ? scaled(a, c) : Part{PlanarLanes<T, D>::plus(b.value, c, a.value), false};
  }
};

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
