#include "backends/cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <cctype>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <string_view>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {
namespace {

// libgomp's threads do not survive fork, and it would wait for them forever.
std::atomic<bool> in_forked_child{false};

[[gnu::constructor]] void watch_for_fork() {
  pthread_atfork(nullptr, nullptr, [] { in_forked_child.store(true, std::memory_order_relaxed); });
}

// Even inside a region of one thread, OpenMP would start new threads for each call.
bool must_run_serially() { return in_forked_child.load(std::memory_order_relaxed) || omp_get_level() > 0; }

// OMP_STACKSIZE is a number of KiB, or has a unit. OpenMP has no call that tells it.
size_t openmp_stack_bytes() {
  const char* setting = std::getenv("OMP_STACKSIZE");
  size_t number = 0;
  char unit = 'K';
  if (setting == nullptr || std::sscanf(setting, "%zu %c", &number, &unit) < 1) return 0;
  const size_t power = std::string_view("BKMG").find(static_cast<char>(std::toupper(unit)));
  return power == std::string_view::npos ? 0 : number << (10 * power);
}

void* wait_at(void* gate) {
  const std::lock_guard passing(*static_cast<std::mutex*>(gate));
  return nullptr;
}

// Starts that many threads, which wait at the closed gate until all exist, and ends them.
bool can_start(int count, const pthread_attr_t& attributes, std::unique_lock<std::mutex>& gate) {
  pthread_t thread{};
  if (count == 0 || pthread_create(&thread, &attributes, wait_at, gate.mutex()) != 0) {
    gate.unlock();
    return count == 0;
  }
  const bool all = can_start(count - 1, attributes, gate);
  pthread_join(thread, nullptr);
  return all;
}

// OpenMP ends the process when it cannot allocate a team or start a thread, so both are tried first. It keeps each
// calling thread's last team, so this happens only in calls in which it allocates too.
int team_within_reach(int wanted) {
  constexpr int64_t kTeamBytesPerThread = 4096;
  thread_local int last = 1;
  if (wanted == last) return wanted;
  if (!malloc_would_grant(wanted * kTeamBytesPerThread)) return last < wanted ? last : 1;
  if (wanted > last && !can_start_threads(wanted - last, openmp_stack_bytes())) return last;
  return last = wanted;
}

struct alignas(int64_t) Grains {
  int32_t first, last;

  bool empty() const { return first >= last; }
  int32_t half() const { return last - first == 1 ? 1 : (last - first) / 2; }
};

// What nobody has taken yet of one worker's run. A std::atomic would be cleared, and most of these stay unused.
class alignas(2 * kCacheLineBytes) Remainder {
 public:
  void set(Grains grains) { grains_ = grains; }

  // Half of it: from the front for its owner, and from the back for others.
  Grains take(bool from_front) {
    Grains left{};
    __atomic_load(&grains_, &left, __ATOMIC_RELAXED);
    while (!left.empty()) {
      const int32_t cut = from_front ? left.first + left.half() : left.last - left.half();
      const Grains front{left.first, cut}, back{cut, left.last};
      Grains kept = from_front ? back : front;
      if (__atomic_compare_exchange(&grains_, &left, &kept, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        return from_front ? front : back;
      }
    }
    return left;
  }

 private:
  Grains grains_;
};

// Calls work(worker, workers) on each thread, under the caller's floating-point mode.
template <class Work>
class alignas(2 * kCacheLineBytes) Team {
 public:
  explicit Team(const Work& work) : work_(work) { fegetmode(&mode_); }

  void run(int size, int workers) {
#pragma omp parallel num_threads(size)
    if (omp_get_thread_num() < workers) work(omp_get_thread_num(), std::min(workers, omp_get_num_threads()));
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work(int worker, int workers) noexcept {
    femode_t own_mode;
    fegetmode(&own_mode);
    fesetmode(&mode_);
    try {
      work_(worker, workers);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    fesetmode(&own_mode);
  }

  femode_t mode_{};
  Work work_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

int team_size(Threads threads) { return must_run_serially() ? 1 : team_within_reach(threads.team); }

}  // namespace

bool can_start_threads(int count, size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes != 0) pthread_attr_setstacksize(&attributes, stack_bytes);
  std::mutex gate;
  std::unique_lock closed(gate);
  const bool all = can_start(count, attributes, closed);
  pthread_attr_destroy(&attributes);
  return all;
}

void run_on_threads(int64_t count, Threads threads, TaskRange tasks) {
  const int size = team_size(threads);
  if (size == 1) return tasks(0, count, 0);
  Team team([=](int worker, int workers) {
    const auto start = [&](int index) { return count / workers * index + std::min<int64_t>(index, count % workers); };
    tasks(start(worker), start(worker + 1), worker);
  });
  team.run(size, threads.at_most(count).workers);
}

void balanced_for(int64_t count, Balance balance, Threads threads, TaskRange tasks) {
  constexpr int kMostRuns = 64, kMostGrainsPerRun = 64, kMostNeighbours = 3;
  const int runs = threads.at_most(ceil_div(count, balance.grain));
  if (runs == 1 || runs > kMostRuns) return parallel_for(count, threads.at_most(runs), tasks);
  const int size = team_size(threads);
  if (size == 1) return tasks(0, count, 0);
  const int64_t grain = balance.grain * ceil_div(ceil_div(count, balance.grain), int64_t{runs} * kMostGrainsPerRun);
  const auto start = [grains = ceil_div(count, grain), runs, lead = int64_t{balance.lead_percent}](int64_t run) {
    const int64_t led = (100 * run + lead) * grains / (100 * runs + lead);
    return static_cast<int32_t>(run == 0 ? 0 : std::max(led, ceil_div(run * grains, runs)));
  };
  const auto whole_run = [start](int run) { return Grains{start(run), start(run + 1)}; };
  // A worker has the first half of its run without asking.
  Remainder remainders[kMostRuns];
  for (int run = 0; run < runs; ++run) {
    const Grains whole = whole_run(run);
    remainders[run].set({whole.first + whole.half(), whole.last});
  }
  Team team([=, &remainders](int worker, int workers) {
    const auto work_off = [&](Remainder& remainder, Grains part, bool own) {
      for (; !part.empty(); part = remainder.take(own)) {
        tasks(part.first * grain, std::min(part.last * grain, count), worker);
      }
    };
    for (int run = worker; run < runs; run += workers) {
      const Grains whole = whole_run(run);
      work_off(remainders[run], {whole.first, whole.first + whole.half()}, true);
    }
    for (int further = 1; further <= std::min(kMostNeighbours, runs - 1); ++further) {
      Remainder& remainder = remainders[(worker + further) % runs];
      work_off(remainder, remainder.take(false), false);
    }
  });
  team.run(size, runs);
}

}  // namespace sheaf::impl::cpu
