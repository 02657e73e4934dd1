// A real line of N·m points is N columns of m. These passes go between the half spectra of the columns and that of the
// line: a twiddle and a butterfly across bin k of the columns give its bins k + m·q. Those past the middle stand for
// their mirror images.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/spectrum_passes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/places-inl.hpp"
#include "backends/cpu/fft/kernels/planar_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

template <class T, int N>
inline constexpr int kGroups = (N + PlanarLanes<T>::kCount - 1) / PlanarLanes<T>::kCount;
template <class T, int N, int Group>
inline constexpr int kFirstColumn = group_start(Group, N, PlanarLanes<T>::kCount);

// The vectors of the line's spectrum that a butterfly has. `place.out` is the first, and `place.in` the lowest mirror
// image.
template <class T, int N, class Byte>
class Bins {
  using L = Lanes<T>;
  using Value = typename L::Value;

 public:
  HWY_INLINE Bins(Byte* line, const ButterflyPlace& place, int64_t stride)
      : low_(line + place.out, stride), high_(line + place.in, stride) {}

  template <class Input>
  HWY_INLINE Value load(const Input& input, int q) const {
    return 2 * q < N ? input.load(low_[q]) : mirrored(input.load(high_[N - 1 - q]));
  }
  template <class Stored>
  HWY_INLINE void store(int q, Value x) const {
    2 * q < N ? store_as<T, Stored>(x, low_[q]) : store_as<T, Stored>(mirrored(x), high_[N - 1 - q]);
  }

 private:
  static HWY_INLINE Value mirrored(Value x) { return hn::Xor(L::reversed(x), L::pairs(0.0, -0.0)); }

  Points<N - N / 2, Byte> low_;
  Points<N / 2, Byte> high_;
};

// For each place, group and bin: `table` has the offsets of two registers in the array, and `twiddles` a planar vector.
template <class T, int N, class Stored>
void joining_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                  Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Planar = PlanarLanes<T>;
  using Value = typename L::Value;
  const int64_t stride = arguments.out_stride;
  WorkMeter meter(prefetcher);
  for (; count > 0; --count, in += arguments.in_step, out += arguments.out_step) {
    const auto* slots = static_cast<const int32_t*>(arguments.table);
    const std::byte* twiddles = arguments.twiddles;
    for (const ButterflyPlace& place : std::span(arguments.places)) {
      meter.report(N * L::kBytes);
      Value x[N];
      unrolled<kGroups<T, N>>([&]<int Group>(Index<Group>) SHEAF_INLINED {
        Value parts[Planar::kCount];
        unrolled<L::kCount>([&]<int Bin>(Index<Bin>) SHEAF_INLINED {
          const auto [re, im] =
              Planar::multiply({L::load_once(in + slots[2 * Bin]), L::load_once(in + slots[2 * Bin + 1])},
                               Planar::load(twiddles + Bin * Planar::kBytes));
          parts[2 * Bin] = re;
          parts[2 * Bin + 1] = im;
        });
        Planar::transpose([&](int part) SHEAF_INLINED { return parts[part]; },
                          [&](int lane, Value y) SHEAF_INLINED { x[kFirstColumn<T, N, Group> + lane] = y; });
        slots += Planar::kCount;
        twiddles += Planar::kCount * L::kBytes;
      });
      const Bins<T, N, std::byte> bins(out, place, stride);
      butterfly<N>(
          L(), [&](int column) SHEAF_INLINED { return x[column]; },
          [&](int q, Value y) SHEAF_INLINED { bins.template store<Stored>(q, y); });
    }
    // The bins that are their own mirror images are real.
    reinterpret_cast<Stored*>(out)[1] = {};
    if (arguments.length % 2 == 0) reinterpret_cast<Stored*>(out)[arguments.length + 1] = {};
  }
}

template <class T>
HWY_INLINE typename Lanes<T>::Value without_imaginary_part(typename Lanes<T>::Value x, int element) {
  const typename Lanes<T>::Tag tag;
  return hn::IfThenZeroElse(hn::Eq(hn::Iota(tag, 0), Lanes<T>::all(2 * element + 1)), x);
}

template <class T, int N, class Input>
void parting_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                  Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Planar = PlanarLanes<T>;
  using Value = typename L::Value;
  const int64_t stride = arguments.in_stride;
  // The imaginary parts of the bins that are their own mirror images are ignored, even if they are NaN.
  const ButterflyPlace* with_first_bin = &arguments.places.front();
  const ButterflyPlace* with_last_bin = N % 2 == 0                  ? with_first_bin
                                        : arguments.length % 2 == 0 ? &arguments.places.back()
                                                                    : nullptr;
  Input input(arguments);
  WorkMeter meter(prefetcher);
  for (; count > 0; --count, in += arguments.in_step, out += arguments.out_step) {
    input.start(in);
    const auto* slots = static_cast<const int32_t*>(arguments.table);
    const std::byte* twiddles = arguments.twiddles;
    for (const ButterflyPlace& place : std::span(arguments.places)) {
      meter.report(N * L::kBytes);
      const Bins<T, N, const std::byte> bins(in, place, stride);
      Value first = bins.load(input, 0);
      Value middle = bins.load(input, N / 2);
      if (&place == with_first_bin) first = without_imaginary_part<T>(first, 0);
      if (&place == with_last_bin) middle = without_imaginary_part<T>(middle, N % 2 == 0 ? 0 : L::kCount - 1);
      Value x[N];
      const auto bin = [&](int q) SHEAF_INLINED {
        if (q == 0) return first;
        return q == N / 2 ? middle : bins.load(input, q);
      };
      butterfly<N>(L(), bin, [&](int k, Value y) SHEAF_INLINED { x[(N - k) % N] = y; });
      unrolled<kGroups<T, N>>([&]<int Group>(Index<Group>) SHEAF_INLINED {
        Value re;
        Planar::transpose([&](int lane) SHEAF_INLINED { return x[kFirstColumn<T, N, Group> + lane]; },
                          [&](int part, Value y) SHEAF_INLINED {
                            if (part % 2 == 0) {
                              re = y;
                              return;
                            }
                            const auto bin = Planar::multiply({re, y}, Planar::load(twiddles + (part - 1) * L::kBytes));
                            L::store(bin.re, out + slots[part - 1]);
                            L::store(bin.im, out + slots[part]);
                          });
        slots += Planar::kCount;
        twiddles += Planar::kCount * L::kBytes;
      });
    }
  }
}

template <class T, int N>
void add_fused_kernels(RadixKernels& kernels) {
  for_each_storage<T>([&]<class Stored>(Stored /*type*/, Real real) {
    kernels.fused_joining_pass[static_cast<int>(real)] = joining_pass<T, N, Stored>;
    kernels.fused_parting_pass[static_cast<int>(real)] = parting_pass<T, N, FusedInput<T, Stored>>;
  });
}

template <class T>
void add_kernels(KernelSet& set) {
  unrolled<kLargestButterfly + 1>([&]<int N>(Index<N>) {
    if constexpr (has_butterfly(N) && N >= PlanarLanes<T>::kCount && N < 32 && (N % 4 != 2 || N == 14)) {
      set.radices[N].joining_pass = joining_pass<T, N, T>;
      set.radices[N].parting_pass = parting_pass<T, N, PlainInput<T>>;
      if constexpr (has_butterfly(16) && N == std::max(PlanarLanes<T>::kCount, 8))
        add_fused_kernels<T, N>(set.radices[N]);
    }
  });
}

}  // namespace

void add_spectrum_pass_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_spectrum_pass_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_spectrum_pass_kernels)(set, real);
}
#endif
