#include <algorithm>
#include <cfenv>
#include <cstring>
#include <set>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"
#include "tests/support/threads.hpp"

namespace sheaf::test {
namespace {

// Only a failed matrix holds NaN.
bool same_bits(const Values& a, const Values& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Value x, Value y) { return x == y || (std::isnan(std::abs(x)) && std::isnan(std::abs(y))); });
}

std::pair<int64_t, int64_t> operand_bytes(const PlanPtr& plan, int32_t operand) {
  std::pair<int64_t, int64_t> range;
  must(sheaf_plan_operand_bytes(plan.get(), operand, &range.first, &range.second));
  return range;
}

TEST_CASE("A trial notices a slight error, a stray write and a trap", "[promises]") {
  const HandlePtr handle = open_handle();
  const auto fault = [&](const Case& expected, const Case& planned) {
    return make_trial(expected)->execute(handle.get(), plan_of(handle.get(), planned).get()).fault;
  };
  const FftCase fft = dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {3, 16});
  FftCase scaled = fft;
  scaled.scaling = SHEAF_SCALE_CUSTOM;
  scaled.scale = 1 + 1e-6;
  CHECK(fault(fft, scaled).starts_with("the error of item"));
  const MatrixCase matrix = transposition(SHEAF_F32, 2, 3, 3);
  CHECK(fault(matrix, MatrixCase{.sources = {{matrix.out}}, .out = matrix.out}).starts_with("element (0, 1)"));
  CHECK(fault(systems(SHEAF_F64, 2, 3, 1), systems(SHEAF_F64, 2, 3, 0)).starts_with("the solution"));

  const PlanPtr plan = plan_of(handle.get(), fft);
  const auto fault_after = [&](const std::function<void(Trial::Pointers)>& misdeed) {
    const Trial::Caller caller = [&](Trial::Pointers pointers, const sheaf_launch*) {
      misdeed(pointers);
      return sheaf_fft_execute(plan.get(), pointers[0], pointers[2], nullptr);
    };
    return make_trial(fft)->execute(handle.get(), caller, 0, {}).fault;
  };
  CHECK(fault_after([&](Trial::Pointers pointers) {
          must(sheaf_memcpy(handle.get(), static_cast<char*>(pointers[2]) - 1, "", 1));
        }).starts_with("byte -1 "));
  if (settings().on_cpu()) CHECK(!fault_after([](Trial::Pointers) { std::feraiseexcept(FE_INVALID); }).empty());
}

TEST_CASE("The library describes itself", "[promises]") {
  std::set<std::string> names;
  for (sheaf_status status = SHEAF_OK; status <= SHEAF_INTERNAL_ERROR + 1; ++status) {
    names.insert(sheaf_status_name(status));
  }
  CHECK(names.size() == 9);
  CHECK(std::string(sheaf_status_name(SHEAF_OUT_OF_MEMORY)) == "SHEAF_OUT_OF_MEMORY");
  CHECK(sheaf_status_name(-1) != nullptr);
  const std::string version = sheaf_version();
  CHECK(std::count(version.begin(), version.end(), '.') == 2);
  CHECK(sheaf_backend_at(0) == SHEAF_BACKEND_CPU);
  CHECK(sheaf_backend_at(-1) == 0);
  CHECK(sheaf_backend_at(2) == 0);

  const HandlePtr handle = open_handle();
  CHECK(sheaf_device_count(settings().backend) > 0);
  CHECK(std::strlen(sheaf_handle_device_name(handle.get())) > 0);
  CHECK(sheaf_handle_isa_at(handle.get(), -1) == nullptr);
  CHECK(sheaf_handle_implementation_at(handle.get(), -1) == nullptr);
  // Each implementation is of an operation that the sweeps cover.
  size_t swept = 0;
  for (const char* operation :
       {"fft.", "matrix.", "cholesky.", "product.", "dct.", "convolution.", "stft.", "elementwise."})
    swept += implementations_of(handle.get(), operation).size();
  CHECK(swept == implementations_of(handle.get(), "").size());
}

