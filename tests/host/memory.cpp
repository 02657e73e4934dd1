#include <sys/mman.h>
#include <sys/resource.h>

#include <cstring>
#include <ctime>
#include <set>

#include "tests/host/allocations.hpp"
#include "tests/host/process.hpp"
#include "tests/support/blas_calls.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"
#include "tests/support/text.hpp"

namespace sheaf::test {
namespace {

constexpr int64_t kMiB = 1 << 20;

std::vector<Case> typical_and_random_cases(int count) {
  std::vector<Case> cases = typical_cases();
  Random random(settings().seed);
  for (int index = 0; index < settings().scaled(count); ++index) {
    cases.push_back(kGenerators[index % std::size(kGenerators)](random, 2000));
    // The first of two calls would change data before the second fails.
    auto* cholesky = std::get_if<CholeskyCase>(&cases.back());
    if (cholesky != nullptr && cholesky->call == CholeskyCall::factor_then_solve) cholesky->call = CholeskyCall::solve;
  }
  return cases;
}

// The default and each implementation, on the best ISA.
std::vector<Route> main_routes(const sheaf_handle* handle, const Case& test_case) {
  std::vector<Route> routes = routes_of(handle, operation_of(test_case));
  std::erase_if(routes, [best = routes[0].isa](const Route& route) { return route.isa != best; });
  return routes;
}

// Calls `check` with the handle set to each route that takes the case and gives another plan.
void for_accepting_routes(sheaf_handle* handle, const Case& test_case, const std::function<void()>& check) {
  std::set<std::string> plans;
  for (const Route& route : main_routes(handle, test_case)) {
    route.select(handle);
    sheaf_plan* plan = nullptr;
    if (create_plan(handle, test_case, &plan) == SHEAF_UNSUPPORTED) continue;
    INFO(to_text(test_case) << " by " << sheaf_plan_describe(plan));
    const bool is_new = plans.insert(sheaf_plan_describe(plan)).second;
    sheaf_plan_destroy(plan);
    if (is_new) check();
  }
}

// `attempt` makes its call under the limit, checks it, and frees what it made. Returns how many calls failed.
int fail_each_allocation(const std::function<sheaf_status(AllocationLimit&)>& attempt) {
  int failures = 0;
  for (const bool for_good : {false, true}) {
    for (AllocationLimit limit{0, for_good};; ++limit.granted) {
      const int64_t before = live_allocations();
      const sheaf_status status = attempt(limit);
      const int64_t leaked = live_allocations() - before;
      if (leaked != 0 || (status != SHEAF_OK && !(status == SHEAF_OUT_OF_MEMORY && limit.reached()))) {
        FAIL("failing allocation " << limit.granted << " gave " << sheaf_status_name(status) << " and leaked "
                                   << leaked);
      }
      if (!limit.reached()) break;
      failures += status != SHEAF_OK ? 1 : 0;
    }
  }
  return failures;
}

TEST_CASE("Each allocation of planning and executing may fail", "[allocation]") {
  const HandlePtr handle = open_handle(2);
  int failed_executions = 0;
  for (const Case& test_case : typical_and_random_cases(240)) {
    const auto trial = make_trial(test_case);
    for_accepting_routes(handle.get(), test_case, [&] {
      // What is set up once for a process is no leak.
      REQUIRE(trial->execute(handle.get(), plan_of(handle.get(), test_case).get()).complaint() == "");
      const int failed_plans = fail_each_allocation([&](AllocationLimit& limit) {
        auto* plan = reinterpret_cast<sheaf_plan*>(handle.get());
        const sheaf_status status = limit([&] { return create_plan(handle.get(), test_case, &plan); });
        if (status != SHEAF_OK && plan != nullptr) FAIL("plan is not null");
        sheaf_plan_destroy(plan);
        return status;
      });
      REQUIRE(failed_plans > 0);
      failed_executions += fail_each_allocation([&](AllocationLimit& limit) {
        const PlanPtr plan = plan_of(handle.get(), test_case);
        const Outcome outcome = trial->execute(handle.get(), plan.get(), {.around = std::ref(limit)});
        const std::string later =
            outcome.status == SHEAF_OK ? "" : trial->execute(handle.get(), plan.get()).complaint();
        if (!outcome.fault.empty() || !later.empty()) FAIL(outcome.fault << later);
        return outcome.status;
      });
    });
  }
  CHECK(failed_executions > 0);
}

TEST_CASE("Each allocation of a handle or of a grouped call may fail", "[allocation]") {
  const HandlePtr handle = open_handle(2);
  CHECK(fail_each_allocation([](AllocationLimit& limit) {
          sheaf_handle* created = nullptr;
          const sheaf_status status = limit([&] { return sheaf_handle_create(SHEAF_BACKEND_CPU, 0, &created); });
          if (status != SHEAF_OK && created != nullptr) FAIL("handle is not null");
          sheaf_handle_destroy(created);
          return status;
        }) > 0);

  // The first and last group merge, so the pointer arrays are reordered.
  constexpr int64_t kPitch = 90, kSize = kPitch * kPitch;
  const int64_t n[] = {5, 70, 5}, columns[] = {2, 90, 2}, pitches[] = {kPitch, kPitch, kPitch}, sizes[] = {1, 1, 1};
  const int32_t triangles[] = {SHEAF_LOWER, SHEAF_UPPER, SHEAF_LOWER};
  const int32_t ops[] = {SHEAF_OP_TRANSPOSE, SHEAF_OP_TRANSPOSE, SHEAF_OP_TRANSPOSE};
  std::vector<double> original(6 * kSize);
  for (size_t index = 0; index < original.size(); ++index) {
    original[index] = index % kSize % (kPitch + 1) == 0 ? 1000 : static_cast<double>(index % 7);
  }
  for (const bool solves : {false, true}) {
    CHECK(fail_each_allocation([&](AllocationLimit& limit) {
            std::vector<double> data = original;
            double* items[6];
            for (int item = 0; item < 6; ++item) items[item] = &data[item * kSize];
            const Call call = [&] {
              return solves ? sheaf_posv_grouped(handle.get(), SHEAF_F64, SHEAF_LAYOUT_COL_MAJOR, triangles, n, columns,
                                                 items, pitches, items + 3, pitches, 3, sizes, nullptr, nullptr)
                            : sheaf_imatcopy_grouped(handle.get(), SHEAF_F64, SHEAF_LAYOUT_ROW_MAJOR, ops, n, columns,
                                                     nullptr, items, pitches, pitches, 3, sizes, nullptr);
            };
            const sheaf_status status = limit(call);
            if ((status != SHEAF_OK) != (data == original)) FAIL("the data changed if and only if the call failed");
            return status;
          }) > 0);
  }
}

// Takes from a case whatever the header says may cost a temporary.
void remove_surprises(Case& test_case) {
  const auto announce = [](Shift& shift, uint32_t flags) {
    if (shift != 0 || (flags & SHEAF_IN_PLACE) == 0) shift.reset();
  };
  const auto remove_common = [&]<class Alternative>(Alternative& alternative) {
    if constexpr (SpectralCase<Alternative>) {
      alternative.array.misalignment = 0;
      announce(alternative.array.shift, alternative.array.flags);
      alternative.array.second_shift.reset();
    } else {
      alternative.misalignment = 0;
    }
  };
  std::visit(remove_common, test_case);
  if (auto* fft = std::get_if<FftCase>(&test_case)) {
    announce(fft->shift, fft->flags);
    fft->part_distance = 0;
  } else if (auto* matrix = std::get_if<MatrixCase>(&test_case)) {
    for (Source& source : matrix->sources) announce(source.shift, matrix->flags);
  } else if (auto* cholesky = std::get_if<CholeskyCase>(&test_case)) {
    cholesky->null_info = false;
  }
}

TEST_CASE("With the caller's workspace, an execution allocates nothing", "[allocation]") {
  const HandlePtr handle = open_handle(2);
  std::vector<Case> cases = typical_and_random_cases(900);
  for (Case& test_case : cases) remove_surprises(test_case);
  const sheaf_matrix_batch block{SHEAF_F64, SHEAF_STRIDED, 1, 100, 100, 0, 250, 1};
  cases.emplace_back(
      MatrixCase{.sources = {{.matrices = block, .op = SHEAF_OP_TRANSPOSE, .shift = 120}}, .out = block});
  for (const Case& test_case : cases) {
    const auto trial = make_trial(test_case);
    for_accepting_routes(handle.get(), test_case, [&] {
      AllocationLimit counter;
      const Conditions conditions{.own_workspace = true, .around = std::ref(counter)};
      REQUIRE(trial->execute(handle.get(), plan_of(handle.get(), test_case).get(), conditions).complaint() == "");
      REQUIRE(counter.requested == 0);
    });
  }
}

TEST_CASE("A BLAS-style call on one 4 x 4 matrix allocates nothing", "[allocation]") {
  const HandlePtr handle = open_handle();
  for (const Routine routine : kRoutines) {
    for (const int32_t dtype : {SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64}) {
      const BlasArguments arguments{.routine = routine,
                                    .dtype = dtype,
                                    .trans = {SHEAF_OP_TRANSPOSE},
                                    .m = 4,
                                    .n = 4,
                                    .nrhs = 4,
                                    .ld = {4, 5, 6}};
      const Trial::Caller caller = [&](Trial::Pointers data, const sheaf_launch*) {
        return call_strided(handle.get(), arguments, data);
      };
      AllocationLimit counter;
      const auto trial = make_trial(equivalent_case(arguments, SHEAF_STRIDED, 0));
      REQUIRE(trial->execute(handle.get(), caller, 0, {.around = std::ref(counter)}).complaint() == "");
      REQUIRE(counter.requested == 0);
    }
  }
}

TEST_CASE("Under a 4 GiB cap, absurd lengths are refused within a second of CPU time", "[cap]") {
  const HandlePtr handle = open_handle();
  const AddressSpaceCap cap(4096 * kMiB);
  for (const Extents& shape : {Extents{1'000'000'007},
                               {int64_t{1} << 40},
                               {2 * 999'999'937},
                               {3, 999'999'937},
                               {(int64_t{1} << 40) - 87},
                               {int64_t{1'000'003} * 1'000'033},
                               {(int64_t{1} << 55) - 55}}) {
    for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_REAL_INVERSE}) {
      const Case fft = dense_fft(kind, SHEAF_F32, shape, static_cast<int32_t>(shape.size()));
      for (const Route& route : main_routes(handle.get(), fft)) {
        INFO(to_text(fft) << " by '" << route.implementation << "'");
        route.select(handle.get());
        sheaf_plan* plan = nullptr;
        const std::clock_t start = std::clock();
        const sheaf_status status = create_plan(handle.get(), fft, &plan);
        CHECK(std::clock() - start < CLOCKS_PER_SEC);
        if (route.implementation.empty() || status != SHEAF_UNSUPPORTED) CHECK(status == SHEAF_OUT_OF_MEMORY);
        sheaf_plan_destroy(plan);
      }
    }
  }
}

std::string survives(sheaf_handle* handle, const Case& test_case, const Trial& trial, const Around& planning,
                     const Around& executing) {
  sheaf_plan* created = nullptr;
  const Call create = [&] { return create_plan(handle, test_case, &created); };
  Outcome outcome{planning ? planning(create) : create()};
  const PlanPtr plan(created);
  if (plan) outcome = trial.execute(handle, created, {.around = executing});
  const bool declined = outcome.status == SHEAF_OUT_OF_MEMORY || outcome.status == SHEAF_UNSUPPORTED;
  return declined ? outcome.fault : outcome.complaint();
}

// Each child loads FFTW and OpenBLAS afresh. They end the process when an allocation of theirs fails.
TEST_CASE("However little address space is left, no call ends the process", "[starved]") {
  const HandlePtr handle = open_handle();
  for (const Case& test_case :
       std::vector<Case>{dense_fft(SHEAF_FFT_FORWARD, SHEAF_F64, {20011}),
                         dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {3, 2 * 1031}), systems(SHEAF_F64, 2, 70, 2)}) {
    const auto trial = make_trial(test_case);
    for (const Route& route : main_routes(handle.get(), test_case)) {
      route.select(handle.get());
      for (const int64_t headroom : {int64_t{0}, kMiB / 4, kMiB, 3 * kMiB, 7 * kMiB, 20 * kMiB, 100 * kMiB, 200 * kMiB,
                                     450 * kMiB, 600 * kMiB}) {
        INFO(to_text(test_case) << " by '" << route.implementation << "' with " << headroom << " bytes");
        CHECK(in_child([&] { return survives(handle.get(), test_case, *trial, starved(headroom), {}); }) == "");
        CHECK(in_child([&] { return survives(handle.get(), test_case, *trial, {}, starved(headroom)); }) == "");
      }
    }
  }
}

