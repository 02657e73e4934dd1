// Arithmetic on complex numbers whose real parts fill one vector and whose imaginary parts fill another. It needs no
// shuffles, and half the loads for twiddles; the price is a shuffle on the way in and one on the way out.

#if defined(SHEAF_FFT_PLANAR_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_FFT_PLANAR_LANES_INL
#undef SHEAF_FFT_PLANAR_LANES_INL
#else
#define SHEAF_FFT_PLANAR_LANES_INL
#endif

#include "backends/cpu/fft/kernels/storage-inl.hpp"
#include "backends/cpu/simd/alternate-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {

template <class T, class D = hn::ScalableTag<T>>
class PlanarLanes {
  using L = Lanes<T, D>;
  using Part = typename L::Value;

 public:
  struct Value {
    Part re, im;
  };
  static constexpr int kElementBytes = L::kElementBytes;
  static constexpr int kBytes = 2 * L::kBytes;
  static constexpr int kCount = 2 * L::kCount;

  static HWY_INLINE Value zero() { return {L::zero(), L::zero()}; }
  static HWY_INLINE Value load(const std::byte* from) { return {L::load_once(from), L::load_once(from + L::kBytes)}; }
  static HWY_INLINE void store(Value value, std::byte* to) {
    L::store(value.re, to);
    L::store(value.im, to + L::kBytes);
  }

  // These shuffle within 16 bytes, so the lanes are in the order of column_in_planar_lane.
  template <class Input>
  static HWY_INLINE Value load_interleaved(const Input& input, const std::byte* from) {
    const Part low = input.load(from);
    const Part high = input.load(from + Input::kBytes);
    return {cpu::HWY_NAMESPACE::alternate_lanes<false>(Tag(), low, high),
            cpu::HWY_NAMESPACE::alternate_lanes<true>(Tag(), low, high)};
  }
  template <class Stored>
  static HWY_INLINE void store_interleaved(Value value, std::byte* to) {
    store_as<T, Stored>(hn::InterleaveLower(Tag(), value.re, value.im), to);
    store_as<T, Stored>(hn::InterleaveUpper(Tag(), value.re, value.im), to + kStoredBytes<T, Stored>);
  }

  // Loads a point of a butterfly, times its twiddle factor. `twiddles` begins with that of the second point.
  static HWY_INLINE Value load_twiddled(const std::byte* from, const std::byte* twiddles, int point) {
    return point == 0 ? load(from) : multiply(load(from), load(twiddles + (point - 1) * kBytes));
  }

  static HWY_INLINE Value multiply(Value x, Value w) {
    return {hn::NegMulAdd(x.im, w.im, hn::Mul(x.re, w.re)), hn::MulAdd(x.im, w.re, hn::Mul(x.re, w.im))};
  }

  // Transposes the scalars of kCount registers, from load(row) to store(column, register). Blocks of 16 bytes go first,
  // so that few registers are alive while each group of columns is finished.
  template <class Load, class Store>
  static HWY_INLINE void transpose(const Load& load, const Store& store) {
    constexpr int kGroup = cpu::HWY_NAMESPACE::kBlockBytes / sizeof(T);
    Part rows[kCount];
    unrolled<kCount>([&]<int I>(Index<I>) SHEAF_ALWAYS_INLINE { rows[I] = load(I); });
    unrolled<kGroup>([&]<int I>(Index<I>)
                         SHEAF_ALWAYS_INLINE { cpu::HWY_NAMESPACE::transpose_blocks(Tag(), rows + I, kGroup); });
    unrolled<kCount>([&]<int I>(Index<I>) SHEAF_ALWAYS_INLINE {
      if constexpr (I % kGroup == 0) cpu::HWY_NAMESPACE::transpose_within_blocks<sizeof(T)>(Tag(), rows + I);
      store(I, rows[I]);
    });
  }

  static HWY_INLINE Value add(Value a, Value b) { return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)}; }
  static HWY_INLINE Value sub(Value a, Value b) { return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)}; }
  static HWY_INLINE Value times(Value a, double c) { return {L::times(a.re, c), L::times(a.im, c)}; }
  static HWY_INLINE Value times_add(Value a, double c, Value b) {
    return {L::times_add(a.re, c, b.re), L::times_add(a.im, c, b.im)};
  }
  // b − i·a and b + i·a.
  static HWY_INLINE Value plus_turned(Value b, Value a) { return {hn::Add(b.re, a.im), hn::Sub(b.im, a.re)}; }
  static HWY_INLINE Value minus_turned(Value b, Value a) { return {hn::Sub(b.re, a.im), hn::Add(b.im, a.re)}; }

 private:
  using Tag = typename L::Tag;
};

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