TEST_CASE("A backend without a device says why", "[promises]") {
  sheaf_handle* created = nullptr;
  const sheaf_status status = sheaf_handle_create(SHEAF_BACKEND_CUDA, 0, &created);
  const HandlePtr handle(created);
  const bool present = sheaf_device_count(SHEAF_BACKEND_CUDA) > 0;
  CHECK(status == (present ? SHEAF_OK : SHEAF_BACKEND_UNAVAILABLE));
  CHECK((created != nullptr) == present);
  CHECK((present || std::strlen(sheaf_last_error()) > 0));
}

TEST_CASE("A library on top of Sheaf can keep a handle and leave a message", "[promises]") {
  sheaf_handle* created = nullptr;
  REQUIRE(sheaf_handle_create_like(open_handle().get(), &created) == SHEAF_OK);
  const HandlePtr another(created);
  CHECK(sheaf_handle_backend(another.get()) == settings().backend);
  CHECK(sheaf_handle_backend(nullptr) == 0);
  CHECK(sheaf_handle_create_like(nullptr, &created) == SHEAF_INVALID_ARGUMENT);
  CHECK(created == nullptr);

  sheaf_set_last_error("first second");
  sheaf_set_last_error(sheaf_last_error() + 6);
  CHECK(std::string(sheaf_last_error()) == "second");
  sheaf_set_last_error(std::string(100000, 'x').c_str());
  CHECK(std::string(sheaf_last_error()).starts_with("xxx"));
}

TEST_CASE("Each thread has its own last error", "[promises]") {
  const HandlePtr handle = open_handle();
  sheaf_handle_set_threads(handle.get(), -5);
  const std::string own = sheaf_last_error();
  std::string other;
  std::thread([&] {
    other = sheaf_last_error();
    sheaf_handle_set_threads(handle.get(), -6);
  }).join();
  CHECK(other.empty());
  CHECK(own.find("-5") != std::string::npos);
  CHECK(own == sheaf_last_error());
}

TEST_CASE("A named implementation serves or says why not, and binds only later plans", "[promises]") {
  const HandlePtr handle = open_handle();
  const Case fft = dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {8, 16});
  const auto description = [&] { return std::string(sheaf_plan_describe(plan_of(handle.get(), fft).get())); };
  const PlanPtr earlier = plan_of(handle.get(), fft);
  const std::string usual = description();
  must(sheaf_handle_set_implementations(handle.get(), "cholesky.shared,fft.general"));
  CHECK(description().starts_with("fft.general"));
  CHECK(sheaf_plan_describe(earlier.get()) == usual);
  sheaf_plan* plan = earlier.get();
  CHECK(create_plan(handle.get(), systems(SHEAF_F32, 4, 3, 1), &plan) == SHEAF_UNSUPPORTED);
  CHECK(plan == nullptr);
  CHECK(make_trial(transposition(SHEAF_F32, 1, 2, 3))
            ->execute(handle.get(), plan_of(handle.get(), transposition(SHEAF_F32, 1, 2, 3)).get())
            .complaint() == "");
  must(sheaf_handle_set_implementations(handle.get(), nullptr));
  CHECK(description() == usual);
}

TEST_CASE("Memory is aligned, and copies go in every direction", "[promises]") {
  const HandlePtr handle = open_handle();
  const std::vector<int> numbers{1, 2, 3, 4, 5};
  const DeviceMemory first(handle.get(), numbers), second(handle.get(), 20), none(handle.get(), 0);
  CHECK(reinterpret_cast<uintptr_t>(second.data()) % SHEAF_WORKSPACE_ALIGNMENT == 0);
  must(sheaf_memcpy(handle.get(), second.data(), first.data(), 20));
  CHECK(second.download<int>() == numbers);
  std::vector<int> on_host(5);
  must(sheaf_memcpy(handle.get(), on_host.data(), numbers.data(), 20));
  CHECK(on_host == numbers);
  CHECK(sheaf_memcpy(handle.get(), nullptr, nullptr, 0) == SHEAF_OK);
  sheaf_free(handle.get(), nullptr);
  sheaf_plan_destroy(nullptr);
  sheaf_handle_destroy(nullptr);
}

