// The unrolled butterflies of the kernels, which replay the programs of butterfly_program.hpp on registers.
//
// Each takes a point from load(index) at its first use, and hands each result to store(index, value) as soon as it is
// ready, which keeps few registers alive. Every load precedes every store, so a butterfly may work in place.

#if defined(SHEAF_FFT_BUTTERFLIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_FFT_BUTTERFLIES_INL
#undef SHEAF_FFT_BUTTERFLIES_INL
#else
#define SHEAF_FFT_BUTTERFLIES_INL
#endif

#include "backends/cpu/fft/kernels/butterfly_program.hpp"
#include "backends/cpu/fft/kernels/planar_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {

using recording::Operation;

template <Operation Wanted, class L>
HWY_INLINE typename L::Value result_of(const L& lanes, typename L::Value a, double c, typename L::Value b) {
  if constexpr (Wanted == Operation::add) return L::add(a, b);
  if constexpr (Wanted == Operation::sub) return L::sub(a, b);
  if constexpr (Wanted == Operation::times) return L::times(a, c);
  if constexpr (Wanted == Operation::times_add) return L::times_add(a, c, b);
  if constexpr (Wanted == Operation::times_sub) return L::times_sub(a, c, b);
  if constexpr (Wanted == Operation::turn) return lanes.turn(a, c);
  if constexpr (Wanted == Operation::turn_add) return lanes.turn_add(a, c, b);
  if constexpr (Wanted == Operation::turn_sub) return lanes.turn_sub(a, c, b);
  if constexpr (Wanted == Operation::swap_add) return lanes.swap_add(a, c);
  if constexpr (Wanted == Operation::times_signs) return lanes.times_signs(a, c);
  return L::zero();
}

// Calls load(index, imaginary) and store(index, a, b). All conditions here are constants, and the instructions are
// expanded in place: a function for each would take as long to compile as the templates that they replace.
template <const recording::Program& P, class L, class Load, class Store, int... Is>
HWY_INLINE void replay(const L& lanes, const Load& load, const Store& store,
                       std::integer_sequence<int, Is...> /*all*/) {
  typename L::Value x[P.size];
  typename L::Value imaginary;
  [[maybe_unused]] const bool done[] = {
      (P.code[Is].operation == Operation::none        ? void()
       : P.code[Is].operation == Operation::load      ? void(x[Is] = load(P.code[Is].index, imaginary))
       : P.code[Is].operation == Operation::imaginary ? void(x[Is] = imaginary)
       : P.code[Is].operation == Operation::store
           ? store(P.code[Is].index, x[P.code[Is].a], x[P.code[Is].b])
           : void(x[Is] = result_of<P.code[Is].operation>(lanes, x[P.code[Is].a], P.code[Is].c, x[P.code[Is].b])),
       true)...};
}

template <int N, class T, class D, class Load, class Store>
HWY_INLINE void butterfly(const Lanes<T, D>& lanes, const Load& load, const Store& store) {
  using Register = hn::Vec<D>;
  replay<recording::kInterleaved<N>>(
      lanes, [&](int index, Register& /*imaginary*/) SHEAF_ALWAYS_INLINE { return load(index); },
      [&](int index, Register x, Register /*same*/) SHEAF_ALWAYS_INLINE { store(index, x); },
      Indices<recording::kInterleaved<N>.size>{});
}

// A forward butterfly. A real point is a planar value whose imaginary part means nothing.
template <int N, recording::Form Data = recording::Form::complex, class T, class D, class Load, class Store>
HWY_INLINE void butterfly(const PlanarLanes<T, D>& /*form*/, const Load& load, const Store& store) {
  using Register = hn::Vec<D>;
  const auto load_parts = [&](int index, Register& imaginary) SHEAF_ALWAYS_INLINE {
    const typename PlanarLanes<T, D>::Value x = load(index);
    imaginary = x.im;
    return x.re;
  };
  const auto store_parts = [&](int index, Register re, Register im) SHEAF_ALWAYS_INLINE {
    store(index, typename PlanarLanes<T, D>::Value{re, im});
  };
  replay<recording::kPlanar<N, Data>>(Lanes<T, D>(), load_parts, store_parts,
                                      Indices<recording::kPlanar<N, Data>.size>{});
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
