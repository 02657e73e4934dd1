#include "tests/support/spectral/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/support/cases.hpp"

namespace sheaf::test::oracle {
namespace {

// Term j of output k is 2·cos or 2·sin of π·(j + in_halves/2)·(k + out_halves/2)/(n + more_points).
struct Definition {
  int in_halves, out_halves, more_points;
  int32_t inverse;
};

Definition definition_of(int32_t kind) {
  constexpr Definition kDefinitions[] = {{0, 0, -1, SHEAF_DCT_I}, {1, 0, 0, SHEAF_DCT_III}, {0, 1, 0, SHEAF_DCT_II},
                                         {1, 1, 0, SHEAF_DCT_IV}, {2, 2, 1, SHEAF_DST_I},   {1, 2, 0, SHEAF_DST_III},
                                         {2, 1, 0, SHEAF_DST_II}, {1, 1, 0, SHEAF_DST_IV}};
  return kDefinitions[kind - SHEAF_DCT_I];
}

// Whether sheaf.h writes this input outside the sum, where it counts once and not twice.
bool stands_outside(int32_t kind, int64_t j, int64_t n) {
  return (j == 0 && (kind == SHEAF_DCT_I || kind == SHEAF_DCT_III)) ||
         (j == n - 1 && (kind == SHEAF_DCT_I || kind == SHEAF_DST_III));
}

// The offsets, in a dense array, of the elements whose index is zero along some axes. The others run over `extents`,
// and an axis of extent 1 in the array is repeated.
Extents item_offsets(const Extents& array_shape, Extents extents, const Extents& axes) {
  Extents strides = dense_strides(array_shape);
  for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= array_shape[axis] == 1 ? 0 : 1;
  for (const int64_t axis : axes) extents[axis] = 1;
  return element_offsets(extents, strides);
}

}  // namespace

Values dct(int32_t kind, bool orthogonalize, const Values& input, Extents& shape, int64_t axis, int64_t n) {
  const Definition definition = definition_of(kind);
  const int64_t period = 8 * (n + definition.more_points);
  std::vector<Exact> waves(period);
  for (int64_t index = 0; index < period; ++index) {
    const Exact angle = 2 * std::numbers::pi_v<Exact> * static_cast<Exact>(index) / static_cast<Exact>(period);
    waves[index] = kind >= SHEAF_DST_I ? std::sin(angle) : std::cos(angle);
  }
  const Exact end_weight = orthogonalize ? std::numbers::sqrt2_v<Exact> : 1;

  const Extents in_shape = shape;
  shape[axis] = n;
  const Extents from = item_offsets(in_shape, shape, {axis}), to = item_offsets(shape, shape, {axis});
  const int64_t stride = dense_strides(shape)[axis];
  Values output(product(shape));
  for (size_t line = 0; line < to.size(); ++line) {
    std::vector<Exact> sums(n);
    for (int64_t j = 0; j < std::min(n, in_shape[axis]); ++j) {
      const Exact term = input[from[line] + j * stride].real() * (stands_outside(kind, j, n) ? end_weight : 2);
      const int64_t twice_j = 2 * j + definition.in_halves;
      int64_t phase = twice_j * definition.out_halves % period;
      for (int64_t k = 0; k < n && term != 0; ++k) {
        sums[k] += term * waves[phase];
        if ((phase += 2 * twice_j) >= period) phase -= period;
      }
    }
    for (int64_t k = 0; k < n; ++k) {
      output[to[line] + k * stride] = sums[k] / (stands_outside(definition.inverse, k, n) ? end_weight : 1);
    }
  }
  return output;
}

Values convolution(const ConvolutionCase& convolution, const Values& input, const Values& kernel) {
  const Extents &shape = convolution.array.shape, &kernel_shape = convolution.kernel_shape;
  const Extents out_shape = convolution.out_shape();
  const Extents axes = listed_axes(std::ssize(shape), convolution.axis_count, convolution.axes);
  const Extents in_strides = dense_strides(shape), out_strides = dense_strides(out_shape);
  const Extents kernel_strides = dense_strides(kernel_shape);
  const Extents in_items = item_offsets(shape, out_shape, axes), out_items = item_offsets(out_shape, out_shape, axes);
  const Extents kernel_items = item_offsets(kernel_shape, out_shape, axes);
  const bool correlate = (convolution.array.flags & SHEAF_CORRELATE) != 0;
  const int32_t mode = convolution.mode;

  Extents taps(shape.size(), 1);
  for (const int64_t axis : axes) taps[axis] = kernel_shape[axis];
  Values output(product(out_shape));
  for (const int64_t tap : element_offsets(taps, kernel_strides)) {
    const auto is_zero = [&](int64_t item) { return kernel[item + tap] == Value(); };
    if (std::all_of(kernel_items.begin(), kernel_items.end(), is_zero)) continue;
    // Each output that this tap reaches, with the input that it takes.
    std::vector<std::pair<int64_t, int64_t>> terms{{0, 0}};
    for (const int64_t axis : axes) {
      const int64_t n = shape[axis], m = kernel_shape[axis], j = tap / kernel_strides[axis] % m;
      const int64_t first = mode == SHEAF_CONVOLVE_SAME    ? (m - 1) / 2
                            : mode == SHEAF_CONVOLVE_VALID ? std::min(n, m) - 1
                                                           : 0;
      std::vector<std::pair<int64_t, int64_t>> longer;
      for (int64_t i = 0; i < out_shape[axis]; ++i) {
        const int64_t from = mode == SHEAF_CONVOLVE_CIRCULAR ? (i + n + (correlate ? j : -j)) % n
                                                             : i + first - (correlate ? m - 1 - j : j);
        if (from < 0 || from >= n) continue;
        for (const auto& [to, at] : terms)
          longer.emplace_back(to + i * out_strides[axis], at + from * in_strides[axis]);
      }
      terms = std::move(longer);
    }
    for (size_t item = 0; item < out_items.size(); ++item) {
      const Value weight = kernel[kernel_items[item] + tap];
      const Exact re = weight.real(), im = correlate ? -weight.imag() : weight.imag();
      for (const auto& [to, at] : terms) {
        const Value x = input[in_items[item] + at];
        output[out_items[item] + to] += Value{re * x.real() - im * x.imag(), re * x.imag() + im * x.real()};
      }
    }
  }
  return output;
}

Values windowed_frames(const StftCase& stft, const Values& signals, const Values& window) {
  const int64_t samples = stft.array.shape.back(), frames = stft.spectra_shape().rbegin()[1];
  Values result;
  for (int64_t first = 0; first < std::ssize(signals); first += samples) {
    for (int64_t frame = 0; frame < frames; ++frame) {
      for (int64_t point = 0; point < stft.window_length; ++point) {
        const int64_t at = std::abs(frame * stft.hop + point - stft.lead());
        result.emplace_back(window[point].real() * signals[first + std::min(at, 2 * (samples - 1) - at)].real());
      }
      result.resize(result.size() + stft.points() - stft.window_length);
    }
  }
  return result;
}

Synthesis overlap_add(const StftCase& stft, const Values& frames, const Values& window) {
  const int64_t samples = stft.array.shape.back(), count = stft.spectra_shape().rbegin()[1];
  const int64_t size = product(stft.array.shape);
  Synthesis result{Values(size), std::vector<Exact>(size)};
  for (int64_t frame = 0; frame < std::ssize(frames) / stft.points(); ++frame) {
    for (int64_t point = 0; point < stft.window_length; ++point) {
      const int64_t at = frame % count * stft.hop + point - stft.lead();
      if (at < 0 || at >= samples) continue;
      result.signals[frame / count * samples + at] +=
          window[point].real() * frames[frame * stft.points() + point].real();
      result.squares[frame / count * samples + at] += std::norm(window[point]);
    }
  }
  for (int64_t at = 0; at < size; ++at) {
    result.signals[at] = result.squares[at] == 0 ? Value() : result.signals[at] / result.squares[at];
  }
  return result;
}

}  // namespace sheaf::test::oracle
