// A butterfly of any odd prime, in loops. It serves the primes that have no unrolled one, at a cost that grows with
// their square.

#if defined(SHEAF_FFT_ODD_BUTTERFLY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_FFT_ODD_BUTTERFLY_INL
#undef SHEAF_FFT_ODD_BUTTERFLY_INL
#else
#define SHEAF_FFT_ODD_BUTTERFLY_INL
#endif

#include "backends/cpu/fft/kernels/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {

// The sums that complex and real butterflies share. pair(j, even, odd) gives the two terms of point j, from 1 to
// `half`. `first` plus all even terms goes to total(). Then bin(k, even, odd) gets, for each k from 1 to `half`,
// `first` plus the even terms times their cosines, and the odd terms times their sines. `roots` has those cosines and
// sines, for `Outputs` bins at a time.
template <int Outputs, class L, class T, class Pair, class Total, class Bin>
HWY_INLINE void odd_sums(int half, const T* roots, typename L::Value first, const Pair& pair, const Total& total,
                         const Bin& bin) {
  using Value = typename L::Value;
  Value evens[kLargestOddRadix / 2];
  Value odds[kLargestOddRadix / 2];
  // One long sum of like terms would round the same way each time, and miss the error bound.
  constexpr int kRunTerms = 8;
  Value runs = L::zero();
  Value run = first;
  for (int j = 0; j < half; ++j) {
    pair(j + 1, evens[j], odds[j]);
    run = L::add(run, evens[j]);
    if (j % kRunTerms == kRunTerms - 1) {
      runs = L::add(runs, run);
      run = L::zero();
    }
  }
  total(L::add(runs, run));
  for (int k = 1; k <= half; k += Outputs) {
    Value even[Outputs];
    Value odd[Outputs];
    unrolled<Outputs>([&]<int I>(Index<I>) SHEAF_ALWAYS_INLINE {
      even[I] = first;
      odd[I] = L::zero();
    });
    for (int j = 0; j < half; ++j, roots += 2 * Outputs) {
      unrolled<Outputs>([&]<int I>(Index<I>)
                            SHEAF_ALWAYS_INLINE { even[I] = L::times_add(evens[j], roots[2 * I], even[I]); });
      unrolled<Outputs>([&]<int I>(Index<I>)
                            SHEAF_ALWAYS_INLINE { odd[I] = L::times_add(odds[j], roots[2 * I + 1], odd[I]); });
    }
    unrolled<Outputs>([&]<int I>(Index<I>) SHEAF_ALWAYS_INLINE {
      if (k + I <= half) bin(k + I, even[I], odd[I]);
    });
  }
}

// The `pair` for odd_sums that gives the sum and the difference of each point and its mirror image.
template <class L, class Load>
HWY_INLINE auto mirrored_pairs(int points, const Load& load) {
  return [points, &load](int j, typename L::Value& sum, typename L::Value& difference) SHEAF_ALWAYS_INLINE {
    const typename L::Value low = load(j);
    const typename L::Value high = load(points - j);
    sum = L::add(low, high);
    difference = L::sub(low, high);
  };
}

template <int Outputs, class L, class T, class Load, class Store>
HWY_INLINE void odd_butterfly(const L& lanes, int points, const T* roots, const Load& load, const Store& store) {
  using Value = typename L::Value;
  odd_sums<Outputs, L>(
      points / 2, roots, load(0), mirrored_pairs<L>(points, load),
      [&](Value total) SHEAF_ALWAYS_INLINE { store(0, total); },
      [&](int k, Value even, Value odd) SHEAF_ALWAYS_INLINE {
        store(k, lanes.plus_turned(even, odd));
        store(points - k, lanes.minus_turned(even, odd));
      });
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
