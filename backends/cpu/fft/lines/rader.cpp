// Rader's algorithm: in the order of a generator's powers, all points of a prime length but the first are transformed
// by a cyclic convolution.

#include <cstring>

#include "backends/common/error.hpp"
#include "backends/cpu/fft/lines/lines.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

std::vector<int32_t> powers_of_generator(int64_t prime) {
  std::vector<int32_t> powers;
  for (int64_t base = 2; std::ssize(powers) < prime - 1; ++base) {
    powers = {1};
    for (int64_t power = base; power != 1; power = power * base % prime) powers.push_back(static_cast<int32_t>(power));
  }
  return powers;
}

// The first point goes last.
template <class T>
void gather_powers(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                   Prefetcher* /*prefetcher*/) {
  const auto* powers = static_cast<const int32_t*>(arguments.table);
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

// Adds the first point to the convolution, which is backwards, and to the sum of the others at `in_stride`.
template <class T>
void scatter_powers(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                    Prefetcher* /*prefetcher*/) {
  using Complex = std::complex<T>;
  const auto* powers = static_cast<const int32_t*>(arguments.table);
  const int64_t length = arguments.length;
  const auto scale = static_cast<T>(arguments.scale);
  for (int64_t line = 0; line < count; ++line) {
    const auto* from = reinterpret_cast<const Complex*>(in + line * arguments.in_step);
    auto* to = reinterpret_cast<Complex*>(out + line * arguments.out_step);
    const Complex first = from[length] * scale;
    to[0] = (from[length] + from[arguments.in_stride / sizeof(Complex)]) * scale;
#pragma GCC unroll 4
    for (int64_t index = 0; index < length; ++index) to[powers[index]] = from[index] + first;
  }
}

}  // namespace

StepPtr plan_rader(Builder& builder, const Lines& lines) {
  const int64_t length = lines.length - 1;
  const int64_t line_bytes = round_up(lines.length * builder.element_bytes, kCacheLineBytes);
  require_memory(4 * line_bytes);
  const int64_t pitch = 2 * line_bytes;
  const int64_t block = block_of(lines.items, pitch);
  auto chain = std::make_unique<Chain>(lines.items, block);
  const Place signal = chain->reserve(pitch);
  const Place spectrum = signal + line_bytes;
  // Both are forward, which leaves the convolution backwards, and so in the order of the powers again.
  const auto transform = [&](Conditions::Aliasing aliasing, double scale) {
    return plan_complex_lines(builder, {{scale, aliasing, lines.threads}, length, false, {block, pitch, pitch}});
  };
  StepPtr first_transform = transform(Conditions::apart, 1);
  const std::string label = text("prime ", lines.length, " by (", first_transform->label, ")");

  const std::vector<int32_t> powers = powers_of_generator(lines.length);
  const std::byte* filter = builder.transformed_table(length, *first_transform, [&](const auto& append) {
    const Roots roots(lines.length, lines.inverse);
    for (int64_t index = 0; index < length; ++index)
      append(roots[powers[(length - index) % length]] / static_cast<double>(length));
  });
  const void* table = builder.offset_table(powers);
  const bool single = builder.real == Real::f32;

  chain->add(kIn, signal,
             kernel_step(single ? gather_powers<float> : gather_powers<double>,
                         {.in_step = lines.items.in_step, .out_step = pitch, .length = length, .table = table}, 0));
  chain->add(signal, spectrum, std::move(first_transform));
  chain->add(spectrum, signal,
             kernel_step(builder.costs.set_within(length)->multiply,
                         {.in_step = pitch, .out_step = pitch, .length = length, .table = filter}, line_bytes));
  chain->add(signal, signal, transform(Conditions::by_line, lines.scale));
  chain->add(signal, kOut,
             kernel_step(single ? scatter_powers<float> : scatter_powers<double>,
                         {.in_step = pitch,
                          .out_step = lines.items.out_step,
                          .in_stride = line_bytes,
                          .length = length,
                          .table = table,
                          .scale = lines.scale},
                         0));
  chain->label = label;
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
