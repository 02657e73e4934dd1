// Loaded ahead of libsheaf, this changes one f32 scalar of each result, to show that sheaf-bench notices.

#include <dlfcn.h>

#include <cstdlib>

#include "sheaf.h"

namespace {

template <class Function>
Function* genuine(Function* /*like*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

sheaf_status spoil(sheaf_status status, void* result) {
  static_cast<float*>(result)[std::atoi(std::getenv("SPOILED_SCALAR"))] += 0.125F;
  return status;
}

}  // namespace

sheaf_status sheaf_fft_execute(const sheaf_plan* plan, const void* in, void* out, const sheaf_launch* launch) {
  return spoil(genuine(sheaf_fft_execute, __func__)(plan, in, out, launch), out);
}

sheaf_status sheaf_dct_execute(const sheaf_plan* plan, const void* in, void* out, const sheaf_launch* launch) {
  return spoil(genuine(sheaf_dct_execute, __func__)(plan, in, out, launch), out);
}

sheaf_status sheaf_convolution_execute_prepared(const sheaf_plan* plan, const void* in, const void* prepared, void* out,
                                                const sheaf_launch* launch) {
  return spoil(genuine(sheaf_convolution_execute_prepared, __func__)(plan, in, prepared, out, launch), out);
}

sheaf_status sheaf_stft_execute(const sheaf_plan* plan, const void* in, const void* window, void* out,
                                const sheaf_launch* launch) {
  return spoil(genuine(sheaf_stft_execute, __func__)(plan, in, window, out, launch), out);
}

sheaf_status sheaf_copy_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a, void* b,
                                const sheaf_launch* launch) {
  return spoil(genuine(sheaf_copy_execute, __func__)(plan, alpha, a, b, launch), b);
}

sheaf_status sheaf_cholesky_factor(const sheaf_plan* plan, void* a, int32_t* info, const sheaf_launch* launch) {
  return spoil(genuine(sheaf_cholesky_factor, __func__)(plan, a, info, launch), a);
}

sheaf_status sheaf_cholesky_factor_solve(const sheaf_plan* plan, void* a, void* b, int32_t* info,
                                         const sheaf_launch* launch) {
  return spoil(genuine(sheaf_cholesky_factor_solve, __func__)(plan, a, b, info, launch), b);
}
