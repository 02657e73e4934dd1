#pragma once

#include "bench/peers/peer.hpp"

namespace bench {

// What the user of a CPU library would write around it: a loop over cache-sized parts of the batch, each cropped,
// padded, converted and scaled as the case asks. Scaling is left to a library that `can_scale`.
Kernel with_fft_loops(const FftCase& fft, int threads, bool can_scale, const FftPlanner& plan);

}  // namespace bench
