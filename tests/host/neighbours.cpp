#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/host/process.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"
#include "tests/support/threads.hpp"

namespace sheaf::test {
namespace {

constexpr int kThreads = 3;

// Each case on the default route only.
class Workload {
 public:
  Workload() : handle_(open_handle(kThreads)), cases_(typical_cases()) {
    for (const Case& test_case : cases_) {
      trials_.push_back(make_trial(test_case));
      plans_.push_back(plan_of(handle_.get(), test_case));
    }
  }

  std::string run() const {
    std::string faults;
    for (size_t index = 0; index < cases_.size(); ++index) {
      faults += trials_[index]->execute(handle_.get(), plans_[index].get()).complaint();
      faults += trials_[index]->execute(handle_.get(), plan_of(handle_.get(), cases_[index]).get()).complaint();
    }
    return faults;
  }

 private:
  HandlePtr handle_;
  std::vector<Case> cases_;
  std::vector<std::unique_ptr<Trial>> trials_;
  std::vector<PlanPtr> plans_;
};

// Repeats `chore` on another thread for as long as `work` takes.
std::string meanwhile(const std::function<std::string()>& chore, const std::function<std::string()>& work) {
  std::atomic<bool> done{false};
  return on_threads(2, [&](int thread) {
    std::string fault;
    if (thread == 0) {
      fault = fault_of(work);
      done = true;
    }
    while (!done && fault.empty()) fault = chore();
    return fault;
  });
}

TEST_CASE("Calls from inside the host's OpenMP region", "[openmp]") {
  const Workload workload;
  std::string faults;
  for (const int levels : {1, 2}) {
    omp_set_max_active_levels(levels);
    omp_set_num_threads(2);
#pragma omp parallel
    {
      const std::string fault = fault_of([&] { return workload.run(); });
#pragma omp critical
      faults += fault;
    }
    faults += workload.run();
    CHECK(omp_get_max_threads() == 2);
    CHECK(omp_get_max_active_levels() == levels);
  }
  CHECK(faults == "");
}

TEST_CASE("A child of fork goes on after threaded use", "[fork]") {
  const Workload workload;
  Sweep sweep({}, kThreads);
  REQUIRE(workload.run() + sweep.check_typical() == "");
  CHECK(in_child([&] { return workload.run() + sweep.check_typical() + in_child([&] { return workload.run(); }); }) ==
        "");
  CHECK(workload.run() == "");
}

TEST_CASE("A child of fork goes on although another thread was in the library", "[fork]") {
  const auto use = [](Sweep& sweep) {
    return sweep.check(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {3, 77})) + sweep.check(systems(SHEAF_F64, 2, 9, 1));
  };
  Sweep busy, forked;
  REQUIRE(use(busy) == "");
  CHECK(meanwhile([&] { return use(busy); },
                  [&] {
                    std::string faults;
                    for (int turn = 0; turn < 40; ++turn) faults += in_child([&] { return use(forked); });
                    return faults;
                  }) == "");
}

sheaf_status on_small_stack(const Call& call) {
  std::pair<const Call*, sheaf_status> job{&call, SHEAF_INTERNAL_ERROR};
  const auto work = [](void* argument) -> void* {
    auto* own = static_cast<decltype(job)*>(argument);
    own->second = (*own->first)();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_attr_setguardsize(&attributes, 4 << 20);  // so that no large frame steps over it
  pthread_t thread;
  if (pthread_create(&thread, &attributes, work, &job) == 0) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return job.second;
}

TEST_CASE("A stack of 256 KiB is enough", "[stack]") {
  Sweep sweep(on_small_stack);
  CHECK(sweep.check_typical() == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_BF16, Extents(14, 2), 14)) == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, {2 * 10007})) == "");
  CHECK(sweep.check(systems(SHEAF_COMPLEX_F64, 1, 150, 9)) == "");
  CHECK(sweep.check(DctCase{SHEAF_DST_III, SHEAF_BF16, {.shape = Extents(12, 2)}, 12}) == "");
  for (const Generator generate : kGenerators) CHECK(sweep.explore(generate, 5000, 40) == "");
}

