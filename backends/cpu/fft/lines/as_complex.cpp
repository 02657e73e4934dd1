// An inverse transforms the half spectrum with zeros for its mirror images, and takes twice the real parts.

#include "backends/cpu/fft/lines/as_complex.hpp"

#include <cstring>

namespace sheaf::impl::cpu::fft {
namespace {

// Between real points and complex ones.
template <class T, bool Widens>
void convert_points(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                    Prefetcher* /*prefetcher*/) {
  const int64_t length = arguments.length;
  for (int64_t line = 0; line < count; ++line) {
    const T* __restrict from = reinterpret_cast<const T*>(in + line * arguments.in_step);
    T* __restrict to = reinterpret_cast<T*>(out + line * arguments.out_step);
    for (int64_t point = 0; point < length; ++point) {
      to[Widens ? 2 * point : point] = from[Widens ? point : 2 * point];
      if constexpr (Widens) to[2 * point + 1] = 0;
    }
  }
}

// A bin that is its own mirror image is real. An inverse, which doubles its result, counts it half.
template <class T>
void copy_half_spectrum(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                        Prefetcher* /*prefetcher*/) {
  const int64_t last = arguments.length / 2;
  const T weight = arguments.inverse ? 0.5 : 1;
  for (int64_t line = 0; line < count; ++line) {
    auto* bins = reinterpret_cast<std::complex<T>*>(out + line * arguments.out_step);
    std::memcpy(bins, in + line * arguments.in_step, (last + 1) * sizeof *bins);
    bins[0] = bins[0].real() * weight;
    if (arguments.length % 2 == 0) bins[last] = bins[last].real() * weight;
  }
}

// The kernel for the input, or for the output.
template <class T>
Kernel conversion_of(const Lines& lines, bool input) {
  return input == lines.inverse ? copy_half_spectrum<T> : input ? convert_points<T, true> : convert_points<T, false>;
}

Schedule estimate_as_complex(Builder& builder, const Lines& lines) {
  // Even lengths go in pairs, unless those would not fill a register.
  const bool has_pairs = lines.length % 2 == 0 && builder.set_within(lines.length / 2 - 1) != nullptr;
  if (!lines.real || has_pairs || lines.fusion.sides() > 0) return {};
  const int64_t block = builder.block_of(lines.items, 2 * lines.length * builder.element_bytes);
  return {complex_line_cost(builder, lines.length, block, lines.threads) + widening_cost(builder, lines)};
}

StepPtr plan_as_complex(Builder& builder, const Lines& lines, const Schedule& /*schedule*/) {
  return plan_through_complex(builder, lines, true, [&](const Lines& complex) { return plan_lines(builder, complex); });
}

}  // namespace

constinit const Way<Lines> kAsComplex{"fft.simd/as-complex", estimate_as_complex, plan_as_complex};

double widening_cost(const Builder& builder, const Lines& lines) {
  const KernelCosts& costs = builder.costs;
  const auto registers = static_cast<double>(ceil_div(lines.length / 2 + 1, builder.sets[0].lanes));
  return costs.table.widening * costs.slowness(builder.sets[0]) * registers + 3 * costs.table.line +
         costs.calls(2, lines.items.count);
}

StepPtr plan_through_complex(Builder& builder, const Lines& lines, bool zeroes_mirror_images,
                             FunctionRef<StepPtr(const Lines& complex)> plan_complex) {
  const int64_t line_bytes = capped_product(lines.length, builder.element_bytes);
  const int64_t half_bytes = (lines.length / 2 + 1) * builder.element_bytes;
  const int64_t block = builder.block_of(lines.items, 2 * line_bytes);
  auto chain = std::make_unique<Chain>(lines.items, block);
  const Place whole = chain->reserve(line_bytes);
  const auto convert = [&](bool input, int64_t in_step, int64_t out_step) {
    return kernel_step(
        builder.real == Real::f32 ? conversion_of<float>(lines, input) : conversion_of<double>(lines, input),
        {.in_step = in_step, .out_step = out_step, .length = lines.length, .inverse = lines.inverse}, 0);
  };
  const Conditions conditions{lines.inverse ? 2 * lines.scale : lines.scale, Conditions::by_line, lines.threads};

  chain->add(kIn, whole, convert(true, lines.items.in_step, line_bytes));
  if (lines.inverse && zeroes_mirror_images)
    chain->add(whole, whole + half_bytes, zeroing(line_bytes, line_bytes - half_bytes));
  chain->add(whole, whole, plan_complex({conditions, lines.length, lines.inverse, {block, line_bytes, line_bytes}}));
  chain->add(whole, kOut, convert(false, line_bytes, lines.items.out_step));
  chain->label += " as complex";
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
