// Divides tasks between threads. Each worker has a run of its own, the same in every call, so that its data can stay in
// its cache. It takes that run from the front, in shrinking parts; whoever is done takes from the back of another's.
#include "backends/cpu/threads/sharing.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cfenv>
#include <exception>
#include <memory>

#include "backends/common/planner.hpp"
#include "backends/cpu/machine/machine.hpp"
#include "backends/cpu/threads/clock.hpp"
#include "backends/cpu/threads/host_openmp.hpp"
#include "backends/cpu/threads/ledger.hpp"
#include "backends/cpu/threads/pool.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int kMostGrainsPerWorker = 256;
// A worker gives up after it has found so many runs in a row empty. The caller looks at all.
constexpr int kMostEmptyRuns = 4;

// A grain is the fewest tasks that are taken at a time.
struct alignas(int64_t) Grains {
  int32_t first, last;

  bool empty() const { return first >= last; }
};

// What nobody has taken yet of one worker's run.
class alignas(kCacheLineBytes) Run {
 public:
  explicit Run(Grains grains) : left_(grains) {}

  // Takes half of it.
  Grains take(bool from_front) {
    Grains left = left_.load(std::memory_order_relaxed);
    while (!left.empty()) {
      const int32_t half = (left.last - left.first + 1) / 2;
      const int32_t cut = from_front ? left.first + half : left.last - half;
      const Grains front{left.first, cut}, back{cut, left.last};
      if (left_.compare_exchange_weak(left, from_front ? back : front, std::memory_order_relaxed)) {
        return from_front ? front : back;
      }
    }
    return left;
  }

 private:
  std::atomic<Grains> left_;
};

// One call's tasks while they are shared out.
class Division {
 public:
  // `runs` is room for one for each worker.
  Division(int64_t count, int32_t most_grains, int workers, TaskRange tasks, Run* runs)
      : count_(count),
        grains_(static_cast<int32_t>(std::min<int64_t>(count, most_grains))),
        workers_(workers),
        tasks_(tasks),
        runs_(runs) {
    fegetmode(&mode_);
    for (int run = 0; run < workers; ++run) {
      std::construct_at(runs + run, Grains{grains_ * run / workers, grains_ * (run + 1) / workers});
    }
  }

  // Returns how many tasks it ran. When worker 0 returns, none is left to take.
  int64_t work(int worker) noexcept {
    femode_t own_mode;
    fegetmode(&own_mode);
    fesetmode(&mode_);
    int64_t done = 0;
    try {
      for (int step = 0, empty_runs = 0; step < workers_ && (worker == 0 || empty_runs < kMostEmptyRuns); ++step) {
        const int64_t taken = work_off(runs_[(worker + step) % workers_], step == 0, worker);
        empty_runs = taken == 0 ? empty_runs + 1 : 0;
        done += taken;
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    fesetmode(&own_mode);
    return done;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int64_t first_task(int32_t grain) const { return count_ / grains_ * grain + count_ % grains_ * grain / grains_; }

  int64_t work_off(Run& run, bool is_own, int worker) const {
    int64_t done = 0;
    for (Grains part = run.take(is_own); !part.empty(); part = run.take(is_own)) {
      const int64_t first = first_task(part.first), last = first_task(part.last);
      tasks_(first, last, worker);
      done += last - first;
    }
    return done;
  }

  int64_t count_;
  int32_t grains_;
  int workers_;
  TaskRange tasks_;
  Run* runs_;
  femode_t mode_{};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

// When work that could be shared last ended, in any thread.
std::atomic<int64_t> last_end{0};

void run_on_own_threads(const ShareTerms& terms, int64_t count, int workers, TaskRange tasks, Run* runs) {
  Ledger& ledger = Ledger::of(terms.signature);
  SharedCall call{};
  call.start = now_in_nanoseconds();
  call.tasks = count;
  if (!ledger.advises_sharing(call.start, workers)) {
    tasks(0, count, 0);
    call.end = now_in_nanoseconds();
    last_end.store(call.end, std::memory_order_relaxed);
    return ledger.enter_unshared(count, call.end - call.start);
  }
  Division division(count, terms.grains, workers, tasks, runs);
  pool::offer(workers, [&](int worker) {
    if (worker != 0) return static_cast<void>(division.work(worker));
    const int64_t start = now_in_nanoseconds();
    call.callers_tasks = division.work(0);
    call.callers_nanoseconds = now_in_nanoseconds() - start;
  });
  call.end = now_in_nanoseconds();
  // The host probably works on this data between calls, and then fetches back the others' part of it. That cannot take
  // longer than it spends between calls.
  const int64_t to_return = terms.return_nanoseconds * (count - call.callers_tasks) / count;
  const int64_t between_calls = call.start - last_end.exchange(call.end, std::memory_order_relaxed);
  call.later_nanoseconds = std::clamp<int64_t>(between_calls, 0, to_return);
  ledger.enter(call);
  division.rethrow_failure();
}

void run_on_host_pool(const HostPool& pool, Division& division, int workers) {
  const auto task = [](void* argument, int32_t worker) { static_cast<Division*>(argument)->work(worker); };
  pool.run(pool.context, workers, task, &division);
  division.rethrow_failure();
}

void run_shared(const ShareTerms& terms, int64_t count, TaskRange tasks) {
  const auto workers = static_cast<int>(std::min<int64_t>(terms.workers, count));
  auto* runs = static_cast<Run*>(__builtin_alloca_with_align(workers * sizeof(Run), 8 * alignof(Run)));
  if (terms.host_pool.run != nullptr) {
    Division division(count, terms.grains, workers, tasks, runs);
    run_on_host_pool(terms.host_pool, division, workers);
  } else if (host_openmp::in_parallel_region()) {
    tasks(0, count, 0);
  } else {
    run_on_own_threads(terms, count, workers, tasks, runs);
  }
}

uint32_t signature_of(const Work& work, int workers) {
  uint64_t hash = 0;
  for (const int64_t word : {work.tasks, work.bytes, std::bit_cast<int64_t>(work.nanoseconds), int64_t{workers}}) {
    hash = (std::rotl(hash, 29) ^ static_cast<uint64_t>(word)) * 0x9e3779b97f4a7c15;
  }
  return static_cast<uint32_t>(hash >> 32);
}

}  // namespace

ShareTerms terms_for(const Planner& planner, const Work& work) {
  const Machine& machine = machine_of(planner);
  const ThreadCosts& costs = machine.threads;
  const auto most = std::min<int64_t>({planner.threads(), pool::kMostWorkers, work.tasks});
  const auto workers =
      static_cast<int>(std::min(work.nanoseconds / costs.least_share_nanoseconds, static_cast<double>(most)));
  if (workers < 2) return {};
  if (planner.host_pool().run == nullptr) pool::prepare(workers);
  const double grains_each = work.nanoseconds / workers / costs.least_part_nanoseconds;
  const bool stays_in_cache = work.bytes <= machine.level2.bytes;
  return {.workers = workers,
          .grains = workers * static_cast<int32_t>(std::clamp<double>(grains_each, 1, kMostGrainsPerWorker)),
          .return_nanoseconds =
              stays_in_cache ? static_cast<int32_t>(costs.return_nanoseconds_per_byte * static_cast<double>(work.bytes))
                             : 0,
          .signature = signature_of(work, workers),
          .host_pool = planner.host_pool(),
          .run = run_shared};
}

}  // namespace sheaf::impl::cpu
