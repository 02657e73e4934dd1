// What the spectral operations mean, as direct sums in long double on dense row-major arrays. The sums skip zeros, so a
// long transform of a few points, or a long kernel with a few taps, is quick.
#pragma once

#include "tests/support/spectral/cases.hpp"

namespace sheaf::test::oracle {

// Along one axis, unscaled. The input is cropped or padded to `n` points, and `shape` becomes that of the result.
Values dct(int32_t kind, bool orthogonalize, const Values& input, Extents& shape, int64_t axis, int64_t n);

// `kernel` holds samples.
Values convolution(const ConvolutionCase& convolution, const Values& input, const Values& kernel);

// The frames of all signals, times the window and padded: an array of shape (..., frames, points).
Values windowed_frames(const StftCase& stft, const Values& signals, const Values& window);

// The signals from such an array, and for each sample the sum of the squares of the window values that met it.
struct Synthesis {
  Values signals;
  std::vector<Exact> squares;
};
Synthesis overlap_add(const StftCase& stft, const Values& frames, const Values& window);

}  // namespace sheaf::test::oracle
