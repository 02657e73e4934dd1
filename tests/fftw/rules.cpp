// The basic and advanced planners against the real FFTW, and the rules that FFTW's programs rely on.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cmath>
#include <csignal>
#include <cstring>
#include <limits>
#include <thread>
#include <vector>

#include "tests/fftw/libraries.hpp"

namespace sheaf::test {
namespace {

template <class Real>
std::vector<Real> samples(size_t count) {
  std::vector<Real> values(count);
  for (size_t index = 0; index < count; ++index) values[index] = static_cast<Real>(index * index % 1009) / 1009;
  return values;
}

template <class Real>
void require_close(const std::vector<Real>& found, const std::vector<Real>& expected) {
  double error = 0, norm = 0;
  for (size_t index = 0; index < found.size(); ++index) {
    error += std::pow(found[index] - expected[index], 2);
    norm += std::pow(expected[index], 2);
  }
  REQUIRE(std::sqrt(error / norm) < 10 * std::numeric_limits<Real>::epsilon());
}

// Runs plan(maker, in, out) with each library, in place and out of place. A real output in place leaves its padding
// undefined, so `defined(index)` tells which scalars count.
template <class Real, class MakePlan>
void compare(const char* what, MakePlan plan, bool (*defined)(size_t) = nullptr) {
  for (const bool in_place : {false, true}) {
    INFO(what << (in_place ? " in place" : ""));
    std::vector<Real> results[2];
    for (const Maker maker : {Maker::sheaf, Maker::fftw}) {
      std::vector<Real>& out = results[maker == Maker::fftw ? 1 : 0] = samples<Real>(3000);
      std::vector<Real> in = out;
      const auto made = plan(maker, AnyArray<Real>{in_place ? out.data() : in.data()}, AnyArray<Real>{out.data()});
      REQUIRE(made != nullptr);
      FFTW(maker, execute)(made);
      FFTW(maker, destroy_plan)(made);
      for (size_t index = 0; index < out.size() && in_place && defined != nullptr; ++index) {
        if (!defined(index)) out[index] = 0;
      }
    }
    require_close(results[0], results[1]);
  }
}

#define PLANNER(name, ...)                    \
#name, [&](Maker maker, AnyArray <Real> in, \
             AnyArray <Real> out) { return FFTW(maker, name)(__VA_ARGS__, FFTW_ESTIMATE); }

// The status of a child process that runs `body`.
template <class Body>
int status_of(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    _exit(body());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEMPLATE_TEST_CASE("The basic and the advanced planners give FFTW's results", "", float, double) {
  using Real = TestType;
  const int n[] = {3, 2, 4, 7};
  const fftw_r2r_kind kinds[] = {FFTW_DHT, FFTW_REDFT10, FFTW_HC2R, FFTW_RODFT00};
  const auto unpadded = [](size_t index) { return index % 8 != 7; };
  compare<Real>(PLANNER(plan_dft, 4, n, in, out, FFTW_BACKWARD));
  compare<Real>(PLANNER(plan_dft, 0, nullptr, in, out, FFTW_FORWARD));
  compare<Real>(PLANNER(plan_dft_1d, 7, in, out, FFTW_FORWARD));
  compare<Real>(PLANNER(plan_dft_2d, 4, 7, in, out, FFTW_BACKWARD));
  compare<Real>(PLANNER(plan_dft_3d, 3, 4, 7, in, out, FFTW_FORWARD));
  compare<Real>(PLANNER(plan_dft_r2c, 4, n, in, out));
  compare<Real>(PLANNER(plan_dft_r2c_1d, 7, in, out));
  compare<Real>(PLANNER(plan_dft_r2c_2d, 7, 4, in, out));
  compare<Real>(PLANNER(plan_dft_r2c_3d, 3, 4, 1, in, out));
  compare<Real>(PLANNER(plan_dft_c2r, 4, n, in, out), unpadded);
  compare<Real>(PLANNER(plan_dft_c2r_1d, 7, in, out), unpadded);
  compare<Real>(PLANNER(plan_dft_c2r_2d, 4, 7, in, out), unpadded);
  compare<Real>(PLANNER(plan_dft_c2r_3d, 3, 4, 7, in, out), unpadded);
  compare<Real>(PLANNER(plan_r2r, 4, n, in, out, kinds));
  compare<Real>(PLANNER(plan_r2r_1d, 7, in, out, FFTW_R2HC));
  compare<Real>(PLANNER(plan_r2r_2d, 4, 7, in, out, FFTW_REDFT01, FFTW_RODFT11));
  compare<Real>(PLANNER(plan_r2r_3d, 3, 4, 7, in, out, FFTW_R2HC, FFTW_REDFT00, FFTW_RODFT10));

  const int rows[] = {4, 7}, roomy[] = {5, 9}, padded[] = {5, 8}, halved[] = {5, 4};
  compare<Real>(PLANNER(plan_many_dft, 2, rows, 3, in, roomy, 3, 1, out, roomy, 3, 1, FFTW_FORWARD));
  compare<Real>(PLANNER(plan_many_dft, 2, rows, 0, in, nullptr, 1, 28, out, nullptr, 1, 28, FFTW_FORWARD));
  compare<Real>(PLANNER(plan_many_dft, 1, rows, 7, in, nullptr, 7, 1, out, nullptr, 1, 4, FFTW_FORWARD));
  compare<Real>(PLANNER(plan_many_dft_r2c, 2, rows, 3, in, nullptr, 1, 40, out, nullptr, 1, 20));
  compare<Real>(PLANNER(plan_many_dft_r2c, 2, rows, 3, in, padded, 1, 40, out, halved, 1, 20));
  compare<Real>(PLANNER(plan_many_dft_c2r, 2, rows, 3, in, nullptr, 1, 20, out, nullptr, 1, 40), unpadded);
  compare<Real>(PLANNER(plan_many_r2r, 2, rows, 3, in, roomy, 2, 100, out, roomy, 2, 100, kinds));
}

TEST_CASE("An invalid problem gets a null plan") {
  using Real = double;
  const AnyArray<Real> none{nullptr};
  const int four = 4;
  const fftw_iodim64 huge{ptrdiff_t{1} << 50, 1, 1}, overflowing{4, PTRDIFF_MAX, PTRDIFF_MIN}, negative{-1, 1, 1};
  CHECK(SHEAF(plan_dft_1d)(0, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_dft_r2c_2d)(4, -4, none, none, 0) == nullptr);
  CHECK(SHEAF(plan_dft)(-1, &four, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_dft)(1, nullptr, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_dft_3d)(INT_MAX, INT_MAX, INT_MAX, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_many_dft)(1, &four, -1, none, nullptr, 1, 4, none, nullptr, 1, 4, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_r2r_1d)(1, none, none, FFTW_REDFT00, 0) == nullptr);
  CHECK(SHEAF(plan_r2r_1d)(4, none, none, static_cast<fftw_r2r_kind>(11), 0) == nullptr);
  CHECK(SHEAF(plan_guru64_dft)(1, &huge, 0, nullptr, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_guru64_dft)(1, &overflowing, 0, nullptr, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_guru64_dft)(0, nullptr, 1, &negative, none, none, FFTW_FORWARD, 0) == nullptr);
  CHECK(SHEAF(plan_guru64_dft)(0, nullptr, -1, nullptr, none, none, FFTW_FORWARD, 0) == nullptr);
  SHEAF(destroy_plan)(nullptr);
}

TEST_CASE("A plan made on null arrays runs in and out of place, at any offset") {
  using Real = double;
  const int n = 60;
  std::vector<Real> in = samples<Real>(1000), expected = in;
  const auto plan_for = [&](Maker maker, AnyArray<Real> from, AnyArray<Real> to, unsigned flags) {
    return FFTW(maker, plan_many_dft)(1, &n, 5, from, nullptr, 1, n, to, nullptr, 1, n, FFTW_FORWARD, flags);
  };
  fftw_plan reference = plan_for(Maker::fftw, {in.data() + 1}, {expected.data() + 1}, FFTW_ESTIMATE);
  FFTW(Maker::fftw, execute)(reference);
  FFTW(Maker::fftw, destroy_plan)(reference);
  for (const unsigned flags : {FFTW_MEASURE, FFTW_EXHAUSTIVE, FFTW_WISDOM_ONLY}) {
    fftw_plan plan = plan_for(Maker::sheaf, {nullptr}, {nullptr}, flags);
    REQUIRE(plan != nullptr);
    std::vector<Real> out = in, both = in;
    SHEAF(execute_dft)(plan, AnyArray<Real>{in.data() + 1}, AnyArray<Real>{out.data() + 1});
    SHEAF(execute_dft)(plan, AnyArray<Real>{both.data() + 1}, AnyArray<Real>{both.data() + 1});
    SHEAF(destroy_plan)(plan);
    require_close(out, expected);
    require_close(both, expected);
  }
}

TEST_CASE("Many threads plan at once, and execute one plan at once") {
  using Real = double;
  constexpr int kRows = 90, kColumns = 100;
  const auto make = [] { return SHEAF(plan_r2r_2d)(kRows, kColumns, nullptr, nullptr, FFTW_DHT, FFTW_R2HC, 0); };
  const auto transform = [](fftw_plan plan) {
    std::vector<Real> data = samples<Real>(size_t{kRows} * kColumns);
    SHEAF(execute_r2r)(plan, data.data(), data.data());
    return data;
  };
  SHEAF(plan_with_nthreads)(1);
  fftw_plan shared = make();
  const std::vector<Real> expected = transform(shared);
  std::vector<std::vector<Real>> results(8);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::vector<Real>& result : results) {
    threads.emplace_back([&] {
      for (int round = 0; round < 30; ++round) {
        SHEAF(destroy_plan)(make());
        result = transform(shared);
        if (std::abs(result[1234] - expected[1234]) > 1e-9) return;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  SHEAF(destroy_plan)(shared);
  for (const std::vector<Real>& result : results) require_close(result, expected);
}

TEST_CASE("A plan has one thread until the program asks for more, and then uses the program's loop") {
  using Real = float;
  const auto counting_loop = [](void* (*work)(char*), char* jobs, size_t job_bytes, int count, void* total) {
    *static_cast<int*>(total) += count;
    for (int index = count; index-- > 0;) work(jobs + index * job_bytes);
  };
  const auto transform = [] {
    std::vector<Real> data = samples<Real>(size_t{2} << 20);
    const AnyArray<Real> array{data.data()};
    fftwf_plan plan = SHEAF(plan_dft_2d)(1024, 1024, array, array, FFTW_FORWARD, 0);
    SHEAF(execute)(plan);
    SHEAF(destroy_plan)(plan);
    return data;
  };
  int jobs = 0;
  SHEAF(cleanup_threads)();
  REQUIRE(SHEAF(init_threads)() != 0);
  SHEAF(threads_set_callback)(counting_loop, &jobs);
  CHECK(SHEAF(planner_nthreads)() == 1);
  const std::vector<Real> expected = transform();
  CHECK(jobs == 0);

  SHEAF(plan_with_nthreads)(3);
  CHECK(SHEAF(planner_nthreads)() == 3);
  require_close(transform(), expected);
  CHECK(jobs > 1);
  SHEAF(threads_set_callback)(nullptr, nullptr);
  SHEAF(plan_with_nthreads)(-2);
  CHECK(SHEAF(planner_nthreads)() == 1);
}

TEST_CASE("A plan describes itself, and its copy outlives it") {
  using Real = double;
  fftw_complex data[2] = {{1, 0}, {2, 0}};
  fftw_plan plan = SHEAF(plan_dft_1d)(2, data, data, FFTW_FORWARD, 0);
  char* text = SHEAF(sprint_plan)(plan);
  CHECK(std::string(text).starts_with("(sheaf fft."));
  std::free(text);
  double adds = 0, multiplies = 0, fused = 1;
  SHEAF(flops)(plan, &adds, &multiplies, &fused);
  CHECK(adds + multiplies + 2 * fused == 10);
  CHECK(SHEAF(cost)(plan) == 10);
  CHECK(SHEAF(estimate_cost)(plan) == 10);
  CHECK(std::string(static_cast<const char*>(symbol_of<Real>(Maker::sheaf, "version"))).starts_with("fftw-3.3."));

  fftw_plan copy = reinterpret_cast<fftw_plan (*)(fftw_plan)>(symbol_of<Real>(Maker::sheaf, "copy_plan"))(plan);
  SHEAF(destroy_plan)(plan);
  SHEAF(execute)(copy);
  SHEAF(destroy_plan)(copy);
  CHECK(data[1][0] == -1);
}

TEMPLATE_TEST_CASE("Memory is aligned, and too much of it is null", "", float, double) {
  using Real = TestType;
  Real* array = SHEAF(alloc_real)(100);
  CHECK(reinterpret_cast<uintptr_t>(array) % 64 == 0);
  for (int offset = 0; offset < 8; ++offset) {
    CHECK(SHEAF(alignment_of)(array + offset) == static_cast<int>(offset * sizeof(Real) % 16));
  }
  SHEAF(free)(array);
  CHECK(SHEAF(alloc_complex)(SIZE_MAX / 4 + 2) == nullptr);
}

TEST_CASE("An execution succeeds when the heap is empty") {
  using Real = double;
  constexpr int kPrime = 100003;
  SHEAF(plan_with_nthreads)(1);
  for (const fftw_r2r_kind kind : {FFTW_DHT, FFTW_REDFT11}) {
    CHECK(status_of([&] {
            std::vector<Real> data(kPrime);
            data[0] = 1;
            fftw_plan plan = SHEAF(plan_r2r_1d)(kPrime, data.data(), data.data(), kind, 0);
            const auto execute = SHEAF(execute);
            const rlimit nothing_more{4096, 4096};
            setrlimit(RLIMIT_DATA, &nothing_more);
            for (size_t bytes = 1 << 20; bytes >= 16; bytes /= 2) {
              for (void* volatile taken = &data; taken != nullptr;) taken = std::malloc(bytes);
            }
            // Both kinds are their own inverse.
            execute(plan);
            execute(plan);
            return std::abs(data[0] / (kind == FFTW_DHT ? kPrime : 2 * kPrime) - 1) + std::abs(data[1]) < 1e-9 ? 0 : 1;
          }) == 0);
  }
}

TEST_CASE("A plan of the real FFTW ends the program, and gives no wrong result") {
  using Real = double;
  const int status = status_of([] {
    fftw_complex data[8] = {};
    SHEAF(execute)(FFTW(Maker::fftw, plan_dft_1d)(8, data, data, FFTW_FORWARD, FFTW_ESTIMATE));
    return 0;
  });
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
}

}  // namespace sheaf::test
