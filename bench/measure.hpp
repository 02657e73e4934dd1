#pragma once

#include <string>
#include <vector>

#include "bench/workloads/workload.hpp"

namespace bench {

struct Timing {
  std::string name;
  double seconds = 0;   // of one call: the median over the rounds
  std::string failure;  // if there is no time
};

struct Measurement {
  CaseFacts facts;
  std::string plan;
  double plan_seconds = 0;
  Timing sheaf, limit;
  std::vector<Timing> peers;
};

// Checks Sheaf's result and each peer's, then times them and the copy limit in turns for about `seconds`. Throws if
// Sheaf fails or is wrong. Only contenders that `wanted` accepts take part. `rivals` join the peers.
Measurement measure(Workload& workload, const Device& device, const Peers& peers,
                    const std::function<bool(const std::string& name)>& wanted, double seconds, Offers rivals = {});

}  // namespace bench