// Made before the library's own statics, and so destroyed after them.
struct AtExit {
  std::unique_ptr<Workload> workload;
  std::vector<PlanPtr> plans;

  ~AtExit() {
    if (workload && !fault_of([&] { return workload->run(); }).empty()) std::_Exit(1);
  }
} at_exit;

TEST_CASE("Static destructors may plan, execute and destroy", "[exit]") {
  at_exit.workload = std::make_unique<Workload>();
  CHECK(at_exit.workload->run() == "");
  const HandlePtr handle = open_handle();
  for (const Case& test_case : typical_cases()) {
    for (const Route& route : routes_of(handle.get(), operation_of(test_case))) {
      route.select(handle.get());
      sheaf_plan* plan = nullptr;
      create_plan(handle.get(), test_case, &plan);
      at_exit.plans.emplace_back(plan);
    }
  }
}

std::string printed_by(const std::function<void()>& work) {
  std::FILE* file = std::tmpfile();
  std::fflush(nullptr);
  const int saved[] = {dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(fileno(file), stream);
  work();
  std::fflush(nullptr);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    dup2(saved[stream - 1], stream);
    close(saved[stream - 1]);
  }
  std::string printed(4096, '\0');
  std::rewind(file);
  printed.resize(std::fread(printed.data(), 1, printed.size(), file));
  std::fclose(file);
  return printed;
}

TEST_CASE("Only verbose mode prints", "[printing]") {
  std::string faults;
  unsetenv("SHEAF_VERBOSE");
  CHECK(printed_by([&] {
          faults = Sweep().check_typical();
          sheaf_device_count(SHEAF_BACKEND_CUDA);
          sheaf_handle_set_threads(nullptr, -1);
        }) == "");
  CHECK(faults == "");
  setenv("SHEAF_VERBOSE", "1", 1);
  const std::string verbose = printed_by([] { plan_of(open_handle().get(), systems(SHEAF_F32, 9, 4, 1)); });
  unsetenv("SHEAF_VERBOSE");
  CHECK(verbose.find("cholesky.") != std::string::npos);
}

// That of each thread of the host's OpenMP team, which the library's work shares.
std::vector<std::pair<int, int>> floating_point_modes() {
  std::vector<std::pair<int, int>> modes(kThreads);
#pragma omp parallel num_threads(kThreads)
  {
    volatile double tiny = 0x1p-1030;
    const bool keeps_subnormals = tiny / 2 != 0;
    modes[omp_get_thread_num()] = {std::fegetround(), keeps_subnormals ? fegetexcept() : -1};
  }
  return modes;
}

TEST_CASE("Finite input raises no trap, and the floating-point mode is kept", "[traps]") {
  const auto before = floating_point_modes();
  bool kept = true;
  Sweep sweep(
      [&](const Call& call) {
        std::feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(FE_INVALID | FE_DIVBYZERO);
        const int traps = fegetexcept();
        const sheaf_status status = call();
        kept &= fedisableexcept(FE_ALL_EXCEPT) == traps;
        return status;
      },
      kThreads);
  CHECK(sweep.check_typical() == "");
  for (const int64_t n : {3, 20, 80}) {
    CholeskyCase indefinite = systems(SHEAF_F32, 4000 / n / n + 3, n, 2);
    indefinite.failing_percent = 50;
    CHECK(sweep.check(indefinite) == "");
  }
  CHECK(kept);
  CHECK(floating_point_modes() == before);

  // An exact copy is right in any rounding mode.
  CHECK(Sweep(
            [&](const Call& call) {
              std::fesetround(FE_UPWARD);
              const sheaf_status status = call();
              kept &= std::fegetround() == FE_UPWARD;
              std::fesetround(FE_TONEAREST);
              return status;
            },
            kThreads)
            .check(transposition(SHEAF_F64, 9, 200, 200)) == "");
  CHECK(kept);
  CHECK(floating_point_modes() == before);
}

