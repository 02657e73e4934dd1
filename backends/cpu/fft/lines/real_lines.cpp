#include <cstring>

#include "backends/common/error.hpp"
#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// Bins of a long line that share one factor, so that its table of twiddles stays small.
constexpr int64_t kSegmentBins = 2048;

// Of the complex transform: untangling a spectrum gives half of each pair.
double pair_scale(const Lines& lines) { return lines.inverse ? 2 * lines.scale : lines.scale; }

// (offset + j·w^k/2)·scale, for `count` bins from `first`.
const std::byte* untangling_twiddles(Builder& builder, const Lines& lines, int64_t first, int64_t count,
                                     double offset = 0.5, double scale = 1) {
  return builder.table(count, [&](const auto& append) {
    const Roots roots(lines.length, lines.inverse);
    const double turn = lines.inverse ? 0.5 : -0.5;
    for (int64_t k = first; k < first + count; ++k)
      append(std::complex(offset - roots[k].imag() * turn, roots[k].real() * turn) * scale);
  });
}

Kernel untangling_kernel(const KernelSet& set, const Lines& lines) {
  return lines.inverse ? plain_or_fused(set.untangle, set.fused_untangle_inverse, lines.fusion.in)
                       : plain_or_fused(set.untangle, set.fused_untangle_forward, lines.fusion.out);
}

template <class T>
class LongUntangle final : public Step {
 public:
  LongUntangle(Builder& builder, const Lines& lines, const Loop& items)
      : kernel_(untangling_kernel(builder.sets[0], lines)),
        roots_(lines.length, lines.inverse),
        twiddles_(
            reinterpret_cast<const std::complex<T>*>(untangling_twiddles(builder, lines, 1, 2 * kSegmentBins, 0))),
        pairs_(lines.length / 2),
        in_element_bytes_(lines.inverse ? builder.stored_bytes(lines.fusion.in) : kElementBytes),
        out_element_bytes_(lines.inverse ? kElementBytes : builder.stored_bytes(lines.fusion.out)),
        in_bytes_(lines.fusion.in_bytes),
        items_(items),
        threads_(lines.threads),
        inverse_(lines.inverse) {
    scratch_bytes = threads_ * share();
  }

