// Rader's algorithm for a real line of prime length p, in real arithmetic.
//
// The Hartley transform, H[k] = Σ x[j]·(cos + sin)(2πjk/p), is real and is its own inverse. Bin k of the spectrum is
// (H[k] + H[p − k])/2 − i·(H[k] − H[p − k])/2. In the order of a generator's powers, the Hartley transform of all
// points but the first is a real cyclic convolution of length p − 1. That is padded if its own length has slow factors.

#include "backends/cpu/fft/lines/convolution.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// An item of the temporary has the signal in its first half. The second half has the signal's spectrum, and ends with
// the line's first scalar. In both kernels `length` is p, and `slots` gives each index its place in the signal.
template <class T, bool Inverse>
void gather_signal(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                   Prefetcher* prefetcher) {
  const int32_t* slots = arguments.slots.data();
  const int64_t length = arguments.length;
  for (int64_t line = 0; line < count; ++line) {
    WorkMeter(prefetcher).report(length * sizeof(T));
    const auto* from = reinterpret_cast<const T*>(in + line * arguments.in_step);
    auto* signal = reinterpret_cast<T*>(out + line * arguments.out_step);
    signal[arguments.out_step / sizeof(T) - 1] = from[0];
#pragma GCC unroll 4
    for (int64_t low = 1, high = length - 1; low < high; ++low, --high) {
      // An inverse takes half of the Hartley transform, whose magnitudes then sum to less than the bins' do.
      const T first = Inverse ? from[2 * low] / 2 : from[low];
      const T second = Inverse ? from[2 * low + 1] / 2 : from[high];
      signal[slots[low]] = Inverse ? first - second : first;
      signal[slots[high]] = Inverse ? first + second : second;
    }
  }
}

template <class T, bool Inverse>
void scatter_signal(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                    Prefetcher* /*prefetcher*/) {
  const int32_t* slots = arguments.slots.data();
  const int64_t length = arguments.length;
  const int64_t scalars = arguments.in_step / sizeof(T);
  const auto scale = static_cast<T>(arguments.scale);
  const auto restoring = static_cast<T>(arguments.scale * kRaderHeadroom * (Inverse ? 2 : 0.5));
  for (int64_t line = 0; line < count; ++line) {
    const auto* signal = reinterpret_cast<const T*>(in + line * arguments.in_step);
    auto* to = reinterpret_cast<T*>(out + line * arguments.out_step);
    const T first = signal[scalars - 1] * scale;
    to[0] = (signal[scalars - 1] + signal[scalars / 2] * (Inverse ? 2 : 1)) * scale;
    if constexpr (!Inverse) to[1] = 0;
#pragma GCC unroll 4
    for (int64_t low = 1, high = length - 1; low < high; ++low, --high) {
      const T own = signal[slots[low]];
      const T mirrored = signal[slots[high]];
      to[Inverse ? low : 2 * low] = (Inverse ? own : own + mirrored) * restoring + first;
      to[Inverse ? high : 2 * low + 1] = Inverse ? mirrored * restoring + first : (mirrored - own) * restoring;
    }
  }
}

template <class T>
std::pair<Kernel, Kernel> permutations_of(const Lines& lines) {
  if (lines.inverse) return {gather_signal<T, true>, scatter_signal<T, true>};
  return {gather_signal<T, false>, scatter_signal<T, false>};
}

// The transforms of a block of signals, each in its item of the temporary.
Lines signals_of(const Builder& builder, const Lines& lines, int64_t padded, bool inverse) {
  const int64_t pitch = 2 * round_up((padded / 2 + 2) * builder.element_bytes, kCacheLineBytes);
  const Conditions conditions{1, inverse ? Conditions::by_line : Conditions::apart, lines.threads};
  return {conditions, padded, inverse, {builder.block_of(lines.items, pitch), pitch, pitch}, true};
}

