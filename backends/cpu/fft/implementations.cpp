// The CPU's implementations of the FFT, in the order in which the planner tries them.

#include "backends/common/fft/composed.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/fft/plan/simd_plan.hpp"
#include "backends/cpu/vendor/fftw_plan.hpp"

namespace sheaf::impl::cpu {

template <>
Implementations<FftProblem> implementations() {
  static constexpr Implementation<FftProblem> kList[] = {
      kSimdFft,
#ifdef SHEAF_HAVE_FFTW
      kFftw,
#endif
      kGeneralFft,
  };
  return kList;
}

}  // namespace sheaf::impl::cpu
