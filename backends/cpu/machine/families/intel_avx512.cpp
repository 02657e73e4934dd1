// Intel with AVX-512. Set from results that were recorded on an Ice Lake.
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {
namespace {

void set_intel_avx512_cholesky_costs(CholeskyCosts& costs) {
  costs.slowness = 2.3;
  // At order 600, cholesky.blocked is twice as fast as OpenBLAS, as it is on a Zen 5. So these follow that family's.
  costs.lapack_threaded = {1400, 1100, 1100, 760};
  costs.lapack_serial = {2500, 2000, 2000, 1400};
}

void set_intel_avx512_matrix_costs(MatrixCosts& costs) {
  costs.cached_bytes_per_nanosecond = 32;
  costs.memory_bytes_per_nanosecond = 8;
  costs.vector_cycles = 4.5;
  costs.masked_vector_cycles = 4.5;
  costs.element_cycles = 1.1;
}

void set_intel_avx512_costs(Costs& costs) {
  set_intel_avx512_cholesky_costs(costs.cholesky);
  set_intel_avx512_matrix_costs(costs.matrix);
}

}  // namespace

constinit const Family kIntelAvx512{
    "intel-avx512", {{48 << 10, 12}, {1280 << 10, 20}, {32 << 20, 12}}, set_intel_avx512_costs};

}  // namespace sheaf::impl::cpu