TEST_CASE("A plan tells which bytes it touches", "[promises]") {
  using Range = std::pair<int64_t, int64_t>;
  const HandlePtr handle = open_handle();
  FftCase fft = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, {3, 8});
  fft.in_strides = {-10, 1};
  const PlanPtr fft_plan = plan_of(handle.get(), fft);
  CHECK(operand_bytes(fft_plan, SHEAF_OPERAND_IN) == Range{-160, 64});
  CHECK(operand_bytes(fft_plan, SHEAF_OPERAND_OUT) == Range{0, 3 * 5 * 16});
  CholeskyCase cholesky = systems(SHEAF_COMPLEX_F32, 5, 3, 2);
  cholesky.a.addressing = SHEAF_POINTER_ARRAY;
  const PlanPtr cholesky_plan = plan_of(handle.get(), cholesky);
  CHECK(operand_bytes(cholesky_plan, SHEAF_OPERAND_A) == Range{0, 5 * sizeof(void*)});
  CHECK(operand_bytes(cholesky_plan, SHEAF_OPERAND_B) == Range{0, 5 * 3 * 2 * 8});
  CHECK(operand_bytes(plan_of(handle.get(), transposition(SHEAF_F16, 4, 0, 3)), SHEAF_OPERAND_B) == Range{0, 0});
}

TEST_CASE("Strides of an empty operand or of a single element are ignored", "[promises]") {
  Sweep sweep;
  for (const int64_t junk : {int64_t{0}, INT64_MIN, INT64_MAX}) {
    const HandlePtr handle = open_handle();
    const sheaf_matrix_batch empty{SHEAF_F32, SHEAF_STRIDED, 0, 3, 3, junk, junk, junk};
    const sheaf_matrix_batch single{SHEAF_F32, SHEAF_STRIDED, 1, 1, 1, junk, junk, junk};
    for (const Case& test_case : std::vector<Case>{
             FftCase{.shape = {0, 4}, .in_strides = {junk, junk}, .out_strides = {junk, junk}},
             FftCase{.shape = {1, 4}, .in_strides = {junk, 1}, .out_strides = {junk, 1}},
             MatrixCase{.sources = {{empty}}, .out = empty}, MatrixCase{.sources = {{single}, {single}}, .out = single},
             CholeskyCase{.a = empty, .b = empty}, CholeskyCase{.a = single, .b = single}}) {
      INFO(to_text(test_case));
      CHECK(make_trial(test_case)->execute(handle.get(), plan_of(handle.get(), test_case).get()).complaint() == "");
    }
  }
  // Padding an axis of extent zero leaves only zeros.
  CHECK(sweep.check(FftCase{.flags = SHEAF_CROP_OR_PAD, .shape = {2, 0}, .lengths = {3}}, near(Values(6), 0)) == "");
}

TEST_CASE("A larger launch is accepted if its unknown bytes are zero", "[promises]") {
  const HandlePtr handle = open_handle();
  const Case fft = dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {8});
  const PlanPtr plan = plan_of(handle.get(), fft);
  const Trial::Caller caller = [&](Trial::Pointers pointers, const sheaf_launch*) {
    const sheaf_launch grown[] = {{2 * sizeof(sheaf_launch)}, {}};
    return sheaf_fft_execute(plan.get(), pointers[0], pointers[2], grown);
  };
  CHECK(make_trial(fft)->execute(handle.get(), caller, 0, {}).complaint() == "");
}

TEST_CASE("A plan outlives its descriptor and its handle, and its work outlives it", "[promises]") {
  const HandlePtr memory_handle = open_handle();
  for (const Case& test_case : typical_cases()) {
    INFO(to_text(test_case));
    Case described = test_case;
    PlanPtr plan = plan_of(open_handle().get(), described);
    if (auto* fft = std::get_if<FftCase>(&described)) {
      for (Extents* array : {&fft->shape, &fft->lengths}) std::fill(array->begin(), array->end(), -1);
    }
    const auto destroy_at_once = [&](const Call& call) {
      const sheaf_status status = call();
      plan.reset();
      return status;
    };
    CHECK(make_trial(test_case)->execute(memory_handle.get(), plan.get(), {.around = destroy_at_once}).complaint() ==
          "");
  }
}

