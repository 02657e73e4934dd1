// Rader's algorithm, for a prime length p. The powers of a generator g run through all indices but zero. In that order,
// the transform of the other p − 1 points is a cyclic convolution, which takes two transforms of that length.

#include <cstring>

#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// The convolution is computed this many times too small. A partial sum within a butterfly of a large odd radix can be
// a few times larger than any result, and must not overflow.
constexpr double kHeadroom = 8;

std::vector<int32_t> powers_of_generator(int64_t prime) {
  std::vector<int32_t> powers;
  for (int64_t base = 2; std::ssize(powers) < prime - 1; ++base) {
    powers = {1};
    for (int64_t power = base; power != 1; power = power * base % prime) powers.push_back(static_cast<int32_t>(power));
  }
  return powers;
}

// Puts the points in the order of the powers, and the first point after them.
template <class T>
void gather_powers(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                   Prefetcher* /*prefetcher*/) {
  const int32_t* powers = arguments.slots.data();
  const int64_t length = arguments.length;
  for (int64_t line = 0; line < count; ++line) {
    const std::byte* from = in + line * arguments.in_step;
    std::byte* to = out + line * arguments.out_step;
#pragma GCC unroll 4
    for (int64_t index = 0; index < length; ++index)
      std::memcpy(to + index * 2 * sizeof(T), from + powers[index] * 2 * sizeof(T), 2 * sizeof(T));
    std::memcpy(to + length * 2 * sizeof(T), from, 2 * sizeof(T));
  }
}

// Adds the first point to the convolution, and to the sum of the other points. That sum is the first bin of their
// spectrum, which takes the second half of each item.
template <class T>
void scatter_powers(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                    Prefetcher* /*prefetcher*/) {
  using Complex = std::complex<T>;
  const int32_t* powers = arguments.slots.data();
  const int64_t length = arguments.length;
  const auto scale = static_cast<T>(arguments.scale);
  const auto restoring = static_cast<T>(arguments.scale * kHeadroom);
  for (int64_t line = 0; line < count; ++line) {
    const auto* from = reinterpret_cast<const Complex*>(in + line * arguments.in_step);
    auto* to = reinterpret_cast<Complex*>(out + line * arguments.out_step);
    const Complex first = from[length] * scale;
    to[0] = (from[length] + from[arguments.in_step / 2 / sizeof(Complex)]) * scale;
#pragma GCC unroll 4
    for (int64_t index = 0; index < length; ++index) to[powers[index]] = from[index] * restoring + first;
  }
}

bool is_prime(int64_t length) {
  for (int64_t factor = 2; factor * factor <= length; ++factor) {
    if (length % factor == 0) return false;
  }
  return true;
}

Schedule estimate_rader(Builder& builder, const Lines& lines) {
  const KernelCosts& costs = builder.costs;
  const int64_t length = lines.length - 1;
  // The points of a longer line, taken in that order, would each miss the cache.
  if (lines.real || lines.fusion.sides() > 0 ||
      lines.length * builder.element_bytes > costs.of_level2(costs.table.cold) ||
      !builder.has_large_factor(lines.length) || without_factors_to(length, kLargestOddRadix) != 1 ||
      !is_prime(lines.length)) {
    return {};
  }
  const KernelSet& set = *builder.set_within(length);
  const int64_t block = builder.block_of(lines.items, 2 * lines.length * builder.element_bytes);
  const double each_point = costs.table.product * costs.slowness(set) / set.lanes + costs.table.permutation;
  return {2 * complex_line_cost(builder, length, block, lines.threads) +
              each_point * static_cast<double>(lines.length) + costs.calls(3, block),
          &set};
}

StepPtr plan_rader(Builder& builder, const Lines& lines, const Schedule& schedule) {
  const int64_t length = lines.length - 1;
  const int64_t line_bytes = round_up(lines.length * builder.element_bytes, kCacheLineBytes);
  require_memory(4 * line_bytes);
  const int64_t pitch = 2 * line_bytes;
  const int64_t block = builder.block_of(lines.items, pitch);
  auto chain = std::make_unique<Chain>(lines.items, block);
  const Place signal = chain->reserve(pitch);
  const Place spectrum = signal + line_bytes;
  // Both are forward, which leaves the convolution backwards, and so in the order of the powers again.
  const auto transform = [&](Conditions::Aliasing aliasing) {
    return plan_lines(builder, {{1, aliasing, lines.threads}, length, false, {block, pitch, pitch}});
  };
  StepPtr first_transform = transform(Conditions::apart);
  const std::string label = text("rader ", lines.length, " by (", first_transform->label, ")");

  const std::vector<int32_t> powers = powers_of_generator(lines.length);
  builder.table(length, [&](const auto& append) {
    const Roots roots(lines.length, lines.inverse);
    for (int64_t index = 0; index < length; ++index)
      append(roots[powers[(length - index) % length]] / (kHeadroom * static_cast<double>(length)));
  });
  const std::byte* filter = builder.transform_last_table(length, *first_transform);
  const std::span<const int32_t> table = builder.offset_table(powers);
  const bool single = builder.real == Real::f32;

  chain->add(kIn, signal,
             kernel_step(single ? gather_powers<float> : gather_powers<double>,
                         {.in_step = lines.items.in_step, .out_step = pitch, .length = length, .slots = table}, 0));
  chain->add(signal, spectrum, std::move(first_transform));
  chain->add(spectrum, signal,
             kernel_step(schedule.set->kernel(KernelKind::multiply),
                         {.in_step = pitch, .out_step = pitch, .length = length, .twiddles = filter}, line_bytes));
  chain->add(signal, signal, transform(Conditions::by_line));
  chain->add(
      signal, kOut,
      kernel_step(
          single ? scatter_powers<float> : scatter_powers<double>,
          {.in_step = pitch, .out_step = lines.items.out_step, .length = length, .scale = lines.scale, .slots = table},
          0));
  chain->label = label;
  return chain;
}

}  // namespace

constinit const Way<Lines> kRader{"fft.simd/rader", estimate_rader, plan_rader};

}  // namespace sheaf::impl::cpu::fft
