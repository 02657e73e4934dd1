#pragma once

#include "tests/support/random.hpp"
#include "tests/support/spectral/cases.hpp"

namespace sheaf::test {

// Each changes one field of the descriptor at random.
void corrupt(Random& random, DctCase& dct);
void corrupt(Random& random, ConvolutionCase& convolution);
void corrupt(Random& random, StftCase& stft);

}  // namespace sheaf::test
