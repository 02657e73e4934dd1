// The bounds here are those of docs/dct.md, docs/convolution.md and docs/stft.md.
#include <algorithm>
#include <cmath>

#include "tests/support/oracle.hpp"
#include "tests/support/spectral/oracle.hpp"
#include "tests/support/text.hpp"
#include "tests/support/trial.hpp"

namespace sheaf::test {
namespace {

// A direct sum of more terms than this, for all outputs together, gets an operand that is mostly zeros.
constexpr double kMostTerms = 8e6;

// For each element of `shape`, the number of its item: the indices along `axes` do not count.
Extents items_along(const Extents& shape, const Extents& axes) {
  Extents batch = shape;
  for (const int64_t axis : axes) batch[axis] = 1;
  Extents strides = dense_strides(batch);
  for (const int64_t axis : axes) strides[axis] = 0;
  return element_offsets(shape, strides);
}

// The sum of |value|^power over each item.
std::vector<Exact> item_sums(const Values& values, const Extents& items, int power) {
  std::vector<Exact> sums(items.empty() ? 0 : *std::max_element(items.begin(), items.end()) + 1);
  for (size_t index = 0; index < values.size(); ++index) {
    sums[items[index]] += power == 1 ? std::abs(values[index]) : std::norm(values[index]);
  }
  return sums;
}

// The operands are the input, a kernel or a window, and the output. Each item's error has a bound in the 2-norm.
class ArrayTrial : public Trial {
 protected:
  struct Side {
    Format format;
    Extents shape, strides;
  };

  ArrayTrial(const ArrayCase& array, const Side& in, const Side& second, const Side& out)
      : random_(array.seed + settings().seed), array_(array) {
    const auto add_side = [&](const Side& side, Shift shift, int own_region) {
      if (side.shape.empty()) return add_null_operand();
      add_operand(side.format, side.shape, side.strides.empty() ? dense_strides(side.shape) : side.strides,
                  shift ? 0 : own_region, (array.misalignment + shift.value_or(0)) * side.format.scalar_bytes());
    };
    add_side(in, array.shift, 1);
    add_side(second, array.second_shift, 2);
    add_side(out, 0, 0);
    fill_regions();
    allow(operands_[2], Access::write);
    const bool meets[] = {meets_output(operands_[0]), meets_output(operands_[1])};
    for (const int input : {0, 1}) {
      if (meets[input]) allow(operands_[input], Access::write);
    }
  }

  bool has_no_work() const { return operands_[2].offsets.empty(); }

  // Items that leak into each other, by as little as a rounding error, then miss their own bounds. About that share of
  // the values is not zero, and always the first and the last.
  void store_values(int input, const Extents& items, int spread, double share = 1) {
    const Operand& operand = operands_[input];
    const Values& given = input == 0 ? array_.values : array_.second_values;
    std::vector<double> magnitudes(items.size());
    for (double& magnitude : magnitudes)
      magnitude = std::ldexp(1.0, static_cast<int>(random_.between(-spread, spread)));
    for (size_t index = 0; index < items.size(); ++index) {
      const bool kept = std::abs(random_.uniform()) <= share || index == 0 || index + 1 == items.size();
      const Exact magnitude = kept ? magnitudes[items[index]] : 0;
      const Value value{random_.uniform() * magnitude, random_.uniform() * magnitude};
      operand.format.store(element(operand, static_cast<int64_t>(index)), given.empty() ? value : given[index]);
    }
    finite_ &= std::all_of(given.begin(), given.end(), [](Value value) { return std::isfinite(std::abs(value)); });
    if (input != 0 || !array_.poisoned || items.empty()) return;
    finite_ = false;
    for (const Exact poison : {NAN, INFINITY}) {
      operand.format.store(element(operand, random_.between(0, std::ssize(items) - 1)), poison);
    }
  }

  void judge(const Memory& memory, Outcome& outcome) const override {
    outcome.result = load(memory, operands_[2]);
    std::vector<Exact> squares(bounds_.size());
    for (size_t index = 0; index < expected_.size(); ++index) {
      const Exact weight = weights_.empty() ? 1 : weights_[index];
      const Exact square = std::norm(outcome.result[index] - expected_[index]);
      squares[out_items_[index]] += weight == 0 && square != 0 ? INFINITY : weight * square;
    }
    for (size_t item = 0; item < bounds_.size(); ++item) {
      const Exact error = std::sqrt(squares[item]);
      if (!std::isfinite(bounds_[item]) || error <= bounds_[item]) continue;
      outcome.fault = text("the error of item ", item, " is ", error / bounds_[item], " times its bound");
      return;
    }
  }

  Random random_;
  Values expected_;
  Extents out_items_;
  std::vector<Exact> bounds_;   // not finite where the data are not
  std::vector<Exact> weights_;  // of each output's squared error, if there are any; zero allows no error

