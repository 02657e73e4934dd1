#pragma once

// Marks arithmetic that CPU code and CUDA kernels share.
#ifdef __CUDACC__
#define SHEAF_HOST_DEVICE __host__ __device__
#else
#define SHEAF_HOST_DEVICE
#endif

// Forces inlining. It goes before a function's `inline`, or after a lambda's parameters (and HWY_ATTR in a kernel).
#define SHEAF_ALWAYS_INLINE __attribute__((always_inline))
