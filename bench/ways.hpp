// Times every way that can be forced on a case beside the planner's own choice, to show what that choice loses.
#pragma once

#include <memory>
#include <vector>

#include "bench/options.hpp"
#include "bench/workloads/workload.hpp"

namespace bench {

// Returns the exit status.
int compare_ways(std::vector<std::unique_ptr<Workload>>& workloads, const DeviceOptions& options, double seconds);

}  // namespace bench