TEST_CASE("A threaded Cholesky raises no exception flag", "[traps]") {
  const HandlePtr handle = open_handle(2);
  for (const CholeskyCase& cholesky : {systems(SHEAF_F64, 500, 8, 1), systems(SHEAF_F64, 12, 64, 1)}) {
    int flags = 0;
    Conditions conditions;
    conditions.around = [&](const Call& call) {
      std::feclearexcept(FE_ALL_EXCEPT);
      const sheaf_status status = call();
      flags |= std::fetestexcept(FE_ALL_EXCEPT);
      return status;
    };
    const PlanPtr plan = plan_of(handle.get(), cholesky);
    CHECK(make_trial(cholesky)->execute(handle.get(), plan.get(), conditions).complaint() == "");
    CHECK(flags == 0);
  }
}

// As a host that links the library would have it. Without it on this machine, the process exits as skipped.
void* load_globally(const char* file) {
  void* library = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    std::fprintf(stderr, "Skipped: %s\n", dlerror());
    std::_Exit(77);
  }
  return library;
}

template <class Result, class... Arguments>
Result call_into(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

TEST_CASE("A library that exports FFTW's and LAPACK's names, as MKL does, is never called", "[impostor]") {
  const char* impostor = std::getenv("SHEAF_TEST_IMPOSTOR");
  REQUIRE(impostor != nullptr);
  REQUIRE(dlopen(impostor, RTLD_NOW | RTLD_GLOBAL) != nullptr);
  CHECK(Sweep().check_typical() == "");
}

TEST_CASE("The host plans with FFTW on another thread, and keeps its plans and settings", "[fftw]") {
  void* fftw = load_globally("libfftw3_threads.so.3");
  REQUIRE(call_into<int>(fftw, "fftw_init_threads") != 0);
  call_into<void>(fftw, "fftw_plan_with_nthreads", 2);
  std::vector<std::complex<double>> in(400, 1), out(400);
  const auto plan = [&](int n) {
    constexpr unsigned kEstimate = 1U << 6;
    return call_into<void*>(fftw, "fftw_plan_dft_1d", n, in.data(), out.data(), -1, kEstimate);
  };
  const auto run = [&](void* made, int n) -> std::string {
    call_into<void>(fftw, "fftw_execute", made);
    call_into<void>(fftw, "fftw_destroy_plan", made);
    return std::abs(out[0].real() - n) < 1e-9 ? "" : "the host's transform is wrong";
  };
  void* earliest = plan(360);

  Sweep sweep;
  // The first use of FFTW turns on its lock.
  REQUIRE(sweep.check(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F64, {16})) == "");
  for (const int threads : {2, 1}) {
    call_into<void>(fftw, "fftw_plan_with_nthreads", threads);
    int length = 0;
    const auto host = [&] {
      length = length % 400 + 1;
      return run(plan(length), length);
    };
    CHECK(meanwhile(host, [&] {
            std::string faults;
            for (int64_t n = 1; n < 200; ++n) faults += sweep.check(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F64, {n}));
            return faults;
          }) == "");
    CHECK(call_into<int>(fftw, "fftw_planner_nthreads") == threads);
  }
  CHECK(run(earliest, 360) == "");
}

TEST_CASE("The host keeps its OpenBLAS settings", "[openblas]") {
  void* openblas = load_globally("libopenblas.so.0");
  call_into<void>(openblas, "openblas_set_num_threads", 2);
  const int threads = call_into<int>(openblas, "openblas_get_num_threads");
  CHECK(Sweep().check(systems(SHEAF_F64, 3, 130, 2)) == "");
  CHECK(call_into<int>(openblas, "openblas_get_num_threads") == threads);
}

}  // namespace
}  // namespace sheaf::test
