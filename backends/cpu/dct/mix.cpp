#include "backends/cpu/dct/mix.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/dct/mix.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/machine/prefetcher.hpp"
#include "backends/cpu/simd/isa.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void mix_slots(const fft::KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
               Prefetcher* prefetcher) {
  const hn::ScalableTag<T> tag;
  const std::span<const int32_t> all_slots = arguments.slots;
  const auto* all_weights = reinterpret_cast<const T*>(arguments.weights);
  WorkMeter meter(prefetcher);
  for (; count > 0; --count, in += arguments.in_step, out += arguments.out_step) {
    const T* weights = all_weights;
    for (const int32_t* slots = all_slots.data(); slots != std::to_address(all_slots.end()); slots += 4, weights += 4) {
      meter.report(2 * hn::MaxLanes(tag) * sizeof(T));
      const auto a = hn::Load(tag, reinterpret_cast<const T*>(in + slots[0]));
      const auto b = hn::Load(tag, reinterpret_cast<const T*>(in + slots[1]));
      const auto first = hn::MulAdd(b, hn::Set(tag, weights[1]), hn::Mul(a, hn::Set(tag, weights[0])));
      const auto second = hn::MulAdd(b, hn::Set(tag, weights[3]), hn::Mul(a, hn::Set(tag, weights[2])));
      T* const to[] = {reinterpret_cast<T*>(out + slots[2]), reinterpret_cast<T*>(out + slots[3])};
      hn::Store(first, tag, to[0]);
      hn::Store(second, tag, to[1]);
    }
  }
}

constexpr fft::Kernel kMixKernels[] = {mix_slots<float>, mix_slots<double>};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {
fft::Kernel mix_kernel(int isa, Real real) { return (*SHEAF_FOR_ISA(isa, kMixKernels))[real == Real::f32 ? 0 : 1]; }
}  // namespace sheaf::impl::cpu
#endif