// A thread of OpenBLAS that has no buffer yet would spin, and a fork waits for it.
TEST_CASE("Memory may run out as soon as OpenBLAS is loaded", "[starved]") {
  const HandlePtr handle = open_handle();
  must(sheaf_handle_set_implementations(handle.get(), "cholesky.lapack"));
  const auto load_and_fork = [&] {
    constexpr rlimit kSeconds{3, 3};
    setrlimit(RLIMIT_CPU, &kSeconds);
    const int64_t before = memory_use().mapped;
    plan_of(handle.get(), systems(SHEAF_F64, 1, 3, 1));
    const AddressSpaceCap cap(before);
    return in_child([] { return ""; });
  };
  for (int turn = 0; turn < 10; ++turn) REQUIRE(in_child(load_and_fork) == "");
}

// Threads start when a plan is made, and their stacks take megabytes.
TEST_CASE("Work goes on where there is no room for more threads", "[no-threads]") {
  const Case test_case = transposition(SHEAF_F32, 40, 200, 200);
  const auto trial = make_trial(test_case);
  const HandlePtr handle = open_handle(12);
  for (const int64_t headroom : {1, 12, 30, 500}) {
    sheaf_plan* created = nullptr;
    must(starved(headroom * kMiB)([&] { return create_plan(handle.get(), test_case, &created); }));
    const PlanPtr plan(created);
    const Conditions conditions{.own_workspace = true, .around = starved(0)};
    CHECK(trial->execute(handle.get(), plan.get(), conditions).complaint() == "");
  }
}

