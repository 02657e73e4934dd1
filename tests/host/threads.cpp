// How many threads a handle takes, and whose.
#include <omp.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/cpu/threads/quota.hpp"
#include "tests/host/allocations.hpp"
#include "tests/host/process.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

// Enough for every core of any machine.
const Case& long_work() {
  static const Case work = dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {16384, 256}, 1);
  return work;
}

void run_long_work(const sheaf_plan* plan) {
  std::vector<std::complex<float>> in(size_t{16384} * 256, 1), out(in.size());
  must(sheaf_fft_execute(plan, in.data(), out.data(), nullptr));
  if (out[out.size() - 256] != 256.0F) throw std::runtime_error("the last line is wrong");
}

// The number of tasks that a default handle asks its pool for.
int default_threads() {
  int most = 1;
  const HandlePtr handle = open_handle();
  const auto count_and_run = [](void* seen, int32_t count, sheaf_task task, void* argument) {
    *static_cast<int*>(seen) = count;
    for (int32_t index = count; index-- > 0;) task(argument, index);
  };
  must(sheaf_handle_set_thread_pool(handle.get(), count_and_run, &most));
  run_long_work(plan_of(handle.get(), long_work()).get());
  return most;
}

int within_quota(int cores) {
  const int quota = impl::cpu::cpu_quota("");
  return std::min({cores, quota > 0 ? quota : cores, 256});
}

std::vector<pid_t> threads_beside_this_one() {
  std::vector<pid_t> threads;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    if (thread != gettid()) threads.push_back(thread);
  }
  return threads;
}

TEST_CASE("The default follows the affinity mask and omp_set_num_threads", "[thread-count]") {
  cpu_set_t all, one{};
  REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0);
  const int cores = within_quota(CPU_COUNT(&all));
  omp_set_num_threads(1);
  CHECK(default_threads() == 1);
  omp_set_num_threads(1000);
  CHECK(default_threads() == cores);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(default_threads() == 1);
  REQUIRE(sched_setaffinity(0, sizeof all, &all) == 0);
  CHECK(default_threads() == cores);
}

// Runs with OMP_PROC_BIND set, so OpenMP has tied this thread to one core.
TEST_CASE("A host that pins its threads still gets all its cores", "[pinned]") {
  REQUIRE(omp_get_proc_bind() != omp_proc_bind_false);
  omp_set_num_threads(omp_get_num_procs());
  CHECK(default_threads() == within_quota(omp_get_num_procs()));
  const PlanPtr plan = plan_of(open_handle(2).get(), long_work());
  const std::vector<pid_t> threads = threads_beside_this_one();
  REQUIRE(threads.size() == 1);
  // The thread widens its own mask once it runs.
  cpu_set_t mask{};
  for (int turn = 0; turn < 10'000 && CPU_COUNT(&mask) != omp_get_num_procs(); ++turn, usleep(1000)) {
    sched_getaffinity(threads[0], sizeof mask, &mask);
  }
  CHECK(CPU_COUNT(&mask) == omp_get_num_procs());
}

TEST_CASE("A host lends OpenMP's threads, and Sheaf starts none", "[lent-pool]") {
  std::atomic<int> regions{0};
  const auto openmp = [](void* counter, int32_t count, sheaf_task task, void* argument) {
    ++*static_cast<std::atomic<int>*>(counter);
#pragma omp parallel for num_threads(3)
    for (int32_t index = 0; index < count; ++index) task(argument, index);
  };
  const HandlePtr handle = open_handle(64);
  must(sheaf_handle_set_thread_pool(handle.get(), openmp, &regions));
  for (const Case& test_case : typical_cases()) {
    CHECK(make_trial(test_case)->execute(handle.get(), plan_of(handle.get(), test_case).get()).complaint() == "");
  }
  const PlanPtr lent = plan_of(handle.get(), long_work());
  CHECK(threads_beside_this_one().size() <= 2);

  // A plan keeps the pool that it was made with.
  must(sheaf_handle_set_thread_pool(handle.get(), nullptr, nullptr));
  regions = 0;
  run_long_work(plan_of(handle.get(), long_work()).get());
  CHECK(regions == 0);
  run_long_work(lent.get());
  CHECK(regions > 0);
}

TEST_CASE("A child of fork starts threads of its own, but not inside an OpenMP region", "[fork]") {
  const PlanPtr plan = plan_of(open_handle(3).get(), long_work());
  const auto in_and_after_region = [&]() -> std::string {
#pragma omp parallel num_threads(1)
    run_long_work(plan.get());
    if (!threads_beside_this_one().empty()) return "a call inside a region used threads";
    run_long_work(plan.get());
    return threads_beside_this_one().size() == 2 ? "" : "the child has no threads";
  };
  CHECK(in_child(in_and_after_region) == "");
}

TEST_CASE("Kept workspace follows the calls in progress, and ends with the plans", "[allocation]") {
  const HandlePtr handle = open_handle(1);
  const Case line = dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {10007});
  std::vector<float> in(10008), out(10007);
  plan_of(handle.get(), line);
  const int64_t at_start = live_allocations();
  std::vector<PlanPtr> plans(50);
  for (PlanPtr& plan : plans) plan = plan_of(handle.get(), line);
  const int64_t planned = live_allocations();
  for (const PlanPtr& plan : plans) must(sheaf_fft_execute(plan.get(), in.data(), out.data(), nullptr));
  const int64_t kept = live_allocations() - planned;
  std::vector<PlanPtr>().swap(plans);
  const int64_t left = live_allocations() - at_start;
  CHECK(kept == 1);
  CHECK(left == 0);
}

}  // namespace
}  // namespace sheaf::test
