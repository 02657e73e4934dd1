#include "backends/cpu/convolution/column_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/convolution/column_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/butterflies-inl.hpp"
#include "backends/cpu/fft/kernels/places-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

// The inverse of a transform is the forward one between two exchanges of the real and imaginary parts. The buffer
// stays exchanged from the product to the last pass, so all butterflies and twiddle factors are forward ones.
template <class Value>
HWY_INLINE Value exchanged(Value x) {
  return {x.im, x.re};
}

template <class T>
HWY_INLINE auto in_every_lane(const T* number) {
  using Tag = typename Lanes<T>::Tag;
  return typename PlanarLanes<T>::Value{hn::Set(Tag(), number[0]), hn::Set(Tag(), number[1])};
}

template <class T>
HWY_INLINE auto twiddled(typename PlanarLanes<T>::Value x, const T* twiddles, int point) {
  return point == 0 ? x : PlanarLanes<T>::multiply(x, in_every_lane(twiddles + 2 * point));
}

// While a panel is loaded or stored, the same row of the next is fetched. It lies right after it.
template <class T, class Byte>
HWY_INLINE Byte* fetching_next(Byte* row) {
  constexpr int kBytes = PlanarLanes<T>::kBytes;
  for (int at = kBytes; at < 2 * kBytes; at += kCacheLineBytes)
    __builtin_prefetch(row + at + kCacheLineBytes - 1, 0, 2);
  return row;
}

// The rows in memory of the points of one butterfly after the other. A point without a row is at `elsewhere`.
template <class Byte>
class RowWalk {
 public:
  HWY_INLINE RowWalk(const ColumnPass& pass, const ColumnRows& rows, Byte* memory, Byte* elsewhere)
      : row_(rows.first),
        row_step_(pass.butterflies),
        count_(rows.count),
        stride_(rows.stride),
        memory_(memory),
        elsewhere_(elsewhere) {}

  HWY_INLINE Byte* operator[](int point) const {
    const int64_t row = row_ + point * row_step_;
    return static_cast<uint64_t>(row) < count_ ? memory_ + row * stride_ : elsewhere_;
  }
  HWY_INLINE void next() {
    ++row_;
    // The optimiser would keep a row and an address for each point, which do not fit the registers.
    asm("" : "+r"(row_), "+r"(row_step_));
  }

 private:
  int64_t row_, row_step_;
  uint64_t count_;
  int64_t stride_;
  Byte *memory_, *elsewhere_;
};

template <class T, int N>
void enter(const ColumnPass& pass, const ColumnRows& rows, const std::byte* in, std::byte* buffer,
           Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  alignas(L::kBytes) static constexpr std::byte kZeros[L::kBytes] = {};
  const PlainInput<T> input({});
  const int64_t stride = pass.butterflies * L::kBytes;
  const T* twiddles = static_cast<const T*>(pass.twiddles);
  RowWalk<const std::byte> from(pass, rows, in, kZeros);
  WorkMeter meter(prefetcher);
  for (const std::byte* end = buffer + stride; buffer != end; buffer += L::kBytes, twiddles += 2 * N, from.next()) {
    const Points<N, std::byte> to(buffer, stride);
    butterfly<N>(
        L(), [&](int j) SHEAF_ALWAYS_INLINE { return L::load_interleaved(input, fetching_next<T>(from[j])); },
        [&](int k, typename L::Value x) SHEAF_ALWAYS_INLINE { L::store(twiddled(x, twiddles, k), to[k]); });
    meter.report(N);
  }
}

// Its first points are multiplied too, since its twiddle factors carry the scale.
template <class T, int N>
void leave(const ColumnPass& pass, const ColumnRows& rows, const std::byte* buffer, std::byte* out,
           Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  alignas(L::kBytes) std::byte dropped[L::kBytes];
  const int64_t stride = pass.butterflies * L::kBytes;
  const T* twiddles = static_cast<const T*>(pass.twiddles);
  const double scale = twiddles[0];
  RowWalk<std::byte> to(pass, rows, out, dropped);
  WorkMeter meter(prefetcher);
  for (const std::byte* end = buffer + stride; buffer != end; buffer += L::kBytes, twiddles += 2 * N, to.next()) {
    const Points<N, const std::byte> from(buffer, stride);
    butterfly<N>(
        L(),
        [&](int j) SHEAF_ALWAYS_INLINE {
          return j == 0 ? L::times(L::load(from[0]), scale) : twiddled(L::load(from[j]), twiddles, j);
        },
        [&](int k, typename L::Value x)
            SHEAF_ALWAYS_INLINE { L::template store_interleaved<T>(exchanged(x), fetching_next<T>(to[k])); });
    meter.report(N);
  }
}

