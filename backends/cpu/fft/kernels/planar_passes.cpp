// Passes of butterflies whose arrays hold planar numbers. Twiddles, one for each lane, multiply their inputs.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/planar_passes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/odd_butterfly-inl.hpp"
#include "backends/cpu/fft/kernels/places-inl.hpp"
#include "backends/cpu/fft/kernels/planar_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

// From interleaved numbers.
template <class T, int N, class Input>
void first_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  const DirectedPoints<N> inputs(arguments.in_stride, arguments.inverse);
  const int64_t out_stride = arguments.out_stride;
  Input input(arguments);
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, N);
  do {
    input.start(walk.in_item());
    const std::byte* first_in = walk.in();
    std::byte* first_out = walk.out();
    const auto from = inputs.from(first_in);
    const Points<N, std::byte> to(first_out, out_stride);
    butterfly<N>(
        L(), [&](int j) SHEAF_INLINED { return L::load_interleaved(input, from(j)); },
        [&](int k, typename L::Value x) SHEAF_INLINED { L::store(x, to[k]); });
  } while (walk.next());
}

// In place, and always forward: in an inverse, the blocks after the first come out backwards.
template <class T, int N, bool Twiddled>
void middle_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                 Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  const int64_t stride = arguments.out_stride;
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, N);
  do {
    std::byte* first = walk.out();
    const std::byte* twiddles = walk.twiddles();
    const Points<N, std::byte> points(first, stride);
    butterfly<N>(
        L(),
        [&](int j) SHEAF_INLINED { return Twiddled ? L::load_twiddled(points[j], twiddles, j) : L::load(points[j]); },
        [&](int k, typename L::Value x) SHEAF_INLINED { L::store(x, points[k]); });
  } while (walk.next());
}

// From consecutive vectors, to interleaved numbers.
template <class T, int N, class Stored>
void last_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
               Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  const DirectedPoints<N> outputs(arguments.out_stride, arguments.inverse);
  const double scale = arguments.scale;
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, N);
  do {
    const std::byte* from = walk.in();
    std::byte* first_out = walk.out();
    const std::byte* twiddles = walk.twiddles();
    const auto to = outputs.from(first_out);
    const auto load = [&](int j) SHEAF_INLINED {
      return L::times(L::load_twiddled(from + j * L::kBytes, twiddles, j), j == 0 ? scale : 1);
    };
    butterfly<N>(L(), load,
                 [&](int k, typename L::Value x) SHEAF_INLINED { L::template store_interleaved<Stored>(x, to(k)); });
  } while (walk.next());
}

// Its butterflies are on interleaved numbers, which its transposition takes apart at no further cost.
template <class T, int N, class Input>
void transposing_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                      Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  const DirectedPoints<N> inputs(arguments.in_stride, arguments.inverse);
  const int64_t out_stride = arguments.out_stride;
  Input input(arguments);
  PlaceWalk<Input::kBytes> walk(arguments, in, out, count, prefetcher, N);
  do {
    input.start(walk.in_item());
    const std::byte* first_in = walk.in();
    std::byte* first_out = walk.out();
    constexpr int kLanes = PlanarLanes<T>::kCount;
    constexpr int kGroups = (N + kLanes - 1) / kLanes;
    const auto from = inputs.from(first_in);
    Value x[N];
    butterfly<N>(
        L(), [&](int j) SHEAF_INLINED { return input.load(from(j)); }, [&](int k, Value y) SHEAF_INLINED { x[k] = y; });
    const Points<kGroups, std::byte> to(first_out, out_stride);
    unrolled<kGroups>([&]<int Group>(Index<Group>) SHEAF_INLINED {
      constexpr int kFirst = group_start(Group, N, kLanes);
      PlanarLanes<T>::transpose(
          [&](int lane) SHEAF_INLINED { return x[kFirst + column_in_planar_lane(lane, kLanes, sizeof(T))]; },
          [&](int scalar, Value y) SHEAF_INLINED { L::store(y, to[Group] + scalar * L::kBytes); });
    });
  } while (walk.next());
}

