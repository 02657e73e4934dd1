// Discrete Fourier transforms of a few points in registers, for any representation of a complex number.
//
// There is no include guard, because this is compiled once for each instruction set and for CUDA. Include <utility>,
// factoring.hpp, roots.hpp and portable.hpp first; then this, inside a namespace within sheaf::impl, with
// SHEAF_BUTTERFLY defined as the attributes of an inlined function. With j = −i for a forward transform and +i for an
// inverse, `Ops` has:
//
//   Value                                      add(a, b)   sub(a, b)
//   times(a, c)       a·c, for a double c      times_add(a, c, b)   b + a·c
//   turn(a, c)        a·c·j                    turn_add(a, c, b)    b + a·c·j       turn_sub(a, c, b)   b − a·c·j
//
// No value on the way is more than √2 times the sum of the magnitudes of the points, so nothing overflows early.

#include "backends/common/fft/unrolled-inl.hpp"

template <class Ops>
inline constexpr bool kHasSteepRotation = requires {
  &Ops::steep_rotation;
};

// x·exp(j·2πK/N). The larger of the cosine and the sine is factored out and multiplied last, where that product fuses
// with the sum that takes it. `Ops` may have a quicker steep_rotation(x, cotangent, sine).
template <int K, int N, class Ops>
SHEAF_BUTTERFLY typename Ops::Value rotated(const Ops& ops, typename Ops::Value x) {
  constexpr double kCosine = kCos<K, N>;
  constexpr double kSine = kSin<K, N>;
  if constexpr (K % N == 0) {
    return x;
  } else if constexpr (4 * K % N == 0 && 2 * K % N != 0) {
    return ops.turn(x, kSine);
  } else if constexpr (kSine * kSine <= kCosine * kCosine || 8 * K % N == 0) {
    constexpr double kTangent = kSine / kCosine;
    return ops.times(kTangent < 0 ? ops.turn_sub(x, -kTangent, x) : ops.turn_add(x, kTangent, x), kCosine);
  } else if constexpr (kHasSteepRotation<Ops>) {
    return ops.steep_rotation(x, kCosine / kSine, kSine);
  } else {
    return ops.turn(ops.turn_sub(x, kCosine / kSine, x), kSine);
  }
}

// For bin K of an odd prime N, the point from 1 to N/2 whose sine is the largest in magnitude: the nearest to a
// quarter of a turn, forwards or backwards.
template <int K, int N>
inline constexpr int kSteepestPoint = [] {
  int point = 1;
  while (K * point % N != (N + 2) / 4 && K * point % N != N - (N + 2) / 4) ++point;
  return point;
}();

template <int N>
inline constexpr int kFirstStage = first_stage_of(N);

template <int N, class Ops>
SHEAF_BUTTERFLY void butterfly(const Ops& ops, typename Ops::Value (&x)[N]);

// Each `butterfly` takes a point from load(index) at its first use, and hands each result to store(index, value) as
// soon as it is ready, which keeps few registers alive. Every load precedes every store. This one is for odd primes.
template <int N, class Ops, class Load, class Store>
requires(N % 2 == 1 && N > 1 && kFirstStage<N> == N) SHEAF_BUTTERFLY
    void butterfly(const Ops& ops, const Load& load, const Store& store) {
  using Value = typename Ops::Value;
  constexpr int kHalf = N / 2;
  const Value first = load(0);
  Value total = first;
  Value sums[kHalf];
  Value differences[kHalf];
  unrolled(Indices<kHalf>{}, [&]<int J>(Index<J>) SHEAF_ALWAYS_INLINE {
    const Value low = load(J + 1);
    const Value high = load(N - 1 - J);
    sums[J] = ops.add(low, high);
    differences[J] = ops.sub(low, high);
    total = ops.add(total, sums[J]);
  });
  store(0, total);
  unrolled(Indices<kHalf>{}, [&]<int K>(Index<K>) SHEAF_ALWAYS_INLINE {
    // The odd part is summed in units of its largest sine, which the last step restores.
    constexpr int kStart = kSteepestPoint<K + 1, N>;
    constexpr double kUnit = kSin<(K + 1) * kStart % N, N>;
    Value even = first;
    Value odd = differences[kStart - 1];
    unrolled(Indices<kHalf>{}, [&]<int J>(Index<J>) SHEAF_ALWAYS_INLINE {
      even = ops.times_add(sums[J], kCos<(K + 1) * (J + 1) % N, N>, even);
      if constexpr (J + 1 != kStart) odd = ops.times_add(differences[J], kSin<(K + 1) * (J + 1) % N, N> / kUnit, odd);
    });
    store(K + 1, ops.turn_add(odd, kUnit, even));
    store(N - 1 - K, ops.turn_sub(odd, kUnit, even));
  });
}

