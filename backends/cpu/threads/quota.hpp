#pragma once

#include <string>

namespace sheaf::impl::cpu {

// How many cores' worth of time the control groups of this process grant it, rounded down but at least 1. Zero if they
// set no limit. A container often sees all of a machine's cores and may use only a few. `root` is "" outside tests.
int cpu_quota(const std::string& root);

}  // namespace sheaf::impl::cpu