TEST_CASE("One plan gives the same bits on every thread and in any workspace", "[promises][threads]") {
  const HandlePtr handle = open_handle(2);
  for (const Case& test_case : typical_cases()) {
    const PlanPtr plan = plan_of(handle.get(), test_case);
    const auto trial = make_trial(test_case);
    const Outcome alone = trial->execute(handle.get(), plan.get());
    INFO(to_text(test_case));
    REQUIRE(alone.complaint() == "");
    CHECK(on_threads(4, [&](int thread) {
            const Outcome outcome = trial->execute(handle.get(), plan.get(), {.own_workspace = thread == 0});
            return outcome.complaint() + (same_bits(outcome.result, alone.result) ? "" : "other bits");
          }) == "");
  }
}

TEST_CASE("Eight threads create, execute and destroy at once, sharing a handle and plans", "[promises][threads]") {
  const HandlePtr handle = open_handle();
  Random random(settings().seed);
  std::vector<Case> cases;
  std::vector<std::unique_ptr<Trial>> trials;
  std::vector<PlanPtr> shared, handed_over;
  for (int index = 0; index < 8 + settings().scaled(90); ++index) {
    cases.push_back(kGenerators[index % std::size(kGenerators)](random, 600));
    trials.push_back(make_trial(cases.back()));
    shared.push_back(plan_of(handle.get(), cases.back()));
    handed_over.push_back(plan_of(handle.get(), cases.back()));
  }
  CHECK(on_threads(8, [&](int thread) {
          std::string faults;
          for (size_t index = 0; index < cases.size(); ++index) {
            must(sheaf_handle_set_threads(handle.get(), thread % 3));
            faults += trials[index]->execute(handle.get(), shared[index].get()).complaint();
            const PlanPtr own = plan_of(index % 8 == 0 ? open_handle().get() : handle.get(), cases[index]);
            faults += trials[index]->execute(handle.get(), own.get()).complaint();
            if (static_cast<int>(index % 8) == thread) handed_over[index].reset();
          }
          return faults;
        }) == "");
}

TEST_CASE("With a null info, the first failed matrix is named", "[promises]") {
  const HandlePtr handle = open_handle();
  std::vector<double> matrices(100, 4);
  matrices[37] = matrices[80] = -1;
  const DeviceMemory a(handle.get(), matrices);
  const PlanPtr plan = plan_of(handle.get(), CholeskyCase{.a = sheaf_row_major(SHEAF_F64, 100, 1, 1)});
  CHECK(sheaf_cholesky_factor(plan.get(), a.data(), nullptr, nullptr) == SHEAF_NOT_POSITIVE_DEFINITE);
  CHECK(std::string(sheaf_last_error()).find("matrix 37 ") != std::string::npos);
  CHECK(a.download<double>()[99] == 2);
}

