// Sheaf for C++20: typed, move-only and span-checked views of the C API in sheaf.h.
#pragma once

#include "sheaf/array_copy.hpp"
#include "sheaf/blas.hpp"
#include "sheaf/cholesky.hpp"
#include "sheaf/convolution.hpp"
#include "sheaf/dct.hpp"
#include "sheaf/fft.hpp"
#include "sheaf/handle.hpp"
#include "sheaf/interleaved.hpp"
#include "sheaf/matrix.hpp"
#include "sheaf/posdef.hpp"
#include "sheaf/product.hpp"
#include "sheaf/stft.hpp"
#include "sheaf/triangular.hpp"
