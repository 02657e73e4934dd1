// AMD Zen with AVX-512: the fourth generation and later. Measured on a Zen 5.
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {
namespace {

void set_zen_avx512_cholesky_costs(CholeskyCosts& costs) {
  costs.slowness = 1.2;
  costs.lanes_factor = {128, 84, 96, 62};
  costs.lanes_narrow_solve = {125, 66, 82, 44};
  costs.lanes_wide_solve = {48, 30, 28, 26};
  costs.lanes_factor_and_wide_solve = {80, 54, 56, 36};
  costs.lapack_threaded = {1150, 900, 900, 620};
  costs.lapack_serial = {3600, 2800, 2800, 2000};
  costs.product_blas_side = 1200;
}

void set_zen_avx512_matrix_costs(MatrixCosts& costs) {
  costs.cached_bytes_per_nanosecond = 60;
  costs.memory_bytes_per_nanosecond = 22;
  costs.turn_bytes = 4096;
  costs.permutation_cycles = 0.8;
  costs.element_cycles = 0.6;
}

void set_zen_avx512_costs(Costs& costs) {
  set_zen_avx512_cholesky_costs(costs.cholesky);
  set_zen_avx512_matrix_costs(costs.matrix);
}

}  // namespace

constinit const Family kZenAvx512{"zen-avx512", {{48 << 10, 12}, {1 << 20, 16}, {32 << 20, 16}}, set_zen_avx512_costs};

}  // namespace sheaf::impl::cpu