TEST_CASE("With a null info, a late failure is named, and a count beyond memory fails at once", "[promises]") {
  const HandlePtr handle = open_handle();
  const auto factor = [&](int64_t count, void* a) {
    const PlanPtr plan = plan_of(handle.get(), CholeskyCase{.a = sheaf_row_major(SHEAF_F32, count, 1, 1)});
    return sheaf_cholesky_factor(plan.get(), a, nullptr, nullptr);
  };
  std::vector<float> matrices(70'000, 4);
  matrices[69'998] = -1;
  CHECK(factor(70'000, DeviceMemory(handle.get(), matrices).data()) == SHEAF_NOT_POSITIVE_DEFINITE);
  CHECK(std::string(sheaf_last_error()).find("matrix 69998 ") != std::string::npos);
  const DeviceMemory first(handle.get(), std::vector<float>{4});
  CHECK(factor(int64_t{1} << 44, first.data()) == SHEAF_OUT_OF_MEMORY);
}

TEST_CASE("What cannot fit in memory fails at once", "[promises]") {
  const HandlePtr handle = open_handle();
  void* memory = handle.get();
  for (const int64_t bytes : {int64_t{1} << 50, INT64_MAX}) {
    CHECK(sheaf_malloc(handle.get(), bytes, &memory) == SHEAF_OUT_OF_MEMORY);
    CHECK(memory == nullptr);
  }
  for (const int64_t length : {int64_t{1} << 44, (int64_t{1} << 44) + 7}) {
    sheaf_plan* plan = nullptr;
    CHECK(create_plan(handle.get(), dense_fft(SHEAF_FFT_FORWARD, SHEAF_F64, {length}), &plan) == SHEAF_OUT_OF_MEMORY);
    CHECK(plan == nullptr);
  }
}

TEST_CASE("An operand whose span fits in 64 bits, but in no memory, gets no plan", "[promises]") {
  constexpr int64_t kStride = (int64_t{1} << 59) + 2;
  const HandlePtr handle = open_handle();
  const sheaf_matrix_batch dense = sheaf_row_major(SHEAF_F64, 2, 2, 2);
  const sheaf_matrix_batch far{SHEAF_F64, SHEAF_STRIDED, 2, 2, 2, -kStride, 2, 1};
  const sheaf_matrix_batch far_rows{SHEAF_F64, SHEAF_POINTER_ARRAY, 2, 2, 2, 0, kStride, 1};
  for (const Case& test_case : std::vector<Case>{FftCase{.shape = {3, 2, 4}, .in_strides = {4, kStride, 1}},
                                                 FftCase{.shape = {2, 4}, .out_strides = {kStride, 1}},
                                                 MatrixCase{.sources = {{dense}, {far}}, .out = dense},
                                                 MatrixCase{.sources = {{dense}}, .out = far_rows},
                                                 CholeskyCase{.a = far}, CholeskyCase{.a = dense, .b = far}}) {
    INFO(to_text(test_case));
    sheaf_plan* plan = nullptr;
    CHECK(create_plan(handle.get(), test_case, &plan) == SHEAF_OUT_OF_MEMORY);
    CHECK(plan == nullptr);
  }
}

TEST_CASE("Ten times the batch needs no more workspace", "[promises]") {
  const HandlePtr handle = open_handle(2);
  const auto cases = [](int64_t count) {
    CholeskyCase kept = systems(SHEAF_COMPLEX_F32, count, 100, 3);
    kept.flags = SHEAF_KEEP_MATRIX;
    return std::vector<Case>{dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {count, 256}),
                             dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {count, 30, 67}, 2),
                             in_place(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F16, {count, 1000})),
                             in_place(transposition(SHEAF_F32, count, 30, 50)),
                             systems(SHEAF_F64, count, 16, 4),
                             kept,
                             gaussian_densities(SHEAF_F64, count, 200, 3),
                             gaussian_densities(SHEAF_F32, 3, 200, count),
                             inverses(SHEAF_F32, count, 200),
                             triangular_systems(SHEAF_F64, count, 16, 40),
                             products(SHEAF_COMPLEX_F32, count, 40, 50, 60)};
  };
  // So many that a device's chunks are full too.
  const std::vector<Case> usual = cases(2'000'000), tenfold = cases(20'000'000);
  for (size_t index = 0; index < usual.size(); ++index) {
    INFO(to_text(usual[index]));
    CHECK(sheaf_plan_workspace_bytes(plan_of(handle.get(), tenfold[index]).get()) <=
          sheaf_plan_workspace_bytes(plan_of(handle.get(), usual[index]).get()));
  }
}

TEST_CASE("A solve whose B passes 2 GiB gives equal items equal results", "[promises]") {
  constexpr int64_t kCount = 20, kStride = (int64_t{1} << 25) + 4;
  if (settings().largest < 1'000'000) return;
  const HandlePtr handle = open_handle();
  CholeskyCase cholesky = systems(SHEAF_F32, kCount, 2, 1);
  cholesky.b.batch_stride = kStride;
  std::vector<float> matrices;
  const DeviceMemory b(handle.get(), kCount * kStride * 4);
  for (int64_t item = 0; item < kCount; ++item) {
    matrices.insert(matrices.end(), {4, 2, 2, 5});
    const float right_hand_side[] = {8, 12};
    must(sheaf_memcpy(handle.get(), b.data<float>() + item * kStride, right_hand_side, sizeof right_hand_side));
  }
  const DeviceMemory a(handle.get(), matrices);
  must(sheaf_cholesky_factor_solve(plan_of(handle.get(), cholesky).get(), a.data(), b.data(), nullptr, nullptr));
  for (int64_t item = 0; item < kCount; ++item) {
    float x[2];
    must(sheaf_memcpy(handle.get(), x, b.data<float>() + item * kStride, sizeof x));
    CHECK(near({1, 2}, 1e-6)({x[0], x[1]}) == "");
  }
}

}  // namespace
}  // namespace sheaf::test
