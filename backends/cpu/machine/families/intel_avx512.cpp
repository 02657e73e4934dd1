// Intel with AVX-512. Set from results that were recorded on an Ice Lake.
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {
namespace {

void set_intel_avx512_costs([[maybe_unused]] Costs& costs) {}

}  // namespace

constinit const Family kIntelAvx512{
    "intel-avx512", {{48 << 10, 12}, {1280 << 10, 20}, {32 << 20, 12}}, set_intel_avx512_costs};

}  // namespace sheaf::impl::cpu
