// Loads and stores of the fused kernels, which convert 16-bit data and pad with zeros, and of their plain twins.

#if defined(SHEAF_FFT_STORAGE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_FFT_STORAGE_INL
#undef SHEAF_FFT_STORAGE_INL
#else
#define SHEAF_FFT_STORAGE_INL
#endif

#include <cstring>

#include "backends/cpu/fft/kernels/lanes-inl.hpp"
#include "backends/cpu/simd/convert-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {

template <class T, class Stored>
inline constexpr int kStoredBytes = Lanes<T>::kBytes / sizeof(T) * sizeof(Stored);

template <class T, class Stored>
HWY_INLINE void store_as(typename Lanes<T>::Value x, std::byte* to) {
  using Tag = typename Lanes<T>::Tag;
  using Lane = cpu::HWY_NAMESPACE::LaneOf<Stored>;
  const hn::Rebind<Lane, Tag> stored;
  if constexpr (std::is_same_v<Stored, BFloat16>) {
    // Any NaN here is the default one, as in a scale, or came from bf16. Its low half is zero, so it needs no test.
    const hn::Repartition<uint16_t, Tag> halves;
    const auto rounded = hn::BitCast(halves, cpu::HWY_NAMESPACE::with_bfloat16_bias(Tag(), x));
    hn::StoreU(hn::LowerHalf(stored, hn::ConcatOdd(halves, rounded, rounded)), stored, reinterpret_cast<Lane*>(to));
  } else {
    hn::StoreU(cpu::HWY_NAMESPACE::rounded_to<Stored>(Tag(), x), stored, reinterpret_cast<Lane*>(to));
  }
}

// The input of a pass that needs no conversion and no padding.
template <class T>
struct PlainInput {
  using Stored = T;
  static constexpr int kBytes = Lanes<T>::kBytes;

  HWY_INLINE explicit PlainInput(const KernelArguments& /*arguments*/) {}
  HWY_INLINE void start(const std::byte* /*item*/) {}
  HWY_INLINE typename Lanes<T>::Value load(const std::byte* from) const { return Lanes<T>::load_once(from); }
  HWY_INLINE T load_scalar(const std::byte* from) const { return *reinterpret_cast<const T*>(from); }
};

// The input of a pass that converts and pads. A load that would pass the end of an item goes to a copy of its last
// bytes, which zeros follow.
template <class T, class StoredType>
class FusedInput {
 public:
  using Stored = StoredType;
  static constexpr int kBytes = kStoredBytes<T, Stored>;

  HWY_INLINE explicit FusedInput(const KernelArguments& arguments) : last_offset_(arguments.in_bytes - kBytes) {}

  HWY_INLINE void start(const std::byte* item) {
    last_ = item + last_offset_;
    std::memcpy(edge_, last_, kBytes);
  }

  HWY_INLINE typename Lanes<T>::Value load(const std::byte* from) const {
    if (HWY_UNLIKELY(from > last_)) from = edge_ + std::min<int64_t>(from - last_, kBytes);
    return cpu::HWY_NAMESPACE::load_widened<Stored>(typename Lanes<T>::Tag(), from);
  }
  HWY_INLINE T load_scalar(const std::byte* from) const { return hn::GetLane(load(from)); }

 private:
  alignas(2 * kBytes) std::byte edge_[2 * kBytes]{};
  int64_t last_offset_;
  const std::byte* last_ = nullptr;
};

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