Schedule estimate_real_rader(Builder& builder, const Lines& lines) {
  if (!lines.real || !suits_rader(builder, lines)) return {};
  const KernelCosts& costs = builder.costs;
  const int64_t cycle = lines.length - 1;
  std::vector<int64_t> lengths = padded_lengths(builder, 2 * cycle - 1);
  if (without_factors_to(cycle, kLargestOddRadix) == 1) lengths.push_back(cycle);
  Schedule best;
  for (const int64_t padded : lengths) {
    const Lines signals = signals_of(builder, lines, padded, false);
    const double cost = 2 * cheapest_way(builder, signals).schedule.cost + product_cost(builder, padded / 2) +
                        costs.table.real_permutation * static_cast<double>(lines.length) +
                        costs.calls(3, signals.items.count);
    best.keep_cheaper({.cost = cost, .padded_length = padded});
  }
  return best;
}

StepPtr plan_real_rader(Builder& builder, const Lines& lines, const Schedule& schedule) {
  const int64_t cycle = lines.length - 1;
  const int64_t padded = schedule.padded_length;
  const Lines signals = signals_of(builder, lines, padded, false);
  const int64_t pitch = signals.items.in_step;
  auto chain = std::make_unique<Chain>(lines.items, signals.items.count);
  const Place signal = chain->reserve(pitch);
  const Place spectrum = signal + pitch / 2;
  StepPtr forward = plan_lines(builder, signals);
  const std::string label = text("real rader ", lines.length, " by (", forward->label, ")");

  // The inputs go in the order of the falling powers, and the outputs come in that of the rising ones.
  const std::vector<int32_t> powers = powers_of_generator(lines.length);
  std::vector<int32_t> in_slots(lines.length);
  std::vector<int32_t> out_slots(lines.length);
  for (int32_t exponent = 0; exponent < cycle; ++exponent) {
    in_slots[powers[(cycle - exponent) % cycle]] = exponent;
    out_slots[powers[exponent]] = exponent;
  }
  const Roots roots(lines.length, true);
  const auto tap = [&](int64_t index) {
    const int64_t exponent = index < cycle ? index : index - padded + cycle;
    const std::complex<double> root = exponent < 0 ? 0 : roots[powers[exponent]];
    return (root.real() + root.imag()) / (kRaderHeadroom * static_cast<double>(padded));
  };
  builder.table(padded / 2, [&](const auto& append) {
    for (int64_t index = 0; index < padded; index += 2) append({tap(index), tap(index + 1)});
  });
  const int64_t bins = padded / 2 + 1;
  const std::byte* filter = builder.transform_last_table(bins, *forward);

  const auto [gather, scatter] =
      builder.real == Real::f32 ? permutations_of<float>(lines) : permutations_of<double>(lines);
  const int64_t scalar_bytes = bytes_of(builder.real);
  chain->add(kIn, signal,
             kernel_step(gather,
                         {.in_step = lines.items.in_step,
                          .out_step = pitch,
                          .length = lines.length,
                          .slots = builder.offset_table(in_slots)},
                         lines.length * scalar_bytes));
  if (padded > cycle)
    chain->add(signal, signal + cycle * scalar_bytes, zeroing(pitch, (padded - cycle) * scalar_bytes));
  chain->add(signal, spectrum, std::move(forward));
  chain->add(spectrum, signal, product_step(builder, {0, pitch, pitch}, bins, filter));
  chain->add(signal, signal, plan_lines(builder, signals_of(builder, lines, padded, true)));
  chain->add(signal, kOut,
             kernel_step(scatter,
                         {.in_step = pitch,
                          .out_step = lines.items.out_step,
                          .length = lines.length,
                          .scale = lines.scale,
                          .slots = builder.offset_table(out_slots)},
                         0));
  chain->label = label;
  return chain;
}

}  // namespace

constinit const Way<Lines> kRealRader{"fft.simd/real-rader", estimate_real_rader, plan_real_rader};

}  // namespace sheaf::impl::cpu::fft
