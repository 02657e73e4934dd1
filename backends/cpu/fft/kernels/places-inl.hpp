// How a pass walks its list of places: the addresses of each butterfly, and the prefetching on the way.

#if defined(SHEAF_FFT_PLACES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_FFT_PLACES_INL
#undef SHEAF_FFT_PLACES_INL
#else
#define SHEAF_FFT_PLACES_INL
#endif

#include "backends/cpu/fft/kernels/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {

// The addresses of N equally spaced points. Hiding every fourth from the optimiser stops it from keeping an offset
// for each, which would not fit the registers.
template <int N, class Byte>
class Points {
 public:
  HWY_INLINE Points(Byte* first, int64_t stride) : stride_(stride) {
    unrolled<kGroups>([&]<int Group>(Index<Group>) SHEAF_ALWAYS_INLINE {
      asm("" : "+r"(first));
      groups_[Group] = first;
      if constexpr (Group + 1 < kGroups) first += 4 * stride;
    });
  }

  HWY_INLINE Byte* operator[](int index) const { return groups_[index / 4] + index % 4 * stride_; }

 private:
  static constexpr int kGroups = (N + 3) / 4;
  Byte* groups_[kGroups];
  int64_t stride_;
};

// One side of a forward butterfly. An inverse takes all points but the first backwards on one of its sides, so that one
// kernel with one set of constants serves both directions.
template <int N>
class DirectedPoints {
 public:
  HWY_INLINE DirectedPoints(int64_t stride, bool inverse)
      : stride_(inverse ? -stride : stride), second_(inverse ? (N - 1) * stride : stride) {}

  // Gives the address of each point.
  template <class Byte>
  HWY_INLINE auto from(Byte* first) const {
    return [first, rest = Points<N - 1, Byte>(first + second_, stride_)](int index)
               SHEAF_ALWAYS_INLINE { return index == 0 ? first : rest[index - 1]; };
  }

 private:
  int64_t stride_, second_;
};

// Prefetches the points of a later butterfly. Where several butterflies or points share a cache line, each fetches only
// its share of the lines.
template <int PointBytes>
HWY_INLINE void fetch_points(const std::byte* first, int64_t stride, int points, int64_t butterfly) {
  constexpr int kSharing = std::max<int>(kCacheLineBytes / PointBytes, 1);
  const int skipped = static_cast<int>(butterfly & (kSharing - 1));
  first += skipped * stride;
#pragma GCC unroll 4
  for (int point = 0; point < points; point += kSharing, first += kSharing * stride) {
    for (int line = 0; line < PointBytes; line += kCacheLineBytes) __builtin_prefetch(first + line, 0, 3);
  }
}

// A copy in each kernel would lengthen the build. Since it is static, callers know which registers it leaves alone.
template <int PointBytes>
HWY_NOINLINE static void fetch_ahead(const KernelArguments& arguments, const std::byte* in, const std::byte* out,
                                     const ButterflyPlace* place, int points) {
  // Places are three words, so this counts them modulo a power of two.
  const int64_t turn = reinterpret_cast<intptr_t>(place) / int64_t{sizeof(int64_t)};
  if (const int ahead = arguments.in_lookahead)
    fetch_points<PointBytes>(in + place[ahead].in, arguments.in_stride, points, turn);
  if (const int ahead = arguments.out_lookahead)
    fetch_points<PointBytes>(out + place[ahead].out, arguments.out_stride, points, turn);
  asm volatile("");
}

// Goes through the butterflies of all items, and fetches memory on the way.
template <int PointBytes, bool MayLookAhead = true>
class PlaceWalk {
 public:
  HWY_INLINE PlaceWalk(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                       Prefetcher* prefetcher, int points)
      : arguments_(arguments),
        in_(in),
        out_(out),
        twiddles_(arguments.twiddles),
        place_(arguments.places.data()),
        end_(place_ + arguments.places.size()),
        count_(count),
        meter_(prefetcher, MayLookAhead && arguments.in_lookahead + arguments.out_lookahead > 0),
        points_(points) {}

  HWY_INLINE const std::byte* in_item() const { return in_; }
  HWY_INLINE const std::byte* in() const { return in_ + place_->in; }
  HWY_INLINE std::byte* out() const { return out_ + place_->out; }
  HWY_INLINE const std::byte* twiddles() const { return twiddles_ + place_->twiddles; }

  // Moves to the next butterfly, and returns false after the last. The list is never empty.
  HWY_INLINE bool next() {
    if (meter_.report(points_ * PointBytes) && MayLookAhead)
      fetch_ahead<PointBytes>(arguments_, in_, out_, place_, points_);
    if (++place_ != end_) return true;
    in_ += arguments_.in_step;
    out_ += arguments_.out_step;
    place_ = arguments_.places.data();
    return --count_ > 0;
  }

 private:
  const KernelArguments& arguments_;
  const std::byte* in_;
  std::byte* out_;
  const std::byte* twiddles_;
  const ButterflyPlace *place_, *end_;
  int64_t count_;
  WorkMeter meter_;
  int points_;
};

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