TEST_CASE("With the caller's workspace, an execution needs nothing from malloc either", "[no-threads]") {
  const HandlePtr handle = open_handle(2);
  for (const Case& test_case : typical_cases()) {
    INFO(to_text(test_case));
    const Conditions conditions{.own_workspace = true, .around = starved(0)};
    CHECK(
        make_trial(test_case)->execute(handle.get(), plan_of(handle.get(), test_case).get(), conditions).complaint() ==
        "");
  }
}

TEST_CASE("A million plan cycles hold flat memory", "[soak]") {
  const std::vector<Case> cases{dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {2, 8}), transposition(SHEAF_F32, 1, 3, 5),
                                systems(SHEAF_F32, 1, 1, 1)};
  float x[32] = {}, y[32] = {};
  HandlePtr handle;
  const auto cycle = [&](int count) {
    for (int done = 0; done < count; ++done) {
      if (done % 10'000 == 0) handle = open_handle();
      // Now and then a new length, which a cache of tables would keep.
      if (done % 1000 == 0)
        plan_of(handle.get(), dense_fft(SHEAF_FFT_FORWARD, SHEAF_F64, {count / 900 + done / 1000 + 1}));
      const PlanPtr plan = plan_of(handle.get(), cases[done % 3]);
      x[0] = 1;
      must(done % 3 == 0   ? sheaf_fft_execute(plan.get(), x, y, nullptr)
           : done % 3 == 1 ? sheaf_copy_execute(plan.get(), nullptr, x, y, nullptr)
                           : sheaf_cholesky_factor_solve(plan.get(), x, y, nullptr, nullptr));
    }
  };
  cycle(20'000);
  const int64_t allocations = live_allocations(), resident = memory_use().resident;
  cycle(settings().scaled(1'000'000));
  const int64_t more_allocations = live_allocations() - allocations, more_resident = memory_use().resident - resident;
  CHECK(more_allocations == 0);
  CHECK(more_resident < 2 * kMiB);
}

// A copy of a dense array in which one axis spans more than 2^32 elements. Only the pages that it uses exist.
class FarArray {
 public:
  static Extents strides(const Extents& shape, int axis) {
    Extents result = dense_strides(shape);
    result[axis] = (int64_t{1} << 32) / (shape[axis] - 1) + 16;
    return result;
  }

  FarArray(void* dense, const Extents& shape, int axis, int64_t element_bytes)
      : dense_(static_cast<char*>(dense)),
        offsets_(element_offsets(shape, strides(shape, axis))),
        bytes_(element_bytes) {
    void* mapped = mmap(nullptr, span(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr): the system's macro
    madvise(mapped, span(), MADV_NOHUGEPAGE);
    far_ = static_cast<char*>(mapped);
    for (size_t at = 0; at < offsets_.size(); ++at)
      std::memcpy(far_ + offsets_[at] * bytes_, dense_ + at * bytes_, bytes_);
  }
  FarArray(const FarArray&) = delete;
  FarArray& operator=(const FarArray&) = delete;
  ~FarArray() {
    for (size_t at = 0; at < offsets_.size(); ++at)
      std::memcpy(dense_ + at * bytes_, far_ + offsets_[at] * bytes_, bytes_);
    munmap(far_, span());
  }

  void* data() const { return far_; }

 private:
  int64_t span() const { return (offsets_.back() + 1) * bytes_; }

  char* dense_;
  Extents offsets_;
  int64_t bytes_;
  char* far_ = nullptr;
};

void check_far(const Case& dense, const Case& far,
               const std::function<sheaf_status(const sheaf_plan*, Trial::Pointers)>& execute) {
  const HandlePtr handle = open_handle(2);
  const auto trial = make_trial(dense);
  for (const Route& route : routes_of(handle.get(), operation_of(dense))) {
    route.select(handle.get());
    sheaf_plan* created = nullptr;
    const sheaf_status status = create_plan(handle.get(), far, &created);
    const PlanPtr plan(created);
    if (status == SHEAF_UNSUPPORTED && !route.implementation.empty()) continue;
    INFO(to_text(far) << " by " << sheaf_plan_describe(created));
    const Trial::Caller caller = [&](Trial::Pointers pointers, const sheaf_launch*) {
      return execute(created, pointers);
    };
    CHECK(trial->execute(handle.get(), caller, 0, {}).complaint() == "");
  }
}

void spread(sheaf_matrix_batch& batch, int axis) { set_strides(batch, FarArray::strides(shape_of(batch), axis)); }

TEST_CASE("Offsets along any axis may pass 32 bits", "[far]") {
  for (const int axis : {0, 1, 2}) {
    for (const int32_t axis_count : {1, 2}) {
      const FftCase fft = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {19, 12, 32}, axis_count);
      FftCase far = fft;
      far.in_strides = FarArray::strides(fft.shape, axis);
      far.out_strides = FarArray::strides(fft.out_shape(), axis);
      check_far(fft, far, [&](const sheaf_plan* plan, Trial::Pointers dense) {
        const FarArray in(dense[0], fft.shape, axis, 4), out(dense[2], fft.out_shape(), axis, 8);
        return sheaf_fft_execute(plan, in.data(), out.data(), nullptr);
      });
    }
    for (const int64_t n : {9, 50}) {
      const MatrixCase matrix = transposition(SHEAF_F32, 19, n, 21);
      MatrixCase far_matrix = matrix;
      spread(far_matrix.sources[0].matrices, axis);
      spread(far_matrix.out, axis);
      check_far(matrix, far_matrix, [&](const sheaf_plan* plan, Trial::Pointers dense) {
        const FarArray a(dense[0], {19, n, 21}, axis, 4), b(dense[1], {19, 21, n}, axis, 4);
        return sheaf_copy_execute(plan, nullptr, a.data(), b.data(), nullptr);
      });
      const CholeskyCase cholesky = systems(SHEAF_F32, 19, n, 5);
      CholeskyCase far_cholesky = cholesky;
      spread(far_cholesky.a, axis);
      spread(far_cholesky.b, axis);
      check_far(cholesky, far_cholesky, [&](const sheaf_plan* plan, Trial::Pointers dense) {
        const FarArray a(dense[0], {19, n, n}, axis, 4), b(dense[1], {19, n, 5}, axis, 4);
        return sheaf_cholesky_factor_solve(plan, a.data(), b.data(), static_cast<int32_t*>(dense[2]), nullptr);
      });
    }
  }
}

}  // namespace
}  // namespace sheaf::test
