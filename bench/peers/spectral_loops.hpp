#pragma once

#include "bench/peers/peer.hpp"
#include "bench/spectral_cases.hpp"

// What a careful user writes around another library's plain transforms. Each kernel takes the operands {in, out}.
namespace bench {

// How much of a batch a user takes at a time, so that it and its spectra stay in the second-level cache.
inline constexpr int64_t kChunkBytes = 64 << 10;

enum class Passes : uint8_t {
  whole,   // the forward transform, the product and the inverse each pass over the whole batch
  chunks,  // all three run on one chunk after another; a long signal with a short kernel goes by overlap-save
};

inline std::string variant_name(const FftLibrary& library, Passes passes) {
  return library.name + (passes == Passes::whole ? ":whole" : ":chunks");
}

// The spectrum of `kernel`, which has the case's type, is computed once and not timed.
Kernel convolution_loops(const FftLibrary& library, const ConvolutionCase& convolution, const void* kernel,
                         Passes passes);

// `window` has the case's type, and is copied.
Kernel stft_loops(const FftLibrary& library, const StftCase& stft, const void* window);

// A loop over chunks of the batch, which keeps the time that FFTW takes to measure its plans short.
Kernel dct_loops(const DctPlanner& plan, const DctCase& dct, int threads);

}  // namespace bench
