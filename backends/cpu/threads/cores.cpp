#include "backends/cpu/threads/cores.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>

#include "backends/cpu/threads/host_openmp.hpp"
#include "backends/cpu/threads/quota.hpp"

namespace sheaf::impl::cpu {
namespace {

std::atomic<int> known_quota, known_core_count{1};
std::atomic<int64_t> counted_at_tick;

int within(int limit_or_zero, int count) { return limit_or_zero > 0 ? std::min(limit_or_zero, count) : count; }

void count_cores() {
  const cpu_set_t cores = allowed_cores();
  known_core_count = within(known_quota, std::max(CPU_COUNT(&cores), 1));
}

}  // namespace

void survey_cores() {
  host_openmp::look_for_runtime();
  known_quota = cpu_quota("");
  count_cores();
}

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  // This fails only where there are more cores than the set has room for.
  if (sched_getaffinity(getpid(), sizeof cores, &cores) != 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &cores);
  }
  host_openmp::add_places(cores);
  return cores;
}

int usable_core_count() {
  // Asking for the mask takes longer than a small call. This clock is quick, and moves every few milliseconds.
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const int64_t tick = time.tv_sec ^ int64_t { time.tv_nsec } << 32;
  if (counted_at_tick.load(std::memory_order_relaxed) != tick) {
    counted_at_tick.store(tick, std::memory_order_relaxed);
    count_cores();
  }
  return known_core_count.load(std::memory_order_relaxed);
}

int default_threads() { return within(host_openmp::thread_limit(), usable_core_count()); }

}  // namespace sheaf::impl::cpu
