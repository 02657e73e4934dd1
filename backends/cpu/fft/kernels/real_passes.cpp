// Passes between real points, a register each, and half spectra, in consecutive planar vectors. They may be in place.
// The last pass gives the real parts of a forward transform, which its caller turns into an inverse by conjugating.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/real_passes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/butterflies-inl.hpp"
#include "backends/cpu/fft/kernels/listing-inl.hpp"
#include "backends/cpu/fft/kernels/odd_butterfly-inl.hpp"
#include "backends/cpu/fft/kernels/places-inl.hpp"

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
    const auto load = [&](int point) SHEAF_ALWAYS_INLINE {
      return typename Planar::Value{input.load(from[point]), L::zero()};
    };
    butterfly<N, recording::Form::real_points>(
        Planar(), load,
        [&](int bin, typename Planar::Value x) SHEAF_ALWAYS_INLINE { Planar::store(x, first + bin * Planar::kBytes); });
  } while (walk.next());
}

template <class T, int N, bool Twiddled, class Stored>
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
    butterfly<N, recording::Form::real_parts>(
        Planar(),
        [&](int bin) SHEAF_ALWAYS_INLINE {
          const std::byte* from = first + bin * Planar::kBytes;
          return Twiddled ? Planar::load_twiddled(from, twiddles, bin) : Planar::load(from);
        },
        [&](int point, typename Planar::Value x) SHEAF_ALWAYS_INLINE { store_as<T, Stored>(x.re, to[point]); });
  } while (walk.next());
}

// Either pass for any odd prime `length`, with `coefficients`.
template <class T, bool First>
void odd_real_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                   Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  using Planar = PlanarLanes<T>;
  const auto points = static_cast<int>(arguments.length);
  const auto* roots = reinterpret_cast<const T*>(arguments.coefficients);
  const int64_t stride = First ? arguments.in_stride : arguments.out_stride;
  const bool twiddled = arguments.twiddles != nullptr;
  PlaceWalk<L::kBytes, false> walk(arguments, in, out, count, prefetcher, points);
  do {
    const std::byte* from = walk.in();
    std::byte* to = walk.out();
    if constexpr (First) {
      const auto load = [&](int point) SHEAF_ALWAYS_INLINE { return L::load(from + point * stride); };
      odd_sums<odd_radix_outputs(false), L>(
          points / 2, roots, load(0), mirrored_pairs<L>(points, load),
          [&](Value total) SHEAF_ALWAYS_INLINE {
            Planar::store({total, L::zero()}, to);
          },
          [&](int k, Value even, Value odd) SHEAF_ALWAYS_INLINE {
            Planar::store({even, hn::Neg(odd)}, to + k * Planar::kBytes);
          });
    } else {
      const auto parts = [&](int k, Value& re, Value& im) SHEAF_ALWAYS_INLINE {
        const auto bin = Planar::load_twiddled(from + k * Planar::kBytes, walk.twiddles(), twiddled ? k : 0);
        re = bin.re;
        im = bin.im;
      };
      odd_sums<odd_radix_outputs(false), L>(
          points / 2, roots, L::load(from), parts, [&](Value total) SHEAF_ALWAYS_INLINE { L::store(total, to); },
          [&](int point, Value even, Value odd) SHEAF_ALWAYS_INLINE {
            L::store(L::add(even, odd), to + point * stride);
            L::store(L::sub(even, odd), to + (points - point) * stride);
          });
    }
  } while (walk.next());
}

constexpr KernelList listed() {
  KernelList list;
  list.add<KernelKind::real_first_pass>([]<class T, int N, class Memory>() {
    if constexpr (N == kAnyLength) {
      return odd_real_pass<T, true>;
    } else {
      return real_first_pass<T, N, Memory>;
    }
  });
  list.add<KernelKind::real_last_pass>([]<class T, int N, class Memory>() {
    if constexpr (N == kAnyLength) {
      return odd_real_pass<T, false>;
    } else {
      return real_last_pass<T, N, false, typename Memory::Stored>;
    }
  });
  list.add<KernelKind::twiddled_real_last_pass>([]<class T, int N, class Memory>() {
    if constexpr (N == kAnyLength) {
      return odd_real_pass<T, false>;
    } else {
      return real_last_pass<T, N, true, typename Memory::Stored>;
    }
  });
  return list;
}

constexpr KernelEntries kKernels = kEntriesOf<listed>;

}  // namespace
}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu::fft {
KernelEntries real_pass_kernels(int isa) { return *SHEAF_FOR_ISA(isa, kKernels); }
}  // namespace sheaf::impl::cpu::fft
#endif
