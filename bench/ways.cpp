#include "bench/ways.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "bench/measure.hpp"
#include "bench/text.hpp"

namespace bench {
namespace {

// The plans of the ways that take the case, each named after its way. Plans that are described alike count once.
struct ForcedPlans {
  ForcedPlans(Workload& workload, const Device& device, DeviceOptions options) {
    Names known{sheaf_plan_describe(workload.plan(device).plan.get())};
    for (int32_t index = 0; const char* name = sheaf_handle_implementation_at(device.handle(), index); ++index) {
      options.implementations = name;
      if (options.implementations.find('/') == std::string::npos) continue;
      try {
        const Planned planned = workload.plan(Device(options));
        const std::string description = sheaf_plan_describe(planned.plan.get());
        if (contains(known, description)) continue;
        known.push_back(descriptions[name] = description);
        offers.push_back({name, [planned] { return planned.run; }});
      } catch (const SheafError& error) {
        if (error.status != SHEAF_UNSUPPORTED) throw;
      }
    }
  }

  Offers offers;
  std::map<std::string, std::string> descriptions;
};

}  // namespace

int compare_ways(std::vector<std::unique_ptr<Workload>>& workloads, const DeviceOptions& options, double seconds) {
  const Device device(options);
  double log_losses = 0;
  std::pair<double, std::string> worst;
  bool failed = false;
  for (std::unique_ptr<Workload>& workload : workloads) {
    const ForcedPlans forced(*workload, device, options);
    const Measurement measurement = measure(
        *workload, device, {}, [](const std::string&) { return true; }, seconds, forced.offers);
    const double chosen = measurement.sheaf.seconds;
    std::printf("%s\n  %-24s %6.3g us  %s\n", measurement.facts.label.c_str(), "chosen", chosen * 1e6,
                measurement.plan.c_str());
    double fastest = chosen;
    for (const Timing& way : measurement.peers) {
      const bool ran = way.failure.empty();
      std::printf("  %-24s %9s  %s\n", way.name.c_str(), ran ? format("%.2fx", way.seconds / chosen).c_str() : "FAILED",
                  (ran ? forced.descriptions.at(way.name) : way.failure).c_str());
      failed |= !ran;
      if (ran) fastest = std::min(fastest, way.seconds);
    }
    log_losses += std::log(chosen / fastest);
    worst = std::max(worst, {chosen / fastest, measurement.facts.label});
    workload.reset();
  }
  std::printf("\nThe chosen way takes %.3f times as long as the fastest over %zu cases; worst: %.2f at %s\n",
              std::exp(log_losses / static_cast<double>(workloads.size())), workloads.size(), worst.first,
              worst.second.c_str());
  return failed ? 1 : 0;
}

}  // namespace bench
