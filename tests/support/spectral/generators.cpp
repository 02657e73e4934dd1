#include "tests/support/generators.hpp"

#include <algorithm>
#include <cmath>

namespace sheaf::test {
namespace {

ArrayCase random_conditions_of_data(Random& random) {
  return {.misalignment = random.chance(30) ? random.between(1, 9) : 0,
          .poisoned = random.chance(10),
          .seed = static_cast<uint64_t>(random.between(0, 255))};
}

// The shape and the axes of a complex FFT.
FftCase random_outline(Random& random, int64_t most) {
  FftCase outline;
  choose_fft_shape(random, most, outline);
  return outline;
}

Shift random_shift(Random& random) { return random.pick<int64_t>({0, 1, -2, random.between(-99, 99)}); }

void choose_array_layout(Random& random, ArrayCase& array, const Extents& in_shape, const Extents& out_shape,
                         bool has_in_place_flag) {
  if (has_in_place_flag && random.chance(30)) {
    array.flags |= SHEAF_IN_PLACE;
    array.shift = 0;
  }
  if (random.chance(10)) array.shift = array.shift ? Shift{} : random_shift(random);
  if (random.chance(50)) return;
  array.in_strides = random_strides(random, in_shape);
  array.out_strides = random_strides(random, out_shape);
  if (in_shape.size() == out_shape.size() && random.chance(50)) {
    Extents both = in_shape;
    for (size_t axis = 0; axis < both.size(); ++axis) both[axis] = std::max(both[axis], out_shape[axis]);
    array.in_strides = array.out_strides = random_strides(random, both);
  } else if (random.chance(10)) {
    loosen(random, array.in_strides, array.flags);
  }
}

int32_t random_dct_kind(Random& random) { return static_cast<int32_t>(random.between(SHEAF_DCT_I, SHEAF_DST_IV)); }

}  // namespace

Case random_dct(Random& random, int64_t most) {
  const FftCase outline = random_outline(random, most);
  DctCase dct{
      .kind = random_dct_kind(random),
      .precision = random.chance(15) ? random.pick({SHEAF_F16, SHEAF_BF16}) : random.pick({SHEAF_F32, SHEAF_F64}),
      .array = random_conditions_of_data(random),
      .axis_count = outline.axis_count,
      .axes = outline.axes,
      .lengths = outline.lengths,
      .scaling = random.pick({SHEAF_SCALE_NONE, SHEAF_SCALE_BY_SIZE, SHEAF_SCALE_BY_SQRT_SIZE, SHEAF_SCALE_CUSTOM})};
  if (dct.scaling == SHEAF_SCALE_CUSTOM) dct.scale = random.pick({1.0, -1.0, 0.3, 2.5, 3e-30});
  dct.array.shape = outline.shape;
  dct.array.flags = outline.flags | (random.chance(30) ? SHEAF_ORTHOGONALIZE : 0);
  const Extents lengths = outline.logical_lengths();
  if (random.chance(50) || *std::min_element(lengths.begin(), lengths.end()) == 1) {
    dct.kind = 0;
    for (const int64_t length : lengths) {
      dct.kinds.push_back(std::max<int32_t>(random_dct_kind(random), length == 1 ? SHEAF_DCT_II : SHEAF_DCT_I));
    }
  }
  choose_array_layout(random, dct.array, dct.array.shape, dct.out_shape(), true);
  return dct;
}

Case random_convolution(Random& random, int64_t most) {
  const FftCase outline = random_outline(random, most / 2 + 1);
  ConvolutionCase convolution{
      .mode = static_cast<int32_t>(random.between(SHEAF_CONVOLVE_FULL, SHEAF_CONVOLVE_CIRCULAR)),
      .dtype = random.pick({SHEAF_F32, SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64}),
      .array = random_conditions_of_data(random),
      .kernel_shape = outline.shape,
      .axis_count = outline.axis_count,
      .axes = outline.axes};
  ArrayCase& array = convolution.array;
  array.shape = outline.shape;
  array.flags = random.chance(35) ? SHEAF_CORRELATE : 0;
  const Extents axes = outline.transformed_axes();
  const bool as_long = random.chance(25) && axes.size() < 3;
  int64_t taps = 1;
  for (int64_t axis = 0; axis < std::ssize(array.shape); ++axis) {
    int64_t &extent = array.shape[axis], &kernel_extent = convolution.kernel_shape[axis];
    if (std::count(axes.begin(), axes.end(), axis) == 0) {
      if (random.chance(70)) (random.chance(80) ? kernel_extent : extent) = 1;
      continue;
    }
    if (!as_long) kernel_extent = any_size(random, extent);
    if (convolution.mode != SHEAF_CONVOLVE_CIRCULAR && random.chance(15)) std::swap(extent, kernel_extent);
    taps *= kernel_extent;
  }
  // The oracle cannot skip any of a spectrum's taps.
  if (random.chance(30) && taps * product(convolution.out_shape()) < 10'000'000) array.flags |= SHEAF_KERNEL_SPECTRUM;
  choose_array_layout(random, array, array.shape, convolution.out_shape(), true);
  if (random.chance(30)) convolution.kernel_strides = random_strides(random, convolution.stored_kernel_shape());
  if (!convolution.kernel_strides.empty() && random.chance(15)) loosen(random, convolution.kernel_strides, array.flags);
  if (random.chance(5)) array.second_shift = random_shift(random);
  return convolution;
}

Case random_stft(Random& random, int64_t most) {
  StftCase stft{.kind = random.pick({SHEAF_STFT_FORWARD, SHEAF_STFT_POWER, SHEAF_STFT_INVERSE, SHEAF_STFT_INVERSE}),
                .precision = random.pick({SHEAF_F32, SHEAF_F64}),
                .array = random_conditions_of_data(random),
                .window_length = fft_length(random, most / 8)};
  const int64_t window = stft.window_length;
  stft.hop = std::max<int64_t>(random.pick({window / 2, window / 4, window, any_size(random, 2 * window)}), 1);
  if (random.chance(40)) stft.fft_length = window + random.pick<int64_t>({0, window, any_size(random, window)});
  ArrayCase& array = stft.array;
  array.flags = random.chance(50) ? SHEAF_CENTER_FRAMES : 0;
  most /= stft.points();
  const int64_t frames = std::max<int64_t>(batch_size(random, most), 1);
  most /= frames;
  for (int axes = random.pick({0, 1, 1, 2}); axes > 0; --axes) {
    most /= std::max<int64_t>(array.shape.emplace_back(batch_size(random, most)), 1);
  }
  const int64_t samples =
      (frames - 1) * stft.hop + window - 2 * stft.lead() + random.pick({0, 1}) * random.between(0, stft.hop - 1);
  array.shape.push_back(stft.is_inverse() ? samples : std::max(samples, stft.lead() + 1));
  choose_array_layout(random, array, stft.in_shape(), stft.out_shape(), false);
  if (random.chance(5)) array.second_shift = random_shift(random);
  return stft;
}

std::vector<Case> typical_spectral_cases() {
  constexpr uint32_t kInPlace = SHEAF_IN_PLACE;
  return {
      DctCase{.array = {.shape = {21, 1024}}},
      DctCase{SHEAF_DST_III, SHEAF_F64, {.flags = kInPlace, .shape = {5, 48, 60}, .shift = 0}, 2},
      DctCase{SHEAF_DCT_IV, SHEAF_F16, {.flags = SHEAF_CROP_OR_PAD, .shape = {70, 200}}, 1, {}, {256}},
      ConvolutionCase{SHEAF_CONVOLVE_SAME, SHEAF_F32, {.flags = kInPlace, .shape = {2, 12000}, .shift = 0}, {1, 33}},
      ConvolutionCase{SHEAF_CONVOLVE_CIRCULAR, SHEAF_F64, {.shape = {5, 48, 64}}, {5, 3, 4}, 2},
      StftCase{SHEAF_STFT_POWER, SHEAF_F32, {.flags = SHEAF_CENTER_FRAMES, .shape = {2, 4000}}, 200, 80, 256},
      StftCase{SHEAF_STFT_INVERSE, SHEAF_F64, {.shape = {9000}}, 64, 32}};
}

}  // namespace sheaf::test