// Going forward the twiddle factors multiply a butterfly's outputs, and going back its inputs.
template <class T, int N, bool Forward>
void inner_pass(const ColumnPass& pass, std::byte* buffer, int64_t blocks, Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  const int64_t stride = pass.butterflies * L::kBytes;
  const T* first_twiddles = static_cast<const T*>(pass.twiddles);
  WorkMeter meter(prefetcher);
  for (; blocks > 0; --blocks, buffer += (N - 1) * stride) {
    const T* twiddles = first_twiddles;
    for (const std::byte* end = buffer + stride; buffer != end; buffer += L::kBytes, twiddles += 2 * N) {
      const Points<N, std::byte> points(buffer, stride);
      butterfly<N>(
          L(), [&](int j) SHEAF_ALWAYS_INLINE { return twiddled(L::load(points[j]), twiddles, Forward ? 0 : j); },
          [&](int k, typename L::Value x)
              SHEAF_ALWAYS_INLINE { L::store(twiddled(x, twiddles, Forward ? k : 0), points[k]); });
      meter.report(N);
    }
  }
}

template <class T, int N, bool Shared>
void multiply(const ColumnSpectrum& where, const std::byte* spectrum, std::byte* buffer, int64_t blocks,
              Prefetcher* prefetcher) {
  using L = PlanarLanes<T>;
  using Value = typename L::Value;
  const PlainInput<T> input({});
  const auto sign = Lanes<T>::all(where.conjugate ? -0.0 : 0.0);
  const int64_t bin_stride = where.bin_stride;
  WorkMeter meter(prefetcher);
  for (const int64_t *first = where.first_bins, *end = first + blocks; first != end; ++first, buffer += N * L::kBytes) {
    const Points<N, const std::byte> bins(spectrum + *first, bin_stride);
    Value products[N];
    butterfly<N>(
        L(), [&](int j) SHEAF_ALWAYS_INLINE { return L::load(buffer + j * L::kBytes); },
        [&](int k, Value x) SHEAF_ALWAYS_INLINE {
          const Value factor = Shared ? in_every_lane(reinterpret_cast<const T*>(bins[k]))
                                      : L::load_interleaved(input, fetching_next<T>(bins[k]));
          products[k] = exchanged(L::multiply(x, {factor.re, hn::Xor(factor.im, sign)}));
        });
    butterfly<N>(
        L(), [&](int j) SHEAF_ALWAYS_INLINE { return products[j]; },
        [&](int k, Value x) SHEAF_ALWAYS_INLINE { L::store(x, buffer + k * L::kBytes); });
    meter.report(2 * N);
  }
}

template <class T, int... Radices>
constexpr ColumnKernels kKernelsOf[] = {{Radices, enter<T, Radices>, leave<T, Radices>, inner_pass<T, Radices, true>,
                                         inner_pass<T, Radices, false>, multiply<T, Radices, false>,
                                         multiply<T, Radices, true>}...};

// Few machines have SSE4 or the baseline as their best, so those get few radices.
template <class T>
constexpr std::span<const ColumnKernels> listed() {
  if constexpr (HWY_TARGET == HWY_EMU128 || HWY_TARGET == HWY_SSE4) {
    return kKernelsOf<T, 2, 3, 4>;
  } else {
    return kKernelsOf<T, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16>;
  }
}

constexpr std::span<const ColumnKernels> kColumnKernels[] = {listed<float>(), listed<double>()};

}  // namespace
}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu::fft {
static auto column_kernel_lists(int isa) { return *SHEAF_FOR_ISA(isa, kColumnKernels); }
}  // namespace sheaf::impl::cpu::fft

std::span<const sheaf::impl::cpu::ColumnKernels> sheaf::impl::cpu::column_kernels(int isa, Real real) {
  return fft::column_kernel_lists(isa)[real == Real::f32 ? 0 : 1];
}
#endif
