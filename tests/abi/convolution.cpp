#include "tests/abi/spectral.hpp"

namespace sheaf::test {
namespace {

ConvolutionCase convolution_of(int32_t mode, const Values& in, const Values& kernel, uint32_t flags = 0) {
  return {mode,
          SHEAF_COMPLEX_F64,
          {.flags = flags, .shape = {std::ssize(in)}, .values = in, .second_values = kernel},
          {std::ssize(kernel)}};
}

int64_t prepared_bytes(const PlanPtr& plan) {
  int64_t begin = -1, end = -1;
  must(sheaf_plan_operand_bytes(plan.get(), SHEAF_OPERAND_PREPARED, &begin, &end));
  REQUIRE(begin == 0);
  return end;
}

TEST_CASE("Each mode of convolution and correlation gives the points that SciPy gives", "[convolution]") {
  Sweep sweep;
  const auto gives = [&](const ConvolutionCase& convolution, const Values& expected) {
    return sweep.check(convolution, near(expected, 1e-11));
  };
  const Values in{1, 2, 3, 4, 5}, kernel{1, 10, 100, kI};
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_FULL, in, kernel),
              {1, 12, 123, {234, 1}, {345, 2}, {450, 3}, {500, 4}, {0, 5}}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_SAME, in, kernel), {12, 123, {234, 1}, {345, 2}, {450, 3}}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_SAME, kernel, in), {123, {234, 1}, {345, 2}, {450, 3}}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_VALID, in, kernel), {{234, 1}, {345, 2}}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_VALID, kernel, in), {{234, 1}, {345, 2}}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_CIRCULAR, in, kernel),
              {{451, 3}, {512, 4}, {123, 5}, {234, 1}, {345, 2}}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_SAME, in, kernel, SHEAF_CORRELATE),
              {{100, -2}, {210, -3}, {321, -4}, {432, -5}, 543}) == "");
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_CIRCULAR, in, kernel, SHEAF_CORRELATE),
              {{321, -4}, {432, -5}, {543, -1}, {154, -2}, {215, -3}}) == "");
  // The spectrum of a delay by one sample.
  CHECK(gives(convolution_of(SHEAF_CONVOLVE_CIRCULAR, {1, 2, 3, 4}, {1, -kI, -1, kI}, SHEAF_KERNEL_SPECTRUM),
              {4, 1, 2, 3}) == "");
}

TEST_CASE("A convolution's trial notices a wrong result", "[convolution]") {
  const ConvolutionCase convolution{SHEAF_CONVOLVE_SAME, SHEAF_F32, {.shape = {2, 40}}, {1, 5}};
  ConvolutionCase correlation = convolution;
  correlation.array.flags = SHEAF_CORRELATE;
  CHECK(fault_of_other_plan(convolution, correlation).starts_with("the error of item"));
}

TEST_CASE("Small random convolutions on every implementation", "[convolution]") {
  REQUIRE(Sweep().explore(random_convolution, 1500, 700, 40) == "");
}

