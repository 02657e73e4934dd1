// Lists the families, and finds out which one this processor belongs to.
#include "backends/cpu/machine/machine.hpp"

#include <unistd.h>

#include <algorithm>

#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {
namespace {

// Chiplet processors report the sum over a socket, of which a core reaches one slice.
constexpr int64_t kLargestReachableCache = int64_t{32} << 20;

const Family& detected_family() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool has_avx512 = __builtin_cpu_supports("avx512vl") != 0;
  if (__builtin_cpu_is("amd") != 0 && __builtin_cpu_supports("avx2") != 0) return has_avx512 ? kZenAvx512 : kZen;
  return has_avx512 ? kIntelAvx512 : kGeneric;
#elif defined(__aarch64__)
  return kArm;
#else
  return kGeneric;
#endif
}

Cache reported_cache(int size_name, int ways_name, Cache usual) {
  const int64_t bytes = sysconf(size_name), ways = sysconf(ways_name);
  return {bytes > 0 ? std::min(bytes, kLargestReachableCache) : usual.bytes,
          ways > 0 ? static_cast<int>(ways) : usual.ways};
}

Machine detect() {
  const Family& family = detected_family();
  const Caches& usual = family.usual_caches;
  return {family,
          {reported_cache(_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL1_DCACHE_ASSOC, usual.level1),
           reported_cache(_SC_LEVEL2_CACHE_SIZE, _SC_LEVEL2_CACHE_ASSOC, usual.level2),
           reported_cache(_SC_LEVEL3_CACHE_SIZE, _SC_LEVEL3_CACHE_ASSOC, usual.level3)},
          best_isa()};
}

}  // namespace

constinit const Family kGeneric{"generic", {{32 << 10, 8}, {512 << 10, 8}, {8 << 20, 16}}, [](Costs&) {}};

std::span<const Family* const> families() {
  static constexpr const Family* kAll[] = {&kGeneric, &kZen, &kZenAvx512, &kIntelAvx512, &kArm};
  return kAll;
}

Machine::Machine(const Family& family, const Caches& caches, int isa)
    : Caches(caches), Costs(), family(&family), isa(isa), vector_bytes(vector_bytes_of(isa)) {
  family.set_costs(*this);
}

const Machine& detected_machine() {
  static const Machine machine = detect();
  return machine;
}

}  // namespace sheaf::impl::cpu
