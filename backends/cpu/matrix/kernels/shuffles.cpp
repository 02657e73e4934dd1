// Runs a Shuffle: loads a few vectors, and picks the lanes of each output vector from among all of them. This moves
// whole vectors where no register tile fits: tiny matrices, a few interleaved channels, mirror images and short gaps.

#include "backends/cpu/matrix/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matrix/kernels/shuffles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/matrix/kernels/register_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

template <int Vectors, class Finish>
class Shuffling {
 public:
  static void run(const Box& box, const KernelContext& context, const Shuffle& given) {
    const Shuffle shuffle = given;  // the stores cannot change a copy, so it may stay in registers
    const Finish finish(context.factors);
    V picks[Vectors];
    for (int index = 0; index < Vectors; ++index) {
      Lane lanes[kVectors.lanes];
      for (int lane = 0; lane < kVectors.lanes; ++lane) lanes[lane] = shuffle.picks[index][lane];
      picks[index] = hn::LoadU(D(), lanes);
    }
    const int64_t length = box.size.*shuffle.along.length, period = shuffle.period.*shuffle.along.length;
    const int64_t periods = ceil_div(length, period), last = length - (periods - 1) * period;
    const int64_t in_stride = box.in[0].*shuffle.along.stride, out_stride = box.out.*shuffle.along.stride;
    const int64_t in_step = period * in_stride, out_step = period * out_stride;
    const int64_t in_overlap = (period - last) * in_stride, out_overlap = (period - last) * out_stride;
    Box series = box;
    series.size.*shuffle.along.length = 1;
    WorkMeter meter(context.prefetcher);
    for_each_item<Finish::kSources>(series, [&](Cursor at) HWY_ATTR SHEAF_ALWAYS_INLINE {
      for (int64_t left = periods; left != 0; --left) {
        if (HWY_UNLIKELY(left == 1))
          at = {at.in - in_overlap, kAdds ? at.second - out_overlap : nullptr, at.out - out_overlap};
        run_period(shuffle, picks, finish, at);
        meter.report(shuffle.period_bytes);
        at = {opaque(at.in + in_step), kAdds ? opaque(at.second + out_step) : nullptr, opaque(at.out + out_step)};
      }
    });
  }

 private:
  static constexpr Shuffle::Vectors kVectors{HWY_MAX_BYTES, Finish::kUnit};
  static constexpr bool kAdds = Finish::kSources == 2;

  using Lane = hwy::SignedFromSize<kVectors.lane_bytes>;
  using D = hn::CappedTag<Lane, kVectors.lanes>;
  using V = hn::Vec<D>;

  // Everything is read before anything is written, since the output's vectors may overlap, and may be a source.
  static HWY_INLINE void run_period(const Shuffle& shuffle, const V* picks, const Finish& finish, const Cursor& at) {
    const D d;
    V sources[Vectors], results[Vectors];
#pragma GCC unroll 6
    for (int index = 0; index < Vectors; ++index) {
      sources[index] = load(d, at.in + shuffle.in_offsets[index]);
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
      asm("" : "+v"(sources[index].raw));  // or the compiler loads it again for each use
#endif
    }
    const auto write = [&](auto has_gaps) HWY_ATTR SHEAF_ALWAYS_INLINE {
      const auto stored = [&](int index) HWY_ATTR SHEAF_ALWAYS_INLINE {
        return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&shuffle.stored_lanes[index]));
      };
#pragma GCC unroll 6
      for (int index = 0; index < Vectors && Finish::kComputes; ++index) {
        const auto* from = kAdds ? reinterpret_cast<const Lane*>(at.second + shuffle.out_offsets[index]) : nullptr;
        const V second = !kAdds     ? results[index]
                         : has_gaps ? hn::MaskedLoad(stored(index), d, from)
                                    : hn::LoadU(d, from);
        results[index] = finish.apply(d, results[index], second);
      }
#pragma GCC unroll 6
      for (int index = 0; index < Vectors; ++index) {
        auto* to = reinterpret_cast<Lane*>(at.out + shuffle.out_offsets[index]);
        has_gaps ? hn::BlendedStore(results[index], stored(index), d, to) : hn::StoreU(results[index], d, to);
      }
    };
#pragma GCC unroll 6
    for (int index = 0; index < Vectors; ++index) results[index] = picked<0>(sources, picks[index]);
    if constexpr (kVectors.has_masks) {
      if (HWY_UNLIKELY(shuffle.has_gaps)) return write(std::true_type());
    }
    write(std::false_type());
  }

  // The lanes that `picks` names, as far as they are in the sources from `First` on.
  template <int First>
  static HWY_INLINE V picked(const V* sources, V picks) {
    const D d;
    constexpr int kTaken = HWY_MIN(kVectors.sources_at_once, Vectors - First);
#if HWY_TARGET == HWY_AVX3
    const __m512i first = sources[First].raw, second = sources[First + kTaken - 1].raw;
    V v{kVectors.lane_bytes == 2 ? _mm512_permutex2var_epi16(first, picks.raw, second)
                                 : _mm512_permutex2var_epi32(first, picks.raw, second)};
#else
    V v = hn::And(picks, hn::Set(d, kVectors.lanes - 1));
    if constexpr (kVectors.lane_bytes == 1) {
      v = hn::TableLookupBytes(sources[First], v);
    } else {
      v = hn::TableLookupLanes(sources[First], hn::IndicesFromVec(d, v));
    }
#endif
    if constexpr (First + kTaken < Vectors) {
      const auto is_later = hn::Gt(picks, hn::Set(d, (First + kTaken) * kVectors.lanes - 1));
      v = hn::IfThenElse(is_later, picked<First + kTaken>(sources, picks), v);
    }
    return v;
  }
};

template <int Vectors>
struct With {
  // Keeping bits is the same for all units that are whole lanes.
  template <class Finish>
  using Kernel =
      Shuffling<Vectors,
                std::conditional_t<!Finish::kComputes && (Finish::kUnit > 2 || HWY_MAX_BYTES == 16), Keep<4>, Finish>>;

  static constexpr KernelsByType<ShuffleKernel> kernels() {
    if constexpr (HWY_TARGET == HWY_EMU128 || Vectors > Shuffle::Vectors(HWY_MAX_BYTES, 4).most) {
      return {};
    } else {
      return moving_kernels<Kernel, 2>();
    }
  }
};

}  // namespace

constexpr std::array<KernelsByType<ShuffleKernel>, Shuffle::kMostVectors> kShuffleKernels{
    With<1>::kernels(), With<2>::kernels(), With<3>::kernels(),
    With<4>::kernels(), With<5>::kernels(), With<6>::kernels()};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const KernelsByType<ShuffleKernel>& shuffle_kernels(int isa, int vectors) {
  return (*SHEAF_FOR_ISA(isa, kShuffleKernels))[vectors - 1];
}

}  // namespace sheaf::impl::cpu
#endif