TEST_CASE("Random convolutions that are worth threads and tiles", "[convolution]") {
  REQUIRE(Sweep().explore(random_convolution, 120'000, 40) == "");
}

TEST_CASE("Short kernels cut long signals and large images into tiles, in every mode", "[convolution]") {
  Sweep sweep;
  for (int32_t mode = SHEAF_CONVOLVE_FULL; mode <= SHEAF_CONVOLVE_CIRCULAR; ++mode) {
    for (const uint32_t flags : {0U, +SHEAF_CORRELATE + 0U}) {
      const int32_t dtype = sweep.random().pick({SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32});
      const int64_t taps = sweep.random().between(2, 70);
      CHECK(sweep.sample(ConvolutionCase{mode, dtype, {.flags = flags, .shape = {2, 10007}}, {2, taps}}) == "");
      CHECK(sweep.sample(ConvolutionCase{mode, dtype, {.flags = flags, .shape = {263, 269}}, {4, 3}, 2}) == "");
    }
  }
}

TEST_CASE("Convolutions down columns, with one kernel for all or one for each", "[convolution]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (int64_t n = 2; n <= 600; n += 1 + n / 8) {
    const int64_t columns = random.pick({8, 16, 21, 35});
    ConvolutionCase convolution{static_cast<int32_t>(random.between(SHEAF_CONVOLVE_FULL, SHEAF_CONVOLVE_CIRCULAR)),
                                random.pick({SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64}),
                                {.flags = random.pick<uint32_t>({0, SHEAF_CORRELATE}), .shape = {2, n, columns}},
                                {random.between(1, 2), any_size(random, n), random.pick<int64_t>({1, columns})},
                                1,
                                {1}};
    if (convolution.out_shape()[1] == n && random.chance(50)) {
      convolution.array.flags |= SHEAF_IN_PLACE;
      convolution.array.shift = 0;
    }
    REQUIRE(sweep.sample(convolution) == "");
  }
}

TEST_CASE("A prepared kernel serves many calls, in place too", "[convolution]") {
  const HandlePtr handle = open_handle();
  Random random(settings().seed);
  for (int done = 0; done < settings().scaled(150); ++done) {
    const Case test_case = random_convolution(random, 3000);
    INFO(to_text(test_case));
    const PlanPtr plan = plan_of(handle.get(), test_case);
    const DeviceMemory prepared(handle.get(), 16 + prepared_bytes(plan));
    bool is_prepared = false;
    const Trial::Caller caller = [&](Trial::Pointers pointers, const sheaf_launch* launch) {
      if (!std::exchange(is_prepared, true)) {
        must(sheaf_convolution_prepare(plan.get(), pointers[1], prepared.data() + 16, launch));
      }
      return sheaf_convolution_execute_prepared(plan.get(), pointers[0], prepared.data() + 16, pointers[2], launch);
    };
    const auto trial = make_trial(test_case);
    for (int call = 0; call < 2; ++call) {
      const int64_t workspace_bytes = sheaf_plan_workspace_bytes(plan.get());
      REQUIRE(trial->execute(handle.get(), caller, workspace_bytes, random_conditions(random)).complaint() == "");
    }
  }
}

TEST_CASE("A reproducible convolution has the same bits in any batch, layout and threads", "[convolution]") {
  Random random(settings().seed);
  for (int done = 0; done < settings().scaled(60) && settings().on_cpu(); ++done) {
    const int64_t rows = any_size(random, 70), columns = any_size(random, 5000 / rows);
    const ConvolutionCase alone{static_cast<int32_t>(random.between(SHEAF_CONVOLVE_FULL, SHEAF_CONVOLVE_CIRCULAR)),
                                random.pick({SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32}),
                                {.shape = {1, rows, columns}},
                                {1, any_size(random, rows), any_size(random, columns)},
                                2};
    ConvolutionCase batch = alone;
    batch.array.shape[0] = 4;
    batch.array.in_strides = random_strides(random, batch.array.shape);
    batch.array.out_strides = random_strides(random, batch.out_shape());
    check_reproducible(alone, batch, rows * columns, product(alone.kernel_shape), random);
  }
}

TEST_CASE("A convolution's workspace grows with neither its batch nor its signal", "[convolution]") {
  check_workspace_is_bounded(huge_convolutions);
  check_out_of_memory(ConvolutionCase{.array = {.shape = {int64_t{1} << 44}}, .kernel_shape = {int64_t{1} << 44}});
  const int64_t huge = int64_t{1} << 60;
  check_out_of_memory(ConvolutionCase{SHEAF_CONVOLVE_VALID,
                                      SHEAF_F32,
                                      {.flags = SHEAF_BROADCAST, .shape = {huge}, .in_strides = {0}},
                                      {huge},
                                      1,
                                      {},
                                      {0}});
}

TEST_CASE("A bad convolution is refused by the name of its fault", "[convolution]") {
  using Desc = sheaf_convolution_desc;
  const ConvolutionCase convolution{SHEAF_CONVOLVE_CIRCULAR, SHEAF_F32, {.shape = {3, 8}}, {1, 4}};
  const Planning<Desc> planning(sheaf_convolution_plan_create, convolution.descriptor());
  planning.check_common_rules(SHEAF_IN_PLACE | SHEAF_BROADCAST | SHEAF_CORRELATE | SHEAF_KERNEL_SPECTRUM);
  const int64_t unequal[] = {2, 4}, longer[] = {1, 9}, empty[] = {1, 0}, negative[] = {-1, 4}, zeros[] = {0, 0};
  const int64_t endless[] = {1, INT64_MAX};
  planning.refuses("desc.mode", [](Desc& desc) { desc.mode = 0; });
  planning.refuses("desc.dtype", [](Desc& desc) { desc.dtype = SHEAF_F16; });
  planning.refuses("desc.kernel_shape is null", [](Desc& desc) { desc.kernel_shape = nullptr; });
  planning.refuses("desc.kernel_shape[0] is 2 and desc.shape[0] is 3",
                   [&](Desc& desc) { desc.kernel_shape = unequal; });
  planning.refuses("desc.kernel_shape[1] is 9", [&](Desc& desc) { desc.kernel_shape = longer; });
  planning.refuses("desc.kernel_shape[1] is 0", [&](Desc& desc) { desc.kernel_shape = empty; });
  planning.refuses("desc.kernel_shape[0] is -1", [&](Desc& desc) { desc.kernel_shape = negative; });
  planning.refuses("desc.shape[1] is 0", [&](Desc& desc) { desc.shape = empty; });
  planning.refuses("overflows", [&](Desc& desc) { desc.shape = endless; });
  planning.refuses("desc.kernel_strides[1]", [&](Desc& desc) { desc.kernel_strides = zeros; });
  planning.refuses("desc.out_strides", [&](Desc& desc) { desc.out_strides = zeros; });

  const HandlePtr handle = open_handle();
  const PlanPtr plan = plan_of(handle.get(), convolution);
  const DeviceMemory data(handle.get(), 96), other(handle.get(), 16 + prepared_bytes(plan));
  check_refused(sheaf_convolution_execute(plan.get(), data.data(), nullptr, data.data(), nullptr), "kernel is null");
  check_refused(sheaf_convolution_prepare(plan.get(), data.data(), other.data() + 8, nullptr), "prepared is");
  check_refused(sheaf_convolution_prepare(plan.get(), other.data(), other.data(), nullptr), "no memory with kernel");
  check_refused(sheaf_convolution_execute_prepared(plan.get(), data.data(), data.data(), data.data(), nullptr),
                "no memory with out");

  const PlanPtr no_work = plan_of(handle.get(), ConvolutionCase{.array = {.shape = {1, 8}}, .kernel_shape = {0, 4}});
  CHECK(prepared_bytes(no_work) == 0);
  CHECK(sheaf_convolution_prepare(no_work.get(), nullptr, nullptr, nullptr) == SHEAF_OK);
  CHECK(sheaf_convolution_execute_prepared(no_work.get(), nullptr, nullptr, nullptr, nullptr) == SHEAF_OK);
}

}  // namespace
}  // namespace sheaf::test
