// Which plan a problem gets, on made-up machines and beside other libraries.
#include <dlfcn.h>

#include <cstring>
#include <string>

#include "tests/cpu/made_up.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

using impl::cpu::kGeneric;

// What the plan says of its first call.
std::string described(const Machine& machine, const CholeskyCase& problem, int threads = 1) {
  const std::string all = sheaf_plan_describe(plan_of(handle_for(machine, threads).get(), problem).get());
  return all.substr(0, all.find(';'));
}

bool mentions(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

std::string fault_on(const Machine& machine, const CholeskyCase& problem, int threads = 1) {
  const HandlePtr handle = handle_for(machine, threads);
  return make_trial(problem)->execute(handle.get(), plan_of(handle.get(), problem).get()).complaint();
}

// It would give every matrix above order 40 to OpenBLAS.
Machine eager_for_lapack() {
  Machine machine = runnable_machines().front();
  machine.cholesky.lapack_serial = machine.cholesky.lapack_threaded = {40, 40, 40, 40};
  return machine;
}

TEST_CASE("The crossover between lanes and blocks is the machine's", "[plans]") {
  for (const Family* family : impl::cpu::families()) {
    for (const char* isa : {"avx512", "avx2", "neon"}) {
      CAPTURE(family->name, isa);
      const Machine machine = made_up(*family, isa);
      const int crossover = machine.cholesky.lanes_factor.f64;
      CHECK(mentions(described(machine, systems(SHEAF_F64, 64, crossover - 1, 1)), "cholesky.lanes"));
      CHECK(mentions(described(machine, systems(SHEAF_F64, 64, crossover + 1, 1)), "cholesky.blocked"));
    }
  }
}

TEST_CASE("No family gives one matrix of order 600 to OpenBLAS", "[plans]") {
  for (const Family* family : impl::cpu::families()) {
    CAPTURE(family->name);
    CHECK(mentions(described(made_up(*family, "avx2"), systems(SHEAF_F64, 1, 600, 1), 2), "cholesky.blocked"));
  }
}

TEST_CASE("Batch-interleaved storage is copied only where its stride crowds the cache", "[plans]") {
  for (const char* isa : {"avx512", "avx2", "neon"}) {
    Machine machine = made_up(kGeneric, isa);
    if (std::strcmp(impl::cpu::isa_names()[machine.isa], isa) != 0) continue;
    const auto runs_in_place = [&](int64_t pitch) {
      return mentions(described(machine, {.a = {SHEAF_F64, SHEAF_STRIDED, 1000, 12, 12, 1, pitch, 12 * pitch}}),
                      "in place");
    };
    machine.level1 = {32 << 10, 8};
    CHECK(runs_in_place(1000));
    CHECK_FALSE(runs_in_place(1024));
    machine.level1 = {128 << 10, 2};  // its sets repeat only every 64 KiB
    CHECK(runs_in_place(1024));
  }
}

TEST_CASE("Vectors are halved where more matrices than the cache has ways would share a set", "[plans]") {
  Machine machine = made_up(kGeneric, "avx512");
  if (machine.vector_bytes != 64 || impl::cpu::vector_bytes_of(machine.isa + 1) != 32) return;
  machine.level1 = {48 << 10, 12};
  CHECK(mentions(described(machine, systems(SHEAF_F32, 64, 32, 1)), "lanes(avx2"));
  CHECK(mentions(described(machine, systems(SHEAF_F32, 64, 31, 1)), "lanes(avx512"));
  machine.level1 = {64 << 10, 16};
  CHECK(mentions(described(machine, systems(SHEAF_F32, 64, 32, 1)), "lanes(avx512"));
}

// Such caches make small batches take the short rounds and the prefetching that are meant for large ones.
TEST_CASE("Results are right whatever the size of the caches", "[plans]") {
  for (const int64_t level1 : {1 << 10, 1 << 20}) {
    Machine machine = runnable_machines().front();
    machine.level1 = {level1, 2};
    machine.level2 = {32 * level1, 4};
    for (const auto& [count, n] : {std::pair{1500, 4}, {1500, 5}, {150, 12}, {37, 32}, {3, 60}}) {
      CAPTURE(level1, count, n);
      CHECK(fault_on(machine, systems(SHEAF_F32, count, n, 2), 2) == "");
      CHECK(fault_on(machine, {.a = sheaf_interleaved(SHEAF_COMPLEX_F64, count, n, n),
                               .b = sheaf_interleaved(SHEAF_COMPLEX_F64, count, n, 1)}) == "");
    }
  }
}

// Run with a library of OpenBLAS's name that has none of its functions, and with a second copy of OpenBLAS.
TEST_CASE("Without a usable OpenBLAS, own kernels take large matrices", "[no-openblas]") {
  const CholeskyCase large = systems(SHEAF_F64, 1, 70, 2);
  CHECK(mentions(described(eager_for_lapack(), large), "cholesky.blocked"));
  CHECK(fault_on(eager_for_lapack(), large) == "");

  const HandlePtr handle = open_handle(1);
  must(sheaf_handle_set_implementations(handle.get(), "cholesky.lapack"));
  sheaf_plan* refused = nullptr;
  CHECK(create_plan(handle.get(), large, &refused) == SHEAF_UNSUPPORTED);
  CHECK(mentions(sheaf_last_error(), "libopenblas.so.0"));
}

TEST_CASE("Beside a serial OpenBLAS, Sheaf's threads share a batch", "[serial-openblas]") {
  CHECK(mentions(described(eager_for_lapack(), systems(SHEAF_F64, 24, 342, 1), 1), "cholesky.lapack"));
  const std::string threaded = described(eager_for_lapack(), systems(SHEAF_F64, 24, 342, 1), 32);
  CHECK(mentions(threaded, "cholesky.blocked"));
  CHECK(mentions(threaded, "threads"));
}

// The fault that this guards against ends the process as it exits.
TEST_CASE("OpenBLAS serves a host that has another allocator and another LAPACK", "[allocator]") {
  REQUIRE(dlsym(RTLD_DEFAULT, "dpotrf_") != nullptr);
  const CholeskyCase large = systems(SHEAF_F64, 1, 70, 2);
  CHECK(fault_on(eager_for_lapack(), large) == "");
  const bool has_openblas = dlopen("libopenblas.so.0", RTLD_NOW) != nullptr;
  CHECK(mentions(described(eager_for_lapack(), large), has_openblas ? "cholesky.lapack" : "cholesky.blocked"));
}

}  // namespace
}  // namespace sheaf::test
