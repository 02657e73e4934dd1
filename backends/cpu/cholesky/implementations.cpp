#include "backends/cpu/cholesky/implementations.hpp"

#include "backends/common/cholesky/composed.hpp"
#include "backends/common/error.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {

std::string describe_run(int isa, int64_t matrices_at_a_time, int threads) {
  return text(isa_names()[isa], ", ", matrices_at_a_time, " at a time, ", threads,
              threads == 1 ? " thread" : " threads");
}

template <>
Implementations<CholeskyProblem> implementations() {
  static constexpr Implementation<CholeskyProblem> kList[] = {
      kSharedCholesky,
      {"cholesky.tiny", plan_tiny_cholesky},
      {"cholesky.lanes", plan_lanes_cholesky},
      {"cholesky.blocked", plan_blocked_cholesky},
      {"cholesky.lapack", plan_lapack_cholesky},
      kCholeskyInSteps,
      kQuadraticForm,
      kInverse,
      kGeneralCholesky,
  };
  return kList;
}

}  // namespace sheaf::impl::cpu
