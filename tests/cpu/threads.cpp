// The pool and the sharing of work, with tasks that record what happens to them.
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <filesystem>
#include <fstream>
#include <latch>
#include <set>

#include "backends/cpu/threads/ledger.hpp"
#include "backends/cpu/threads/pool.hpp"
#include "backends/cpu/threads/quota.hpp"
#include "tests/cpu/made_up.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/threads.hpp"

namespace sheaf::test {
namespace {

using impl::WorkShare;
namespace pool = impl::cpu::pool;

constexpr double kSecond = 1e9;

WorkShare share_of(int threads, int64_t tasks, double nanoseconds) {
  const HandlePtr handle = handle_for(made_up(impl::cpu::kGeneric, "baseline"), threads);
  return {impl::Planner(*handle->backend, handle->settings()), {tasks, nanoseconds}};
}

// Checks that each task runs once, and that no two threads are one worker at a time.
std::string fault_in_sharing(const WorkShare& share, int64_t count) {
  std::vector<int> runs(count);
  std::vector<std::atomic<bool>> busy(share.workers());
  std::atomic<bool> clash{false};
  share.run(count, [&](int64_t first, int64_t last, int worker) {
    if (busy.at(worker).exchange(true)) clash = true;
    for (int64_t task = first; task < last; ++task) ++runs.at(task);
    std::this_thread::yield();
    busy[worker] = false;
  });
  if (clash) return "two threads had one worker's number\n";
  return std::ranges::count(runs, 1) == count ? "" : "a task did not run exactly once\n";
}

TEST_CASE("Each task runs once, on up to 64 threads and from several callers", "[threads]") {
  CHECK(on_threads(3, [](int caller) {
          std::string faults;
          for (const int threads : {2, 3, 7, 64}) {
            for (const int64_t count : {0, 1, 2, 5, 63, 64, 65, 1000, 100'003}) {
              const WorkShare share = share_of(threads, std::max<int64_t>(count, 2), kSecond + caller);
              for (int call = 0; call < 5; ++call) faults += fault_in_sharing(share, count);
            }
          }
          return faults;
        }) == "");
}

TEST_CASE("All of 64 threads take part in work that lasts long enough", "[threads]") {
  pool::prepare(64);
  std::latch all_have_begun(64);
  std::vector<std::thread::id> threads(64);
  pool::offer(64, [&](int worker) {
    threads[worker] = std::this_thread::get_id();
    all_have_begun.arrive_and_wait();
  });
  CHECK(std::set(threads.begin(), threads.end()).size() == 64);
}

TEST_CASE("A call does not wait for threads that are held elsewhere", "[threads]") {
  pool::prepare(pool::kMostWorkers);
  std::latch held(pool::kMostWorkers), released(1);
  const std::jthread holder([&] {
    pool::offer(pool::kMostWorkers, [&](int /*worker*/) {
      held.count_down();
      released.wait();
    });
  });
  held.wait();
  CHECK(fault_in_sharing(share_of(64, 1000, kSecond), 1000) == "");
  released.count_down();
}

TEST_CASE("Small work is offered to few threads", "[threads]") {
  CHECK(share_of(64, 1000, 2'000).workers() == 1);
  CHECK(share_of(64, 1000, 20'000).workers() > 1);
  CHECK(share_of(64, 1000, 20'000).workers() < 8);
  CHECK(share_of(64, 3, kSecond).workers() == 3);
  CHECK(share_of(64, 1000, kSecond).workers() == 64);
}

TEST_CASE("Another thread has the caller's rounding mode, and its exception reaches the caller", "[threads]") {
  std::atomic<int> others_mode{-1};
  std::fesetround(FE_UPWARD);
  CHECK_THROWS_AS(share_of(2, 2, 7 * kSecond).run([&](int64_t, int64_t, int worker) {
    if (worker == 0) return others_mode.wait(-1);
    others_mode = std::fegetround();
    others_mode.notify_all();
    throw std::range_error("");
  }),
                  std::range_error);
  std::fesetround(FE_TONEAREST);
  CHECK(others_mode == FE_UPWARD);
}

TEST_CASE("Sharing that loses takes a small part of the time, and sharing that gains goes on", "[threads]") {
  // Alone, the work takes 40 µs. Returns the mean time of a call, where each `period`th shared one has a long wait.
  const auto mean_time = [](int64_t shared, int64_t later, int period, int64_t callers_half = 20'000) {
    constexpr int64_t kCalls = 200'000, kAlone = 40'000, kWait = 4'000'000;
    impl::cpu::Ledger ledger;
    int64_t now = 0;
    for (int64_t call = 0, shared_calls = 0; call < kCalls; ++call) {
      if (!ledger.advises_sharing(now, 2)) {
        ledger.enter_unshared(64, kAlone);
        now += kAlone;
        continue;
      }
      const int64_t end = now + shared + (++shared_calls % period == 0 ? kWait : 0);
      ledger.enter({now, end, 64, 32, callers_half, later});
      now = end + later;
    }
    return now / kCalls;
  };
  CHECK(mean_time(22'000, 0, INT32_MAX) < 22'200);
  CHECK(mean_time(22'000, 0, 2000) < 25'000);
  CHECK(mean_time(22'000, 0, 3) < 42'000);
  CHECK(mean_time(50'000, 0, INT32_MAX) < 42'000);
  CHECK(mean_time(60'000, 0, INT32_MAX, 55'000) < 42'000);
  CHECK(mean_time(30'000, 25'000, INT32_MAX) < 42'000);
}

TEST_CASE("The CPU quota is the least of the process's control groups", "[threads]") {
  using Files = std::vector<std::pair<std::string, std::string>>;
  const auto quota = [](const Files& files) {
    std::string root = std::filesystem::temp_directory_path() / "sheaf-XXXXXX";
    REQUIRE(mkdtemp(root.data()) != nullptr);
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
      std::ofstream(root + name) << text;
    }
    const int found = impl::cpu::cpu_quota(root);
    std::filesystem::remove_all(root);
    return found;
  };
  const std::string groups = "/proc/self/cgroup", top = "/sys/fs/cgroup";
  CHECK(quota({}) == 0);
  CHECK(quota({{groups, "0::/\n"}, {top + "/cpu.max", "max 100000\n"}}) == 0);
  CHECK(quota({{groups, "0::/\n"}, {top + "/cpu.max", "50000 100000\n"}}) == 1);
  CHECK(quota({{groups, "0::/a/b\n"},
               {top + "/a/b/cpu.max", "800000 100000\n"},
               {top + "/a/cpu.max", "350000 100000"}}) == 3);
  const Files version1{{top + "/cpu/cpu.cfs_quota_us", "400000\n"}, {top + "/cpu/cpu.cfs_period_us", "100000\n"}};
  CHECK(quota({{groups, "3:cpuset:/x\n2:cpu,cpuacct:/docker/1\n0::/\n"}, version1[0], version1[1]}) == 4);
  CHECK(quota({{groups, "3:cpuset:/\n"}, version1[0], version1[1]}) == 0);
}

}  // namespace
}  // namespace sheaf::test
