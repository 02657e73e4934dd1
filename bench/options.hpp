#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

using Names = std::vector<std::string>;

struct DeviceOptions {
  std::string device = "cpu";  // "cpu", "cuda" or "cuda:N"
  int threads = 1;             // 0: all
  std::string isa;
  std::string implementations;
  bool aligned = false;  // arrays on the host come from sheaf_malloc, not from malloc
};

struct SuiteOptions {
  DeviceOptions device;
  Names patterns;
  int random = 0;
  uint64_t seed = 1;
  bool quick = false;
  Names types, targets, words;
  Names peers;
  std::string wisdom;
  double seconds = 0;  // 0: by `quick`
  std::string csv;
  bool list = false;
  bool describe = false;
  bool ways = false;
};

struct GearshifftOptions {
  DeviceOptions device{.threads = 0, .isa = {}, .implementations = {}};
  Names extents, files, filters;
  std::string output = "result.csv";
  std::string tag;
  std::string rigor = "measure";
  bool list_devices = false;
  bool list_benchmarks = false;
};

struct Operation;

// Each returns the exit status, and throws for a request that cannot be served.
int run_suite(const std::string& name, const Operation& operation, const SuiteOptions& options);
int run_threads(const SuiteOptions& options);
int run_gearshifft(const GearshifftOptions& options);

}  // namespace bench