template <int N>
inline constexpr bool kHasCoprimeStages = N / kFirstStage<N> % smallest_prime_factor(N) != 0;

// The output that is `first` modulo First and `second` modulo Second.
template <int First, int Second, int FirstIndex, int SecondIndex>
inline constexpr int kWithRemainders = [] {
  int index = FirstIndex;
  while (index % Second != SecondIndex) index += First;
  return index;
}();

// Cooley and Tukey's split, or Good and Thomas's where the stages are coprime.
template <int N, class Ops, class Load, class Store>
requires(kFirstStage<N> != N) SHEAF_BUTTERFLY void butterfly(const Ops& ops, const Load& load, const Store& store) {
  using Value = typename Ops::Value;
  constexpr int kFirst = kFirstStage<N>;
  constexpr int kSecond = N / kFirst;
  Value between[kSecond][kFirst];
  unrolled(Indices<kSecond>{}, [&]<int J2>(Index<J2>) SHEAF_ALWAYS_INLINE {
    unrolled(Indices<kFirst>{}, [&]<int J1>(Index<J1>) SHEAF_ALWAYS_INLINE {
      between[J2][J1] = load((J1 * kSecond + J2 * (kHasCoprimeStages<N> ? kFirst : 1)) % N);
    });
    butterfly(ops, between[J2]);
  });
  unrolled(Indices<kFirst>{}, [&]<int K1>(Index<K1>) SHEAF_ALWAYS_INLINE {
    Value x[kSecond];
    unrolled(Indices<kSecond>{}, [&]<int J2>(Index<J2>) SHEAF_ALWAYS_INLINE {
      x[J2] = rotated<(kHasCoprimeStages<N> ? 0 : K1 * J2), N>(ops, between[J2][K1]);
    });
    butterfly(ops, x);
    unrolled(Indices<kSecond>{}, [&]<int K2>(Index<K2>) SHEAF_ALWAYS_INLINE {
      if constexpr (kHasCoprimeStages<N>) {
        store(kWithRemainders<kFirst, kSecond, K1, K2>, x[K2]);
      } else {
        store(K1 + kFirst * K2, x[K2]);
      }
    });
  });
}

template <int N, class Ops, class Load, class Store>
requires(N <= 2 || N == 4) SHEAF_BUTTERFLY void butterfly(const Ops& ops, const Load& load, const Store& store) {
  using Value = typename Ops::Value;
  if constexpr (N == 1) {
    store(0, load(0));
  } else if constexpr (N == 2) {
    const Value x0 = load(0);
    const Value x1 = load(1);
    store(0, ops.add(x0, x1));
    store(1, ops.sub(x0, x1));
  } else {
    const Value x[] = {load(0), load(1), load(2), load(3)};
    const Value even_sum = ops.add(x[0], x[2]);
    const Value even_difference = ops.sub(x[0], x[2]);
    const Value odd_sum = ops.add(x[1], x[3]);
    const Value odd_difference = ops.sub(x[1], x[3]);
    store(0, ops.add(even_sum, odd_sum));
    store(2, ops.sub(even_sum, odd_sum));
    store(1, ops.turn_add(odd_difference, 1, even_difference));
    store(3, ops.turn_sub(odd_difference, 1, even_difference));
  }
}

// In place, and in natural order.
template <int N, class Ops>
SHEAF_BUTTERFLY void butterfly(const Ops& ops, typename Ops::Value (&x)[N]) {
  butterfly<N>(
      ops, [&](int index) SHEAF_ALWAYS_INLINE { return x[index]; },
      [&](int index, typename Ops::Value value) SHEAF_ALWAYS_INLINE { x[index] = value; });
}
