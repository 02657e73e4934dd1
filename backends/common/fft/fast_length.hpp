// Which lengths are cheap to transform. The estimates suit any backend, so that a padded length, and the bits of a
// result that uses it, do not depend on the machine.
#pragma once

#include <cstdint>

namespace sheaf::impl {

inline constexpr int64_t kLongestFastLength = int64_t{1} << 60;

// The cost of an FFT for each of its points, where that of a radix-2 pass is 1.
double fft_cost_per_point(int64_t length, bool real);

// The length from `least` on whose FFT costs least.
int64_t fast_length(int64_t least, bool real);

}  // namespace sheaf::impl
