// The two files of entry points are compiled once for each precision, which SHEAF_FFTW_BITS names.
#pragma once

#include "library.hpp"

#if SHEAF_FFTW_BITS == 32
#define SHEAF_FFTW_PRECISION SHEAF_F32
#define C_NAME(name) fftwf_##name
#define FORTRAN_NAME(name) sfftw_##name
#else
#define SHEAF_FFTW_PRECISION SHEAF_F64
#define C_NAME(name) fftw_##name
#define FORTRAN_NAME(name) dfftw_##name
#endif

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace sheaf::fftw {

static inline Library& library() { return Library::of(SHEAF_FFTW_PRECISION); }

}  // namespace sheaf::fftw