  void run(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const override {
    const int64_t bins = pairs_ / 2;
    const int64_t segments = bins / kSegmentBins;
    parallel_for(segments, threads_, [&](int64_t first, int64_t last, int worker) {
      auto* table = reinterpret_cast<std::complex<T>*>(scratch.memory + worker * share());
      for (int64_t segment = first; segment < last; ++segment) {
        const int64_t start = segment * kSegmentBins;
        const int64_t length = segment + 1 < segments ? kSegmentBins : bins - start;
        rotate_twiddles(std::complex<T>(roots_[start]), length > kSegmentBins ? 2 * kSegmentBins : kSegmentBins, table);
        const KernelArguments arguments{.in_step = items_.in_step,
                                        .out_step = items_.out_step,
                                        .in_stride = (pairs_ - 2 * start) * kElementBytes,
                                        .length = length,
                                        .table = table,
                                        .inverse = inverse_,
                                        .inner = segment > 0,
                                        .in_bytes = in_bytes_ - start * in_element_bytes_};
        kernel_(arguments, in + start * in_element_bytes_, out + start * out_element_bytes_, count, nullptr);
      }
    });
  }

 private:
  static constexpr int64_t kElementBytes = sizeof(std::complex<T>);

  int64_t share() const { return thread_pitch((2 * kSegmentBins + 1) * kElementBytes, threads_); }

  // Spelled out: the operator of std::complex checks for NaN, which stops vectorisation.
  void rotate_twiddles(std::complex<T> by, int64_t count, std::complex<T>* table) const {
    for (int64_t k = 0; k < count; ++k) {
      table[k] = {T{0.5} + twiddles_[k].real() * by.real() - twiddles_[k].imag() * by.imag(),
                  twiddles_[k].imag() * by.real() + twiddles_[k].real() * by.imag()};
    }
  }

  Kernel kernel_;
  Roots roots_;
  const std::complex<T>* twiddles_;
  int64_t pairs_, in_element_bytes_, out_element_bytes_, in_bytes_;
  Loop items_;
  int threads_;
  bool inverse_;
};

StepPtr plan_untangle(Builder& builder, const KernelSet& set, const Lines& lines, const Loop& items) {
  const int64_t pairs = lines.length / 2;
  if (pairs / 2 > 8 * kSegmentBins) {
    if (builder.real == Real::f32) return std::make_unique<LongUntangle<float>>(builder, lines, items);
    return std::make_unique<LongUntangle<double>>(builder, lines, items);
  }
  return kernel_step(untangling_kernel(set, lines),
                     {.in_step = items.in_step,
                      .out_step = items.out_step,
                      .in_stride = pairs * builder.element_bytes,
                      .length = pairs / 2,
                      .table = untangling_twiddles(builder, lines, 1, round_up(pairs / 2, set.lanes)),
                      .inverse = lines.inverse,
                      .in_bytes = lines.fusion.in_bytes},
                     pairs * builder.element_bytes);
}

// An even length: neighbouring points make the complex numbers of a transform half as long.
StepPtr by_pairs(Builder& builder, const KernelSet& set, const Lines& lines) {
  const int64_t pairs = lines.length / 2;
  const int64_t line_bytes = round_up(pairs * builder.element_bytes, set.vector_bytes);
  const int64_t block = block_of(lines.items, 2 * line_bytes);
  auto chain = std::make_unique<Chain>(lines.items, block);
  const Place tangled = chain->reserve(line_bytes);
  const Loop reading{block, lines.items.in_step, line_bytes};
  const Loop writing{block, line_bytes, lines.items.out_step};

  const auto transform = [&](const Loop& items) {
    const bool cold = line_bytes > tuning::warm_bytes();
    const Conditions conditions{pair_scale(lines), Conditions::apart, lines.threads,
                                lines.inverse ? cold : lines.cold_in, lines.inverse ? lines.cold_out : cold};
    return plan_complex_lines(builder,
                              {conditions, pairs, lines.inverse, items, lines.fusion.of_real_side(lines.inverse)});
  };
  const auto untangle = [&](Place from, Place to, const Loop& items) {
    StepPtr step = plan_untangle(builder, set, lines, items);
    step->label = "untangle";
    chain->add(from, to, std::move(step));
  };
  if (lines.inverse) {
    untangle(kIn, tangled, reading);
    chain->add(tangled, kOut, transform(writing));
  } else {
    chain->add(kIn, tangled, transform(reading));
    untangle(tangled, kOut, writing);
  }
  return chain;
}

// Copies a half spectrum of `length` real points. A bin that is its own mirror image is real; for an inverse, which
// doubles the real part of its result to account for the missing half, it counts half.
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

// Any length: a complex transform of the whole, or a convolution that knows of the missing half.
StepPtr as_complex(Builder& builder, const Lines& lines, const Schedule& schedule) {
  const KernelSet& set = builder.sets[0];
  const int64_t line_bytes = capped_product(lines.length, builder.element_bytes);
  const int64_t half_bytes = (lines.length / 2 + 1) * builder.element_bytes;
  const int64_t block = block_of(lines.items, 2 * line_bytes);
  auto chain = std::make_unique<Chain>(lines.items, block);
  const Place whole = chain->reserve(line_bytes);
  const Kernel copy_half = builder.real == Real::f32 ? copy_half_spectrum<float> : copy_half_spectrum<double>;
  const auto step = [&](Kernel kernel, int64_t in_step, int64_t out_step) {
    return kernel_step(kernel,
                       {.in_step = in_step, .out_step = out_step, .length = lines.length, .inverse = lines.inverse}, 0);
  };

  chain->add(kIn, whole, step(lines.inverse ? copy_half : set.real_to_complex, lines.items.in_step, line_bytes));
  const Conditions conditions{pair_scale(lines), Conditions::by_line, lines.threads};
  const Lines complex{conditions, lines.length, lines.inverse, {block, line_bytes, line_bytes}};
  if (schedule.way == Schedule::Way::convolution) {
    const int64_t bins = lines.length / 2 + 1;
    const Convolution shape{schedule.radices[0], lines.inverse ? bins : lines.length,
                            lines.inverse ? lines.length : bins};
    chain->add(whole, whole, plan_bluestein(builder, complex, shape));
  } else {
    if (lines.inverse) chain->add(whole, whole + half_bytes, zeroing(line_bytes, line_bytes - half_bytes));
    chain->add(whole, whole, plan_complex_lines(builder, complex));
  }
  chain->add(whole, kOut, step(lines.inverse ? set.real_parts : copy_half, line_bytes, lines.items.out_step));
  return chain;
}

// A short line: the whole transform as one real matrix. Its columns are the output's scalars.
StepPtr by_matrix(Builder& builder, const KernelSet& set, const Lines& lines) {
  const int64_t n = lines.length;
  const int64_t inputs = lines.inverse ? n + 1 : n;
  const int64_t outputs = lines.inverse ? n : 2 * (n / 2 + 1);
  const int64_t width = 2 * set.lanes;
  const Roots roots(n, false);
  const auto entry = [&](int64_t input, int64_t output) {
    const auto [point, scalar] = lines.inverse ? std::pair(output, input) : std::pair(input, output);
    const int64_t bin = scalar / 2;
    const std::complex<double> root = roots[point * bin % n];
    const bool has_mirror = lines.inverse && bin != 0 && 2 * bin != n;
    return (scalar % 2 == 0 ? root.real() : root.imag()) * (has_mirror ? 2 : 1) * lines.scale;
  };
  const int64_t pairs_of_vectors = ceil_div(outputs, 2 * width);
  const std::byte* matrix = builder.table(pairs_of_vectors * inputs * width, [&](const auto& append) {
    for (int64_t pair = 0; pair < pairs_of_vectors; ++pair) {
      for (int64_t input = 0; input < inputs; input += input == 0 && lines.inverse ? 2 : 1) {
        for (int64_t scalar = 0; scalar < 2 * width; scalar += 2) {
          const int64_t output = std::min((2 * pair + scalar / width) * width, outputs - width) + scalar % width;
          append({entry(input, output), entry(input, output + 1)});
        }
      }
    }
  });
  const int64_t out_bytes = outputs * bytes_of(builder.real);
  return kernel_step(set.matrix_lines,
                     {.in_step = lines.items.in_step,
                      .out_step = lines.items.out_step,
                      .out_stride = out_bytes,
                      .length = inputs,
                      .table = matrix,
                      .inverse = lines.inverse},
                     out_bytes, text(set.isa, " matrix ", n));
}

StepPtr short_lines(Builder& builder, const KernelSet& set, const Lines& lines) {
  const int64_t pairs = lines.length / 2;
  const RadixKernels& kernels = set.radices[pairs];
  return kernel_step(lines.inverse ? kernels.short_real_inverse : kernels.short_real_forward,
                     {.in_step = lines.items.in_step,
                      .out_step = lines.items.out_step,
                      .table = untangling_twiddles(builder, lines, 1, pairs / 2, 0.5, pair_scale(lines)),
                      .scale = pair_scale(lines)},
                     pairs * builder.element_bytes, text(set.isa, " short real line ", lines.length));
}

}  // namespace

StepPtr plan_real_lines(Builder& builder, const Lines& lines) {
  const Schedule schedule = builder.costs.for_real_lines(lines.length, lines.items.count, lines.inverse, lines.fusion);
  switch (schedule.way) {
    case Schedule::Way::short_lines:
      return short_lines(builder, *schedule.set, lines);
    case Schedule::Way::pairs:
      return by_pairs(builder, *schedule.set, lines);
    case Schedule::Way::real_columns:
      return plan_real_lines_as_columns(builder, lines, schedule);
    case Schedule::Way::matrix:
      return by_matrix(builder, *schedule.set, lines);
    case Schedule::Way::rows:
      return plan_four_step(builder, lines, schedule.radices[0], true);
    default:
      return as_complex(builder, lines, schedule);
  }
}

}  // namespace sheaf::impl::cpu::fft
