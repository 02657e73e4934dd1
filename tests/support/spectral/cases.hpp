// The cases of the DCT, the convolution and the short-time FFT.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tests/support/numbers.hpp"

namespace sheaf::test {

// What the three have in common. An empty list is a null pointer in the descriptor.
struct ArrayCase {
  uint32_t flags = 0;
  Extents shape{}, in_strides{}, out_strides{};  // for a short-time FFT, the shape is the signal's

  // Where an input lies: apart from the output, or this many scalars after its pointer. Zero is in place.
  std::optional<int64_t> shift{}, second_shift{};  // the second input is a kernel or a window
  int64_t misalignment = 0;                        // in scalars
  bool poisoned = false;                           // the input holds a NaN and an infinity
  uint64_t seed = 0;

  Values values{}, second_values{};  // empty: random, each item at a magnitude of its own
};

struct DctCase {
  int32_t kind = SHEAF_DCT_II, precision = SHEAF_F32;
  ArrayCase array{};
  int32_t axis_count = 1;
  Extents axes{}, lengths{};
  std::vector<int32_t> kinds{};
  int32_t scaling = SHEAF_SCALE_NONE;
  double scale = 0;

  sheaf_dct_desc descriptor() const;
  sheaf_status create(sheaf_handle* handle, sheaf_plan** plan) const;
  Extents out_shape() const;
  double size() const;
  std::string fields() const;
};

struct ConvolutionCase {
  int32_t mode = SHEAF_CONVOLVE_FULL, dtype = SHEAF_F32;
  ArrayCase array{};
  Extents kernel_shape{};
  int32_t axis_count = 1;
  Extents axes{}, kernel_strides{};

  sheaf_convolution_desc descriptor() const;
  sheaf_status create(sheaf_handle* handle, sheaf_plan** plan) const;
  bool has_spectrum() const { return (array.flags & SHEAF_KERNEL_SPECTRUM) != 0; }
  Extents stored_kernel_shape() const;
  Extents out_shape() const;
  double size() const;
  std::string fields() const;
};

struct StftCase {
  int32_t kind = SHEAF_STFT_FORWARD, precision = SHEAF_F32;
  ArrayCase array{};
  int64_t window_length = 1, hop = 1, fft_length = 0;

  sheaf_stft_desc descriptor() const;
  sheaf_status create(sheaf_handle* handle, sheaf_plan** plan) const;
  bool is_inverse() const { return kind == SHEAF_STFT_INVERSE; }
  int64_t points() const { return fft_length != 0 ? fft_length : window_length; }
  int64_t lead() const { return (array.flags & SHEAF_CENTER_FRAMES) != 0 ? window_length / 2 : 0; }
  Extents spectra_shape() const;
  Extents in_shape() const { return is_inverse() ? spectra_shape() : array.shape; }
  Extents out_shape() const { return is_inverse() ? array.shape : spectra_shape(); }
  double size() const;
  std::string fields() const;
};

template <class T>
concept SpectralCase = requires(T each) {
  each.array;
};

}  // namespace sheaf::test
