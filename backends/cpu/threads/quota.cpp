#include "backends/cpu/threads/quota.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace sheaf::impl::cpu {
namespace {

// Version 2 has both numbers in one file, with "max" for no limit. Version 1 has a file for each, with -1.
int quota_of_group(const std::string& folder, bool version2) {
  int64_t granted = 0, period = 0;
  if (version2) {
    std::ifstream(folder + "/cpu.max") >> granted >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> granted;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return granted > 0 && period > 0 ? static_cast<int>(std::clamp<int64_t>(granted / period, 1, INT32_MAX)) : 0;
}

}  // namespace

int cpu_quota(const std::string& root) {
  int least = 0;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "number:controllers:path". Version 2 names no controllers.
  for (std::string number, controllers, path;
       std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    const bool version2 = controllers.empty();
    if (!version2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (version2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A parent's limit holds too. A container may have its own group mounted at the top, which this reaches last.
    for (size_t length = path.size(); length != std::string::npos; length = path.rfind('/')) {
      path.resize(length);
      const int quota = quota_of_group(mount + path, version2);
      if (quota > 0 && (least == 0 || quota < least)) least = quota;
    }
  }
  return least;
}

}  // namespace sheaf::impl::cpu
