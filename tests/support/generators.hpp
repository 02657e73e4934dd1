#pragma once

#include "tests/support/cases.hpp"
#include "tests/support/random.hpp"

namespace sheaf::test {

// Nested strides: dense as often as not, or else permuted, padded, stepped and reversed.
Extents random_strides(Random& random, const Extents& shape);

// From 1 to `most`, with each octave as likely as the next.
int64_t any_size(Random& random, int64_t most);
// Up to `most`, and most often smooth.
int64_t fft_length(Random& random, int64_t most);
// Sets the shape, the axes and the lengths, with up to about `most` elements.
void choose_fft_shape(Random& random, int64_t most, FftCase& fft);
// From 1 to `most` and most often large, but now and then zero.
int64_t batch_size(Random& random, int64_t most);
// Dense, with any nested strides, or behind pointers.
sheaf_matrix_batch random_batch(Random& random, int32_t dtype, int64_t count, int64_t rows, int64_t cols);
int32_t random_op(Random& random);
std::optional<sheaf_scalar> random_scalar(Random& random, bool complex);
// An input need not be nested: it may repeat, or overlap itself as the frames of a signal do.
void loosen(Random& random, Extents& strides, uint32_t& flags);

// Lines of one value each, on which the roundings of a long sum do not cancel.
FftCase constant_lines(Random& random, int32_t kind, int32_t precision, int64_t count, int64_t length);

// Valid cases of every kind, with up to about `most` elements.
Case random_fft(Random& random, int64_t most);
Case random_matrix(Random& random, int64_t most);
Case random_cholesky(Random& random, int64_t most);
Case random_dct(Random& random, int64_t most);
Case random_convolution(Random& random, int64_t most);
Case random_stft(Random& random, int64_t most);
Case random_posdef(Random& random, int64_t most);
Case random_triangular(Random& random, int64_t most);
Case random_product(Random& random, int64_t most);
// Any of the three kinds that the implementations named "cholesky." serve.
Case random_with_factor(Random& random, int64_t most);

using Generator = Case (*)(Random& random, int64_t most);
inline constexpr Generator kGenerators[] = {random_fft,    random_matrix,      random_cholesky,
                                            random_posdef, random_triangular,  random_product,
                                            random_dct,    random_convolution, random_stft};

// One case for each main way through the library, most of them large enough for threads.
std::vector<Case> typical_cases();
std::vector<Case> typical_spectral_cases();  // those among them of the DCT, the convolution and the short-time FFT
std::vector<Case> typical_linear_cases();    // those among them of the posdef, triangular and product plans

}  // namespace sheaf::test
