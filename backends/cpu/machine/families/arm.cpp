// 64-bit Arm with NEON. Nothing here has been timed.
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {
namespace {

void set_arm_costs([[maybe_unused]] Costs& costs) {}

}  // namespace

constinit const Family kArm{"arm", {{64 << 10, 4}, {1 << 20, 8}, {32 << 20, 16}}, set_arm_costs};

}  // namespace sheaf::impl::cpu
