// Variations on a dense FFT, for the tests of the CPU's engine.
#pragma once

#include <string>

#include "tests/support/cases.hpp"

namespace sheaf::test {

inline constexpr std::initializer_list<int32_t> kFftKinds = {SHEAF_FFT_FORWARD, SHEAF_FFT_INVERSE,
                                                             SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE};

// With one more axis after the transformed ones.
inline FftCase with_columns(FftCase fft, int64_t columns) {
  fft.axes = fft.transformed_axes();
  fft.shape.push_back(columns);
  return fft;
}

inline FftCase scaled(FftCase fft) {
  fft.scaling = SHEAF_SCALE_BY_SQRT_SIZE;
  return fft;
}

inline FftCase split(FftCase fft) {
  fft.flags |= SHEAF_SPLIT_COMPLEX;
  return fft;
}

inline FftCase padded_from(FftCase fft, const Extents& shape) {
  fft.lengths = fft.logical_lengths();
  fft.shape = shape;
  fft.flags |= SHEAF_CROP_OR_PAD;
  return fft;
}

inline std::string description_of(const HandlePtr& handle, const FftCase& fft) {
  return sheaf_plan_describe(plan_of(handle.get(), fft).get());
}

}  // namespace sheaf::test
