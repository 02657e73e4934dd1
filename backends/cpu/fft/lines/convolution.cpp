// The lengths, products and permutations of the convolutions.

#include "backends/cpu/fft/lines/convolution.hpp"

namespace sheaf::impl::cpu::fft {

std::vector<int64_t> padded_lengths(const Builder& builder, int64_t least) {
  std::vector<int64_t> lengths;
  // Each odd part gives one candidate: its least multiple by a power of two that is long enough.
  for (const int64_t odd_part : {1, 3, 5, 7, 9, 15, 25, 27, 45}) {
    int64_t padded = odd_part * 8;
    while (padded < least) padded *= 2;
    if ((padded <= 2 * least || odd_part == 1) && !builder.has_large_factor(odd_part)) lengths.push_back(padded);
  }
  return lengths;
}

StepPtr product_step(const Builder& builder, const Loop& items, int64_t length, const std::byte* table) {
  return kernel_step(builder.set_within(length)->kernel(KernelKind::multiply),
                     {.in_step = items.in_step, .out_step = items.out_step, .length = length, .twiddles = table},
                     length * builder.element_bytes);
}

double product_cost(const Builder& builder, int64_t length) {
  const KernelCosts& costs = builder.costs;
  const KernelSet& set = builder.sets[0];
  const double each_register = costs.table.product + costs.beyond_level1(set, 3 * length * builder.element_bytes);
  return costs.slowness(set) * each_register * static_cast<double>(length) / set.lanes;
}

bool suits_rader(const Builder& builder, const Lines& lines) {
  if (lines.fusion.sides() > 0 || !builder.has_large_factor(lines.length) ||
      lines.length * builder.element_bytes > builder.costs.of_level2(builder.costs.table.cold)) {
    return false;
  }
  for (int64_t factor = 2; factor * factor <= lines.length; ++factor) {
    if (lines.length % factor == 0) return false;
  }
  return true;
}

std::vector<int32_t> powers_of_generator(int64_t prime) {
  std::vector<int32_t> powers;
  for (int64_t base = 2; std::ssize(powers) < prime - 1; ++base) {
    powers = {1};
    for (int64_t power = base; power != 1; power = power * base % prime) powers.push_back(static_cast<int32_t>(power));
  }
  return powers;
}

}  // namespace sheaf::impl::cpu::fft