template <class T, Stage S>
void odd_pass(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
              Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  const auto points = static_cast<int>(arguments.length);
  const int64_t in_stride = S == Stage::middle ? arguments.out_stride : arguments.in_stride;
  const int64_t out_stride = arguments.out_stride;
  const bool backwards = S != Stage::middle && arguments.inverse;
  const bool twiddled = arguments.twiddles != nullptr;
  PlaceWalk<L::kBytes> walk(arguments, in, out, count, prefetcher, points);
  do {
    const auto load = [&, from = S == Stage::middle ? walk.out() : walk.in(), twiddles = walk.twiddles()](int j)
                          SHEAF_INLINED {
                            if constexpr (S == Stage::first)
                              return L::load_interleaved(PlainInput<T>(arguments), from + j * in_stride);
                            if (j == 0) return L::times(L::load(from), arguments.scale);
                            return L::load_twiddled(from + j * in_stride, twiddles, twiddled ? j : 0);
                          };
    const auto store = [&, first = walk.out()](int k, typename L::Value x) SHEAF_INLINED {
      std::byte* to = first + (backwards && k > 0 ? points - k : k) * out_stride;
      S == Stage::last ? L::template store_interleaved<T>(x, to) : L::store(x, to);
    };
    odd_butterfly<odd_radix_outputs(true)>(L(), points, static_cast<const T*>(arguments.table), load, store);
  } while (walk.next());
}

template <class T>
void multiply(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
              Prefetcher* /*prefetcher*/) {
  using L = PlanarLanes<T>;
  const int64_t run_bytes = arguments.length;
  for (int64_t first = 0; first < run_bytes; first += L::kBytes) {
    const typename L::Value factor = L::load(static_cast<const std::byte*>(arguments.table) + first);
    for (int64_t at = first; at < count * run_bytes; at += run_bytes)
      L::store(L::multiply(L::load(in + at), factor), out + at);
  }
}

// Each is compiled for several types, so there are few; most lengths have one of these factors.
constexpr bool has_fused_butterfly(int points) {
  return has_butterfly(16) && has_butterfly(points) && points <= 24 &&
         (points % 4 == 0 || points == 5 || points == 7 || points == 15);
}

template <class T, int N>
void add_fused_kernels(RadixKernels& kernels) {
  for_each_storage<T>([&]<class Stored>(Stored /*type*/, Real real) {
    using Input = FusedInput<T, Stored>;
    const auto index = static_cast<int>(real);
    if constexpr (N <= 8) kernels.fused_first_pass[index] = first_pass<T, N, Input>;
    if constexpr (N >= PlanarLanes<T>::kCount) kernels.fused_transposing_pass[index] = transposing_pass<T, N, Input>;
    if constexpr (has_planar_butterfly(N)) kernels.fused_last_pass[index] = last_pass<T, N, Stored>;
  });
}

template <class T>
void add_kernels(KernelSet& set) {
  set.lanes = PlanarLanes<T>::kCount;
  set.vector_bytes = PlanarLanes<T>::kBytes;
  set.odd_radix = {odd_pass<T, Stage::first>, odd_pass<T, Stage::middle>, odd_pass<T, Stage::last>,
                   odd_pass<T, Stage::middle>};
  set.multiply = multiply<T>;
  unrolled<kLargestButterfly + 1>([&]<int N>(Index<N>) {
    RadixKernels& kernels = set.radices[N];
    if constexpr (has_planar_butterfly(N))
      kernels = {first_pass<T, N, PlainInput<T>>, middle_pass<T, N, true>, last_pass<T, N, T>,
                 middle_pass<T, N, false>};
    if constexpr (has_butterfly(N) && N >= PlanarLanes<T>::kCount)
      kernels.transposing_pass = transposing_pass<T, N, PlainInput<T>>;
    if constexpr (has_fused_butterfly(N)) add_fused_kernels<T, N>(kernels);
  });
}

}  // namespace

void add_planar_pass_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_planar_pass_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_planar_pass_kernels)(set, real);
}
#endif