 private:
  ArrayCase array_;
};

class DctTrial final : public ArrayTrial {
 public:
  explicit DctTrial(const DctCase& dct)
      : ArrayTrial(dct.array, {{dct.precision}, dct.array.shape, dct.array.in_strides}, {},
                   {{dct.precision}, dct.out_shape(), dct.array.out_strides}) {
    if (has_no_work()) return;
    Extents shape = dct.array.shape;
    const Extents out_shape = dct.out_shape(), axes = listed_axes(std::ssize(shape), dct.axis_count, dct.axes);
    const Extents in_items = items_along(shape, axes);
    out_items_ = items_along(out_shape, axes);
    store_values(0, in_items, dct.precision == SHEAF_F16 ? 2 : 30,
                 kMostTerms / static_cast<double>(product(out_shape) * out_shape[axes[0]]));
    expected_ = load(operands_[0]);

    Extents kept = shape;
    for (const int64_t axis : axes) kept[axis] = std::min(shape[axis], out_shape[axis]);
    bounds_.assign(out_items_.back() + 1, 0);
    for (const int64_t at : element_offsets(kept, dense_strides(shape)))
      bounds_[in_items[at]] += std::norm(expected_[at]);

    Exact size = 1;
    for (size_t index = 0; index < axes.size(); ++index) {
      const int32_t kind = dct.kinds.empty() ? dct.kind : dct.kinds[index];
      const int64_t n = out_shape[axes[index]];
      expected_ = oracle::dct(kind, (dct.array.flags & SHEAF_ORTHOGONALIZE) != 0, expected_, shape, axes[index], n);
      size *= 2 * static_cast<Exact>(kind == SHEAF_DCT_I ? n - 1 : kind == SHEAF_DST_I ? n + 1 : n);
    }
    const Exact scale = dct.scaling == SHEAF_SCALE_BY_SIZE        ? 1 / size
                        : dct.scaling == SHEAF_SCALE_BY_SQRT_SIZE ? 1 / std::sqrt(size)
                        : dct.scaling == SHEAF_SCALE_CUSTOM       ? dct.scale
                                                                  : 1;
    for (Value& value : expected_) value *= scale;
    set_bounds({dct.precision}, dct.axis_count, size, scale);
  }

 private:
  void set_bounds(Format stored, int axis_count, Exact size, Exact scale) {
    const bool narrow = stored.scalar_bytes() == 2;
    const Exact relative = (narrow ? Format{SHEAF_F32} : stored).epsilon() * (3 * axis_count + std::log2(size) / 2);
    const std::vector<Exact> results = item_sums(expected_, out_items_, 2);
    for (size_t item = 0; item < bounds_.size(); ++item) {
      bounds_[item] = relative * std::abs(scale) * std::sqrt(size * bounds_[item]) + stored.least() * std::sqrt(size) +
                      (narrow ? stored.epsilon() / 2 * std::sqrt(results[item]) : 0);
    }
    const Exact overflow = std::ldexp(1.9L, stored.exponent_bias());
    for (size_t index = 0; index < expected_.size(); ++index) {
      if (std::abs(expected_[index].real()) > overflow) bounds_[out_items_[index]] = INFINITY;
    }
  }

  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    return sheaf_dct_execute(plan, pointers[0], pointers[2], launch);
  }
};

class ConvolutionTrial final : public ArrayTrial {
 public:
  ConvolutionTrial(const ConvolutionCase& convolution, Format format)
      : ArrayTrial(convolution.array, {format, convolution.array.shape, convolution.array.in_strides},
                   {{format.precision, format.complex || convolution.has_spectrum()},
                    convolution.stored_kernel_shape(),
                    convolution.kernel_strides},
                   {format, convolution.out_shape(), convolution.array.out_strides}) {
    if (has_no_work()) return;
    const Extents &shape = convolution.array.shape, &kernel_shape = convolution.kernel_shape;
    const Extents out_shape = convolution.out_shape(), stored_shape = convolution.stored_kernel_shape();
    const Extents axes = listed_axes(std::ssize(shape), convolution.axis_count, convolution.axes);
    Extents taps;
    Exact size = 1;
    for (const int64_t axis : axes) {
      taps.push_back(kernel_shape[axis]);
      size *= static_cast<Exact>(shape[axis] + kernel_shape[axis]);
    }
    const Extents in_items = items_along(shape, axes), stored_items = items_along(stored_shape, axes);
    store_values(1, stored_items, 15, kMostTerms / static_cast<double>(product(out_shape) * product(kernel_shape)));
    store_values(0, in_items, 15);
    const Values input = load(operands_[0]), stored = load(operands_[1]);
    Values kernel = stored;
    if (convolution.has_spectrum()) {
      kernel =
          oracle::fft(format.complex ? SHEAF_FFT_INVERSE : SHEAF_FFT_REAL_INVERSE, stored, stored_shape, axes, taps);
      for (Value& tap : kernel) tap /= static_cast<Exact>(product(taps));
    }
    expected_ = oracle::convolution(convolution, input, kernel);

    // No bin of a kernel's spectrum passes its 1-norm, unless the spectrum was given and is not Hermitian.
    std::vector<Exact> gains = item_sums(kernel, items_along(kernel_shape, axes), 1);
    for (size_t bin = 0; bin < stored.size(); ++bin) {
      Exact& gain = gains[stored_items[bin]];
      gain = std::isnan(std::abs(stored[bin])) ? NAN : std::max(gain, std::abs(stored[bin]));
    }
    const std::vector<Exact> squares = item_sums(input, in_items, 2);
    out_items_ = items_along(out_shape, axes);
    const Extents inputs = broadcast_items(shape, out_shape, axes),
                  kernels = broadcast_items(kernel_shape, out_shape, axes);
    for (size_t item = 0; item < inputs.size(); ++item) {
      bounds_.push_back(format.epsilon() * (4 + std::log2(size)) * std::sqrt(squares[inputs[item]]) *
                        gains[kernels[item]]);
    }
  }

