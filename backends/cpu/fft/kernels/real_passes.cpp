// Passes between real points, a register each, and half spectra, in consecutive planar vectors. They may be in place.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/real_passes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/odd_butterfly-inl.hpp"
#include "backends/cpu/fft/kernels/places-inl.hpp"
#include "backends/cpu/fft/kernels/real_butterfly-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

template <class T, int N, class Input>
void real_first_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                     Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Planar = PlanarLanes<T>;
  const int64_t stride = arguments.in_stride;
  Input input(arguments);
  PlaceWalk<L::kBytes, false> walk(arguments, in, out, count, prefetcher, N);
  do {
    input.start(walk.in_item());
    const Points<N, const std::byte> from(walk.in(), stride);
    std::byte* first = walk.out();
    RealButterfly<T>::template forward<N>([&](int point) SHEAF_INLINED { return input.load(from[point]); },
                                          [&](int bin, typename Planar::Value x)
                                              SHEAF_INLINED { Planar::store(x, first + bin * Planar::kBytes); });
  } while (walk.next());
}

template <class T, int N, bool Twiddled, class Stored = T>
void real_last_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                    Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Planar = PlanarLanes<T>;
  const int64_t stride = arguments.out_stride;
  PlaceWalk<L::kBytes, false> walk(arguments, in, out, count, prefetcher, N);
  do {
    const std::byte* first = walk.in();
    const std::byte* twiddles = walk.twiddles();
    const Points<N, std::byte> to(walk.out(), stride);
    RealButterfly<T>::template real_parts<N>(
        [&](int bin) SHEAF_INLINED {
          const std::byte* from = first + bin * Planar::kBytes;
          return Twiddled ? Planar::load_twiddled(from, twiddles, bin) : Planar::load(from);
        },
        [&](int point, typename L::Value x) SHEAF_INLINED { store_as<T, Stored>(x, to[point]); });
  } while (walk.next());
}

template <class T, bool First>
void odd_real_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                   Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  using Planar = PlanarLanes<T>;
  const auto points = static_cast<int>(arguments.length);
  const auto* roots = static_cast<const T*>(arguments.table);
  const int64_t stride = First ? arguments.in_stride : arguments.out_stride;
  const bool twiddled = arguments.twiddles != nullptr;
  PlaceWalk<L::kBytes, false> walk(arguments, in, out, count, prefetcher, points);
  do {
    const std::byte* from = walk.in();
    std::byte* to = walk.out();
    if constexpr (First) {
      const auto load = [&](int point) SHEAF_INLINED { return L::load(from + point * stride); };
      odd_sums<odd_radix_outputs(false), L>(
          points / 2, roots, load(0), mirrored_pairs<L>(points, load),
          [&](Value total) SHEAF_INLINED {
            Planar::store({total, L::zero()}, to);
          },
          [&](int k, Value even, Value odd) SHEAF_INLINED {
            Planar::store({even, hn::Neg(odd)}, to + k * Planar::kBytes);
          });
    } else {
      const auto parts = [&](int k, Value& re, Value& im) SHEAF_INLINED {
        const auto bin = Planar::load_twiddled(from + k * Planar::kBytes, walk.twiddles(), twiddled ? k : 0);
        re = bin.re;
        im = bin.im;
      };
      odd_sums<odd_radix_outputs(false), L>(
          points / 2, roots, L::load(from), parts, [&](Value total) SHEAF_INLINED { L::store(total, to); },
          [&](int point, Value even, Value odd) SHEAF_INLINED {
            L::store(L::add(even, odd), to + point * stride);
            L::store(L::sub(even, odd), to + (points - point) * stride);
          });
    }
  } while (walk.next());
}

template <class T, int N>
void add_fused_kernels(RadixKernels& kernels) {
  for_each_storage<T>([&]<class Stored>(Stored /*type*/, Real real) {
    const auto index = static_cast<int>(real);
    kernels.fused_real_first_pass[index] = real_first_pass<T, N, FusedInput<T, Stored>>;
    kernels.fused_real_last_pass[index] = real_last_pass<T, N, false, Stored>;
    if constexpr (N <= 16) kernels.fused_twiddled_real_last_pass[index] = real_last_pass<T, N, true, Stored>;
  });
}

template <class T>
void add_kernels(KernelSet& set) {
  set.odd_radix.real_first_pass = odd_real_pass<T, true>;
  set.odd_radix.real_last_pass = set.odd_radix.twiddled_real_last_pass = odd_real_pass<T, false>;
  unrolled<kLargestButterfly + 1>([&]<int N>(Index<N>) {
    if constexpr (has_butterfly(N)) {
      set.radices[N].real_first_pass = real_first_pass<T, N, PlainInput<T>>;
      set.radices[N].real_last_pass = real_last_pass<T, N, false>;
      if constexpr (N <= 16 && N != 11 && N != 13) set.radices[N].twiddled_real_last_pass = real_last_pass<T, N, true>;
      // Padding and 16-bit data mostly come with powers of two.
      if constexpr (N % 16 == 0) add_fused_kernels<T, N>(set.radices[N]);
    }
  });
}

}  // namespace

void add_real_pass_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_real_pass_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_real_pass_kernels)(set, real);
}
#endif
