// Kernels with a batch item in each lane. They work in place on a buffer of registers, each of which holds the same
// scalar of all those items; two in a row are a planar vector.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/across_items.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "backends/cpu/fft/kernels/places-inl.hpp"
#include "backends/cpu/fft/kernels/planar_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

// Calls body(address, buffer, slots, weigh) for each place of each group of items. Lanes past the last item repeat it.
template <class T, class Memory, class Buffer, class Body>
HWY_INLINE void for_each_run(const KernelArguments& arguments, Memory* items, int64_t item_step, Buffer* buffer,
                             int64_t buffer_step, int64_t count, Prefetcher* prefetcher, const Body& body) {
  using L = Lanes<T>;
  constexpr int kLanes = PlanarLanes<T>::kCount;
  const std::span<const ButterflyPlace> places = arguments.places;
  const auto* all_slots = static_cast<const int32_t*>(arguments.table);
  const std::byte* weights = arguments.twiddles;
  WorkMeter meter(prefetcher);
  const auto walk = [&](const auto& addresses) SHEAF_INLINED {
    const int32_t* slots = all_slots;
    for (const ButterflyPlace& place : places) {
      meter.report(kLanes * L::kBytes);
      body(addresses(items + place.in), buffer, slots, [&](typename L::Value* runs) SHEAF_INLINED {
        if (weights == nullptr) return;
        const typename L::Value weight = L::load(weights + place.twiddles);
        unrolled<kLanes>([&]<int I>(Index<I>) SHEAF_INLINED { runs[I] = hn::Mul(runs[I], weight); });
      });
      slots += kLanes;
    }
  };
  for (; count >= kLanes; count -= kLanes, items += kLanes * item_step, buffer += buffer_step) {
    walk([&](Memory* first) SHEAF_INLINED {
      return [lanes = Points<kLanes, Memory>(first, item_step)](int lane) SHEAF_INLINED { return lanes[lane]; };
    });
  }
  if (count == 0) return;
  int64_t offsets[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = std::min<int64_t>(lane, count - 1) * item_step;
  walk([&](Memory* first)
           SHEAF_INLINED { return [&, first](int lane) SHEAF_INLINED { return first + offsets[lane]; }; });
}

template <class T, class Stored>
void gather_items(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                  Prefetcher* prefetcher) {
  using L = Lanes<T>;
  const auto body = [](const auto& address, std::byte* buffer, const int32_t* slots, const auto& weigh) SHEAF_INLINED {
    typename L::Value runs[PlanarLanes<T>::kCount];
    unrolled<PlanarLanes<T>::kCount>([&]<int I>(Index<I>) SHEAF_INLINED {
      runs[I] = cpu::HWY_NAMESPACE::load_widened<Stored>(typename L::Tag(), address(I));
    });
    weigh(runs);
    PlanarLanes<T>::transpose([&](int lane) SHEAF_INLINED { return runs[lane]; },
                              [&](int scalar, typename L::Value x)
                                  SHEAF_INLINED { L::store(x, buffer + slots[scalar]); });
  };
  for_each_run<T>(arguments, in, arguments.in_step, out, arguments.out_step, count, prefetcher, body);
}

template <class T, class Stored>
void scatter_items(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                   Prefetcher* prefetcher) {
  using L = Lanes<T>;
  const auto body = [](const auto& address, const std::byte* buffer, const int32_t* slots,
                       const auto& weigh) SHEAF_INLINED {
    typename L::Value runs[PlanarLanes<T>::kCount];
    PlanarLanes<T>::transpose([&](int scalar) SHEAF_INLINED { return L::load_once(buffer + slots[scalar]); },
                              [&](int lane, typename L::Value x) SHEAF_INLINED { runs[lane] = x; });
    weigh(runs);
    unrolled<PlanarLanes<T>::kCount>([&]<int I>(Index<I>) SHEAF_INLINED { store_as<T, Stored>(runs[I], address(I)); });
  };
  for_each_run<T>(arguments, out, arguments.out_step, in, arguments.in_step, count, prefetcher, body);
}

// Items that are neighbouring columns in memory need no transposition. Each place is one element of them all; the last
// vector of columns overlaps its neighbour if it must, and fewer columns than one go through a copy.
template <class T, bool Complex, bool Gathers>
void move_columns(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                  Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  constexpr int kLanes = PlanarLanes<T>::kCount;
  constexpr int kParts = Complex ? 2 : 1;
  constexpr int64_t kElementBytes = kParts * sizeof(T);
  const typename L::Tag tag;
  const auto* slots = static_cast<const int32_t*>(arguments.table);
  const auto* weights = reinterpret_cast<const T*>(arguments.twiddles);
  const int64_t buffer_step = Gathers ? arguments.out_step : arguments.in_step;
  const int64_t last = (count - kLanes) * kElementBytes;
  WorkMeter meter(prefetcher);
  for (const ButterflyPlace& place : arguments.places) {
    meter.report(count * kElementBytes);
    if (const int ahead = arguments.in_lookahead) {
      const std::byte* row = (Gathers ? in : out) + (&place)[ahead].in;
      for (int64_t at = 0; at < count * kElementBytes; at += kCacheLineBytes) __builtin_prefetch(row + at, 0, 3);
    }
    const int64_t re_slot = slots[0];
    const int64_t im_slot = slots[kParts - 1];
    const Value re_weight = L::all(weights[0]);
    const Value im_weight = L::all(weights[kParts - 1]);
    const auto gather = [&](const std::byte* from, std::byte* buffer) SHEAF_INLINED {
      const Value low = L::load(from);
      if constexpr (!Complex) return L::store(hn::Mul(low, re_weight), buffer + re_slot);
      const Value high = L::load(from + L::kBytes);
      L::store(hn::Mul(hn::ConcatEven(tag, high, low), re_weight), buffer + re_slot);
      L::store(hn::Mul(hn::ConcatOdd(tag, high, low), im_weight), buffer + im_slot);
    };
    const auto scatter = [&](const std::byte* buffer, std::byte* to) SHEAF_INLINED {
      const Value re = hn::Mul(L::load(buffer + re_slot), re_weight);
      if constexpr (!Complex) return L::store(re, to);
      hn::StoreInterleaved2(re, hn::Mul(L::load(buffer + im_slot), im_weight), tag, reinterpret_cast<T*>(to));
    };
    if (last >= 0) {
      for (int64_t next = 0, buffer = 0; next < count * kElementBytes;
           next += kLanes * kElementBytes, buffer += buffer_step) {
        const int64_t columns = place.in + std::min(next, last);
        Gathers ? gather(in + columns, out + buffer) : scatter(in + buffer, out + columns);
      }
    } else if constexpr (std::byte few[2 * L::kBytes]{}; Gathers) {
      gather(static_cast<std::byte*>(std::memcpy(few, in + place.in, count * kElementBytes)), out);
    } else {
      scatter(in, few);
      std::memcpy(out + place.in, few, count * kElementBytes);
    }
    slots += kParts;
    weights += kParts;
  }
}

template <class T>
void zero_slots(const KernelArguments& arguments, const std::byte* /*in*/, std::byte* out, int64_t count,
                Prefetcher* /*prefetcher*/) {
  const std::span<const int32_t> slots(static_cast<const int32_t*>(arguments.table), arguments.length);
  for (; count > 0; --count, out += arguments.out_step) {
#pragma GCC unroll 4
    for (const int32_t slot : slots) Lanes<T>::store(Lanes<T>::all(0), out + slot);
  }
}

template <class T>
void add_kernels(KernelSet& set) {
  for_each_storage<T>([&]<class Stored>(Stored /*type*/, Real real) {
    set.gather_items[static_cast<int>(real)] = gather_items<T, Stored>;
    set.scatter_items[static_cast<int>(real)] = scatter_items<T, Stored>;
  });
  set.gather_columns = {move_columns<T, false, true>, move_columns<T, true, true>};
  set.scatter_columns = {move_columns<T, false, false>, move_columns<T, true, false>};
  set.zero_slots = zero_slots<T>;
}

}  // namespace

void add_across_item_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_across_item_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_across_item_kernels)(set, real);
}
#endif
