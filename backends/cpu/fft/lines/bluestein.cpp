#include "backends/common/error.hpp"
#include "backends/cpu/fft/lines/lines.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

using Chirp = std::vector<std::complex<double>>;

// exp(∓πi·k²/n) for k below n.
Chirp chirp_of(int64_t length, bool inverse) {
  const Roots roots(2 * length, inverse);
  Chirp chirp(length);
  for (int64_t k = 0, square = 0; k < length; ++k) {
    chirp[k] = roots[square];
    square += 2 * k + 1;
    if (square >= 2 * length) square -= 2 * length;
  }
  return chirp;
}

// The transform of the conjugate chirp, at each distance from an input to an output, wrapped around `padded` points.
const std::byte* filter_spectrum(Builder& builder, const Chirp& chirp, const Convolution& shape, const Step& forward) {
  const int64_t padded = shape.padded;
  const double scale = 1 / static_cast<double>(padded);
  return builder.transformed_table(padded, forward, [&](const auto& append) {
    for (int64_t k = 0; k < padded; ++k)
      append(std::conj(k < shape.outputs ? chirp[k] : padded - k < shape.inputs ? chirp[padded - k] : 0) * scale);
  });
}

}  // namespace

// Bluestein's algorithm: between two multiplications by a chirp, the transform is a convolution of any length.
StepPtr plan_bluestein(Builder& builder, const Lines& lines, const Convolution& shape) {
  const KernelSet& set = builder.sets[0];
  const int64_t padded = shape.padded;
  const int64_t line_bytes = shape.inputs * builder.element_bytes;
  const int64_t padded_bytes = capped_product(padded, builder.element_bytes);
  require_memory(5 * padded_bytes);  // the tables and the temporaries, before the first is computed

  const int64_t block = block_of(lines.items, 2 * padded_bytes);
  auto chain = std::make_unique<Chain>(lines.items, block);
  const Place signal = chain->reserve(padded_bytes);
  const Place spectrum = chain->reserve(padded_bytes);
  const auto transform = [&](bool inverse) {
    const Conditions conditions{.scale = inverse ? lines.scale : 1, .threads = lines.threads};
    return plan_complex_lines(builder, {conditions, padded, inverse, {block, padded_bytes, padded_bytes}});
  };
  const auto multiply = [&](int64_t in_step, int64_t out_step, int64_t length, const std::byte* table) {
    return kernel_step(set.multiply, {.in_step = in_step, .out_step = out_step, .length = length, .table = table},
                       length * builder.element_bytes);
  };
  StepPtr forward = transform(false);
  const std::string label = text("convolution of ", lines.length, " by (", forward->label, ")");
  const Chirp exact_chirp = chirp_of(lines.length, lines.inverse);
  const std::byte* filter = filter_spectrum(builder, exact_chirp, shape, *forward);
  const std::byte* chirp = builder.table(
      lines.length, [&](const auto& append) { std::for_each(exact_chirp.begin(), exact_chirp.end(), append); });

  chain->add(kIn, signal, multiply(lines.items.in_step, padded_bytes, shape.inputs, chirp));
  chain->add(signal, signal + line_bytes, zeroing(padded_bytes, padded_bytes - line_bytes));
  chain->add(signal, spectrum, std::move(forward));
  chain->add(spectrum, spectrum, multiply(padded_bytes, padded_bytes, padded, filter));
  chain->add(spectrum, signal, transform(true));
  chain->add(signal, kOut, multiply(padded_bytes, lines.items.out_step, shape.outputs, chirp));
  chain->label = label;
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
