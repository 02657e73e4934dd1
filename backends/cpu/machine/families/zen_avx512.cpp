// AMD Zen with AVX-512: the fourth generation and later. Measured on a Zen 5.
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {
namespace {

void set_zen_avx512_costs([[maybe_unused]] Costs& costs) {}

}  // namespace

constinit const Family kZenAvx512{"zen-avx512", {{48 << 10, 12}, {1 << 20, 16}, {32 << 20, 16}}, set_zen_avx512_costs};

}  // namespace sheaf::impl::cpu
