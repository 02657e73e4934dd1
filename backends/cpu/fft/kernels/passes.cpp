// Passes of butterflies on interleaved numbers. Twiddles multiply their outputs.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/passes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/odd_butterfly-inl.hpp"
#include "backends/cpu/fft/kernels/places-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

template <class L, int N>
HWY_INLINE auto loader(const DirectedPoints<N>& inputs, const std::byte* first) {
  return [from = inputs.from(first)](int j) SHEAF_INLINED { return L::load_once(from(j)); };
}

template <class T, int N, bool Twiddled>
void column_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                 Prefetcher* prefetcher) {
  using L = Lanes<T>;
  const DirectedPoints<N> inputs(arguments.in_stride, arguments.inverse);
  const int64_t out_stride = arguments.out_stride;
  const double scale = arguments.scale;
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, N);
  do {
    const std::byte* first_in = walk.in();
    std::byte* first_out = walk.out();
    const std::byte* twiddles = walk.twiddles();
    const Points<N, std::byte> to(first_out, out_stride);
    butterfly<N>(L(), loader<L>(inputs, first_in), [&](int k, typename L::Value x) SHEAF_INLINED {
      if constexpr (Twiddled) x = k == 0 ? L::times(x, scale) : L::multiply_all(x, twiddles, k - 1);
      L::store(x, to[k]);
    });
  } while (walk.next());
}

template <class T, int N>
void transposing_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                      Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  const DirectedPoints<N> inputs(arguments.in_stride, arguments.inverse);
  const int64_t out_stride = arguments.out_stride;
  const double scale = arguments.scale;
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, N);
  do {
    const std::byte* first_in = walk.in();
    std::byte* first_out = walk.out();
    const std::byte* twiddles = walk.twiddles();
    constexpr int kGroups = (N + L::kCount - 1) / L::kCount;
    Value x[N];
    butterfly<N>(L(), loader<L>(inputs, first_in), [&](int k, Value y) SHEAF_INLINED {
      x[k] = k == 0 ? L::times(y, scale) : L::multiply(y, twiddles + (k - 1) * L::kBytes);
    });
    const Points<kGroups, std::byte> to(first_out, out_stride);
    unrolled<kGroups>([&]<int Group>(Index<Group>) SHEAF_INLINED {
      L::template store_transposed<N, Group>(x, [&](int row) SHEAF_INLINED { return to[Group] + row * L::kBytes; });
    });
  } while (walk.next());
}

template <class T>
void odd_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
              Prefetcher* prefetcher) {
  using L = Lanes<T>;
  const auto points = static_cast<int>(arguments.length);
  const int64_t in_stride = arguments.in_stride;
  const int64_t out_stride = arguments.out_stride;
  const bool twiddled = arguments.twiddles != nullptr;
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, points);
  do {
    odd_butterfly<odd_radix_outputs(false)>(
        L(arguments.inverse), points, static_cast<const T*>(arguments.table),
        [&, from = walk.in()](int j) SHEAF_INLINED { return L::load(from + j * in_stride); },
        [&, to = walk.out(), twiddles = walk.twiddles()](int k, typename L::Value x) SHEAF_INLINED {
          if (twiddled) x = k == 0 ? L::times(x, arguments.scale) : L::multiply_all(x, twiddles, k - 1);
          L::store(x, to + k * out_stride);
        });
  } while (walk.next());
}

template <class T>
void add_kernels(KernelSet& set) {
  set.lanes = Lanes<T>::kCount;
  set.vector_bytes = Lanes<T>::kBytes;
  set.registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM ? 32 : 16;
  set.slowness = HWY_TARGET == HWY_EMU128 ? 3 : HWY_TARGET == HWY_AVX2 ? 1 : 1.2;
  set.odd_radix = {.middle_pass = odd_pass<T>, .last_pass = odd_pass<T>};
  unrolled<kLargestButterfly + 1>([&]<int N>(Index<N>) {
    if constexpr (has_whole_butterfly(N)) set.radices[N].last_pass = column_pass<T, N, false>;
    if constexpr (has_butterfly(N)) {
      set.radices[N].middle_pass = column_pass<T, N, true>;
      if constexpr (N >= Lanes<T>::kCount) set.radices[N].transposing_pass = transposing_pass<T, N>;
    }
  });
}

}  // namespace

void add_pass_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_pass_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_pass_kernels)(set, real);
}
#endif