 private:
  // For each item of the output, the item of an operand that it takes.
  static Extents broadcast_items(Extents shape, Extents out_shape, const Extents& axes) {
    for (const int64_t axis : axes) shape[axis] = out_shape[axis] = 1;
    Extents strides = dense_strides(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] == 1 ? 0 : 1;
    return element_offsets(out_shape, strides);
  }

  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    return sheaf_convolution_execute(plan, pointers[0], pointers[1], pointers[2], launch);
  }
};

// Going forward, each frame is an item: a NaN may spoil only the frames that hold it.
class StftTrial final : public ArrayTrial {
 public:
  explicit StftTrial(const StftCase& stft)
      : ArrayTrial(stft.array, {{stft.precision, stft.is_inverse()}, stft.in_shape(), stft.array.in_strides},
                   {{stft.precision}, {stft.window_length}, {}},
                   {{stft.precision, stft.kind == SHEAF_STFT_FORWARD}, stft.out_shape(), stft.array.out_strides}) {
    if (has_no_work()) return;
    const int64_t time = std::ssize(stft.array.shape) - 1;
    const Extents in_items = items_along(stft.in_shape(), stft.is_inverse() ? Extents{time, time + 1} : Extents{time});
    store_values(1, Extents(stft.window_length), 3, 0.9);
    store_values(0, in_items, 15);
    out_items_ = items_along(stft.out_shape(), {stft.is_inverse() ? time : time + 1});
    const Values input = load(operands_[0]), window = load(operands_[1]);
    stft.is_inverse() ? expect_signals(stft, input, in_items, window) : expect_spectra(stft, input, window);
  }

 private:
  void expect_spectra(const StftCase& stft, const Values& signals, const Values& window) {
    const Values frames = oracle::windowed_frames(stft, signals, window);
    const Extents shape{std::ssize(frames) / stft.points(), stft.points()};
    expected_ = oracle::fft(SHEAF_FFT_REAL_FORWARD, frames, shape, {1}, {stft.points()});
    const auto points = static_cast<Exact>(stft.points());
    const Exact relative = Format{stft.precision}.epsilon() * (3 + std::log2(points) / 2);
    const bool squared = stft.kind == SHEAF_STFT_POWER;
    for (Value& bin : expected_) bin = squared ? std::norm(bin) : bin;
    for (const Exact square : item_sums(frames, items_along(shape, {1}), 2)) {
      bounds_.push_back(squared ? 2 * relative * points * square + points * Format{stft.precision}.least()
                                : relative * std::sqrt(points * square));
    }
  }

  void expect_signals(const StftCase& stft, const Values& spectra, const Extents& items, const Values& window) {
    const int64_t bins = stft.points() / 2 + 1;
    const auto points = static_cast<Exact>(stft.points());
    Values frames =
        oracle::fft(SHEAF_FFT_REAL_INVERSE, spectra, {std::ssize(spectra) / bins, bins}, {1}, {stft.points()});
    for (Value& point : frames) point /= points;
    oracle::Synthesis synthesis = oracle::overlap_add(stft, frames, window);
    expected_ = std::move(synthesis.signals);
    weights_ = std::move(synthesis.squares);
    const Exact overlap = static_cast<Exact>(stft.window_length) / static_cast<Exact>(stft.hop);
    const Exact relative = Format{stft.precision}.epsilon() * (4 + std::log2(points) / 2 + overlap);
    for (const Exact square : item_sums(spectra, items, 2))
      bounds_.push_back(relative * std::sqrt(2 * square / points));
    // A window that lies in the input may have taken a NaN, or a value whose square is too small or too large.
    const auto is_usable = [](Value value) { return value == Value() || std::abs(std::ilogb(value.real())) < 50; };
    if (!std::all_of(window.begin(), window.end(), is_usable)) bounds_.assign(bounds_.size(), NAN);
  }

  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    return sheaf_stft_execute(plan, pointers[0], pointers[1], pointers[2], launch);
  }
};

}  // namespace

std::unique_ptr<Trial> make_trial(const DctCase& dct) { return std::make_unique<DctTrial>(dct); }

std::unique_ptr<Trial> make_trial(const ConvolutionCase& convolution) {
  return std::make_unique<ConvolutionTrial>(convolution, Format::of(convolution.dtype));
}

std::unique_ptr<Trial> make_trial(const StftCase& stft) { return std::make_unique<StftTrial>(stft); }

}  // namespace sheaf::test
