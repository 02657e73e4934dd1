#pragma once

#include <hwy/base.h>

// A kernel is a few SHEAF_WHOLE functions, each compiled with all that it calls. GCC would optimise a function with
// forced inlining once more for each that it is nested in, which adds a fifth to the build. Clang's flattening stops at
// the first level, so there it is forced.
#define SHEAF_WHOLE HWY_NOINLINE HWY_FLATTEN
#ifdef __clang__
#define SHEAF_INLINE HWY_INLINE
#define SHEAF_INLINED HWY_ATTR __attribute__((always_inline))  // for lambdas
#else
#define SHEAF_INLINE inline
#define SHEAF_INLINED HWY_ATTR
#endif
