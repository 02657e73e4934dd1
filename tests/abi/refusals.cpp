#include <array>
#include <cstring>

#include "tests/abi/planning.hpp"
#include "tests/abi/refused.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/catch.hpp"

namespace sheaf::test {
namespace {

MatrixCase small_sum() {
  MatrixCase sum = transposition(SHEAF_F32, 2, 3, 4);
  sum.sources.push_back({sum.out});
  return sum;
}

TEST_CASE("FFT descriptors that are refused", "[refusals]") {
  using Desc = sheaf_fft_desc;
  const FftCase valid = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {3, 4, 6}, 2);
  const Planning planning(sheaf_fft_plan_create, valid.descriptor());
  const auto refuses = [&](const char* argument, auto field, auto value) {
    planning.refuses(argument, [&](Desc& desc) { desc.*field = value; });
  };
  const auto refuses_arrays = [&](const char* argument, const int64_t* Desc::*field, const std::vector<Extents>& bad) {
    for (const Extents& array : bad) refuses(argument, field, array.data());
  };
  planning.check_common_rules(SHEAF_IN_PLACE | SHEAF_SPLIT_COMPLEX | SHEAF_CROP_OR_PAD | SHEAF_BROADCAST |
                              SHEAF_DESTROY_INPUT | SHEAF_HALF_ARITHMETIC);
  refuses("reserved", &Desc::reserved, 1);
  for (const int32_t kind : {0, 50, 55, +SHEAF_F32}) refuses("kind", &Desc::kind, kind);
  for (const int32_t precision : {0, 10, +SHEAF_COMPLEX_F32}) refuses("precision", &Desc::precision, precision);
  for (const int32_t rank : {-1, 0, SHEAF_MAX_RANK + 1}) refuses("rank", &Desc::rank, rank);
  for (const int32_t count : {-1, 0, 4}) refuses("axis_count", &Desc::axis_count, count);
  for (const int32_t scaling : {1, 60, 64}) refuses("scaling", &Desc::scaling, scaling);
  refuses("scale", &Desc::scale, 0.5);
  refuses("shape", &Desc::shape, nullptr);
  refuses("lengths", &Desc::kind, SHEAF_FFT_REAL_INVERSE);
  refuses_arrays("shape", &Desc::shape, {{-1, 4, 6}, {3, 0, 6}, {kHuge, 4, 6}, {3, 4, INT64_MAX}});
  refuses_arrays("axes", &Desc::axes, {{1, 3}, {-4, 1}, {1, 1}, {2, -1}, {INT64_MIN, 0}, {(int64_t{1} << 32) + 1, 2}});
  refuses_arrays("lengths", &Desc::lengths, {{4, 0}, {-4, 6}, {4, 5}, {5, 6}});
  refuses_arrays("in_strides", &Desc::in_strides, {{0, 6, 1}, {24, 6, 0}, {kHuge, 6, 1}, {24, INT64_MIN, 1}});
  // The last would give every element its own place, but is not nested.
  refuses_arrays("out_strides", &Desc::out_strides, {{0, 4, 1}, {15, 4, 1}, {16, -3, 1}, {-kHuge, 4, 1}, {99, 5, 4}});

  const int64_t real_lengths[] = {4, 6}, halved_first[] = {2, 1}, padded[] = {4, 8}, repeating[] = {0, 4, 1};
  planning.refuses("lengths", [&](Desc& desc) {
    desc.kind = SHEAF_FFT_REAL_INVERSE;
    desc.lengths = real_lengths;
  });
  planning.refuses("out_strides", [&](Desc& desc) {
    desc.flags = SHEAF_BROADCAST;
    desc.out_strides = repeating;
  });
  planning.refuses("in_strides", [&](Desc& desc) {
    desc.flags = SHEAF_IN_PLACE;
    desc.axes = halved_first;
  });
  planning.refuses("in_strides", [&](Desc& desc) {
    desc.flags = SHEAF_IN_PLACE | SHEAF_CROP_OR_PAD;
    desc.lengths = padded;
  });
}

TEST_CASE("A custom scale that was left zero is refused", "[refusals]") {
  const FftCase valid = dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {8});
  const Planning planning(sheaf_fft_plan_create, valid.descriptor());
  planning.refuses("desc.scale is 0", [](sheaf_fft_desc& desc) { desc.scaling = SHEAF_SCALE_CUSTOM; });
}

TEST_CASE("No message advises a real inverse to read past its half spectrum", "[refusals]") {
  const FftCase valid = dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {3, 8});
  const Planning planning(sheaf_fft_plan_create, valid.descriptor());
  const auto advises_cropping = [&](int64_t extent) {
    const int64_t shape[] = {3, extent};
    planning.refuses("but must be 5", [&](sheaf_fft_desc& desc) { desc.shape = shape; });
    const std::string message = sheaf_last_error();
    CHECK(message.find("half spectrum") != std::string::npos);
    return message.find("SHEAF_CROP_OR_PAD") != std::string::npos;
  };
  CHECK_FALSE(advises_cropping(8));   // the real array's extent
  CHECK_FALSE(advises_cropping(10));  // that extent with its padding
  CHECK(advises_cropping(3));
}

TEST_CASE("A real plan with SHEAF_IN_PLACE has padded rows also out of place", "[refusals]") {
  const HandlePtr handle = open_handle();
  FftCase real = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {2, 4});
  real.flags = SHEAF_IN_PLACE;
  const DeviceMemory rows(handle.get(), std::vector<float>{1, 1, 1, 1, 9, 9, 2, 2, 2, 2, 9, 9});
  const DeviceMemory bins(handle.get(), std::vector<float>(12));
  must(sheaf_fft_execute(plan_of(handle.get(), real).get(), rows.data(), bins.data(), nullptr));
  CHECK(bins.download<float>() == std::vector<float>{4, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0});
}

TEST_CASE("Messages name constants, and say how to broadcast", "[refusals]") {
  const Planning add(sheaf_add_plan_create, small_sum().add_descriptor());
  add.refuses("b.dtype is SHEAF_COMPLEX_F64 and c.dtype is SHEAF_F32",
              [](sheaf_add_desc& desc) { desc.b.dtype = SHEAF_COMPLEX_F64; });
  add.refuses("op_a is SHEAF_UPPER", [](sheaf_add_desc& desc) { desc.op_a = SHEAF_UPPER; });
  add.refuses("op_a is 1,", [](sheaf_add_desc& desc) { desc.op_a = 1; });
  add.refuses("flags has SHEAF_KEEP_MATRIX | 1073741824,",
              [](sheaf_add_desc& desc) { desc.flags = SHEAF_IN_PLACE | SHEAF_KEEP_MATRIX | 1U << 30; });
  const std::string broadcasting = "batch_stride of 0, and set the flag SHEAF_BROADCAST";
  add.refuses(broadcasting, [](sheaf_add_desc& desc) { desc.b.count = 1; });

  const Planning cholesky(sheaf_cholesky_plan_create, systems(SHEAF_F32, 2, 3, 4).descriptor());
  cholesky.refuses("b.dtype is SHEAF_F64, but must be SHEAF_F32",
                   [](sheaf_cholesky_desc& desc) { desc.b.dtype = SHEAF_F64; });
  cholesky.refuses(broadcasting, [](sheaf_cholesky_desc& desc) { desc.a.count = 1; });
}

TEST_CASE("A BLAS-style operand that is scaled by zero needs no pointer or leading dimension", "[refusals]") {
  const HandlePtr handle = open_handle();
  const sheaf_scalar zero{};
  const std::vector<float> transposed{1, 4, 2, 5, 3, 6};
  const DeviceMemory a(handle.get(), std::vector<float>{1, 2, 3, 4, 5, 6}), c(handle.get(), std::vector<float>(6, 7));
  constexpr int32_t kRows = SHEAF_LAYOUT_ROW_MAJOR, kTurn = SHEAF_OP_TRANSPOSE;
  SECTION("B of an add") {
    must(sheaf_omatadd(handle.get(), SHEAF_F32, kRows, kTurn, SHEAF_OP_NONE, 3, 2, nullptr, a.data(), 3, &zero, nullptr,
                       0, c.data(), 2, nullptr));
    CHECK(c.download<float>() == transposed);
  }
  SECTION("A of a strided batch of adds") {
    must(sheaf_omatadd_batch(handle.get(), SHEAF_F32, kRows, kTurn, kTurn, 3, 2, &zero, nullptr, 0, 0, nullptr,
                             a.data(), 3, 0, c.data(), 2, 0, 1, nullptr));
    CHECK(c.download<float>() == transposed);
  }
  SECTION("A of one group of copies") {
    const DeviceMemory other(handle.get(), std::vector<float>(6, 7));
    const DeviceMemory from(handle.get(), std::vector<void*>{a.data(), nullptr});
    const DeviceMemory to(handle.get(), std::vector<void*>{c.data(), other.data()});
    const int32_t trans[] = {kTurn, kTurn};
    const int64_t m[] = {2, 2}, n[] = {3, 3}, lda[] = {3, 0}, ldb[] = {2, 2}, sizes[] = {1, 1};
    const sheaf_scalar alpha[] = {{1, 0}, zero};
    must(sheaf_omatcopy_grouped(handle.get(), SHEAF_F32, kRows, trans, m, n, alpha, from.data(), lda, to.data(), ldb, 2,
                                sizes, nullptr));
    CHECK(c.download<float>() == transposed);
    CHECK(other.download<float>() == std::vector<float>(6));
  }
}

TEST_CASE("Copy descriptors that are refused", "[refusals]") {
  using Desc = sheaf_copy_desc;
  const Planning planning(sheaf_copy_plan_create, transposition(SHEAF_F32, 2, 3, 4).copy_descriptor());
  planning.check_common_rules(SHEAF_IN_PLACE | SHEAF_BROADCAST);
  planning.check_batch("a", &Desc::a, false);
  planning.check_batch("b", &Desc::b, true);
  planning.refuses("reserved", [](Desc& desc) { desc.reserved = -1; });
  for (const int32_t op : {0, 1, 20, 24}) planning.refuses("op", [&](Desc& desc) { desc.op = op; });
  planning.refuses("a.dtype", [](Desc& desc) { desc.a.dtype = SHEAF_COMPLEX_F32; });
  planning.refuses("b.dtype", [](Desc& desc) { desc.b.dtype = SHEAF_COMPLEX_F64; });
}

TEST_CASE("Add descriptors that are refused", "[refusals]") {
  using Desc = sheaf_add_desc;
  const Planning planning(sheaf_add_plan_create, small_sum().add_descriptor());
  planning.check_common_rules(SHEAF_IN_PLACE | SHEAF_BROADCAST);
  planning.check_batch("a", &Desc::a, false);
  planning.check_batch("b", &Desc::b, false);
  planning.check_batch("c", &Desc::c, true);
  planning.refuses("op_a", [](Desc& desc) { desc.op_a = SHEAF_UPPER; });
  planning.refuses("op_b", [](Desc& desc) { desc.op_b = SHEAF_OP_TRANSPOSE; });
  planning.refuses("b.dtype", [](Desc& desc) { desc.b.dtype = SHEAF_F64; });
}

TEST_CASE("Cholesky descriptors that are refused", "[refusals]") {
  using Desc = sheaf_cholesky_desc;
  const Planning planning(sheaf_cholesky_plan_create, systems(SHEAF_F32, 2, 3, 4).descriptor());
  planning.check_common_rules(SHEAF_KEEP_MATRIX | SHEAF_BROADCAST);
  planning.check_batch("a", &Desc::a, true);
  planning.check_batch("b", &Desc::b, true);
  planning.refuses("reserved", [](Desc& desc) { desc.reserved = 1; });
  for (const int32_t triangle : {0, 30, 33})
    planning.refuses("triangle", [&](Desc& desc) { desc.triangle = triangle; });
  planning.refuses("a.dtype", [](Desc& desc) { desc.a.dtype = desc.b.dtype = SHEAF_F16; });
  planning.refuses("b.dtype", [](Desc& desc) { desc.b.dtype = SHEAF_F64; });
  planning.refuses("a.cols", [](Desc& desc) { desc.a.cols = 2; });
}

TEST_CASE("Executions that are refused change nothing", "[refusals]") {
  const HandlePtr handle = open_handle();
  const auto plan = [&](const Case& test_case) { return plan_of(handle.get(), test_case); };
  std::vector<float> contents(1024);
  for (size_t index = 0; index < contents.size(); ++index) contents[index] = static_cast<float>(index + 1);
  const DeviceMemory memory(handle.get(), contents);
  float *x = memory.data<float>(), *y = x + 256, *z = x + 512, *w = x + 768;
  void* odd = memory.data() + 2;
  auto* info = reinterpret_cast<int32_t*>(w);
  const sheaf_scalar imaginary{1, 1};

  FftCase real = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {3, 8});
  const PlanPtr fft = plan(real), copy = plan(transposition(SHEAF_F32, 2, 3, 4)), add = plan(small_sum());
  real.flags = SHEAF_SPLIT_COMPLEX;
  const PlanPtr split = plan(real);
  CholeskyCase system = systems(SHEAF_F32, 2, 3, 4);
  const PlanPtr cholesky = plan(system);

  SECTION("a plan of another operation") {
    using Execute = std::function<sheaf_status(const sheaf_plan*)>;
    const std::pair<const sheaf_plan*, Execute> calls[] = {
        {fft.get(), [&](const sheaf_plan* p) { return sheaf_fft_execute(p, x, y, nullptr); }},
        {split.get(), [&](const sheaf_plan* p) { return sheaf_fft_execute_split(p, x, nullptr, y, z, nullptr); }},
        {copy.get(), [&](const sheaf_plan* p) { return sheaf_copy_execute(p, nullptr, x, y, nullptr); }},
        {add.get(), [&](const sheaf_plan* p) { return sheaf_add_execute(p, nullptr, x, nullptr, y, z, nullptr); }},
        {cholesky.get(), [&](const sheaf_plan* p) { return sheaf_cholesky_factor(p, x, info, nullptr); }},
        {cholesky.get(), [&](const sheaf_plan* p) { return sheaf_cholesky_solve(p, x, y, info, nullptr); }},
        {cholesky.get(), [&](const sheaf_plan* p) { return sheaf_cholesky_factor_solve(p, x, y, info, nullptr); }}};
    for (const auto& [own, execute] : calls) {
      check_refused(execute(nullptr), "plan");
      for (const auto& other : calls) {
        if (other.first != own) check_refused(execute(other.first), "plan");
      }
    }
  }
  SECTION("null and misaligned pointers") {
    for (void* bad : {static_cast<void*>(nullptr), odd}) {
      check_refused(sheaf_fft_execute(fft.get(), bad, y, nullptr), "in is");
      check_refused(sheaf_fft_execute(fft.get(), y, bad, nullptr), "out is");
      check_refused(sheaf_fft_execute_split(split.get(), bad, nullptr, y, z, nullptr), "in_re is");
      check_refused(sheaf_fft_execute_split(split.get(), w, nullptr, bad, z, nullptr), "out_re is");
      check_refused(sheaf_fft_execute_split(split.get(), w, nullptr, y, bad, nullptr), "out_im is");
      check_refused(sheaf_copy_execute(copy.get(), nullptr, bad, y, nullptr), "a is");
      check_refused(sheaf_copy_execute(copy.get(), nullptr, y, bad, nullptr), "b is");
      check_refused(sheaf_add_execute(add.get(), nullptr, y, nullptr, bad, z, nullptr), "b is");
      check_refused(sheaf_add_execute(add.get(), nullptr, y, nullptr, z, bad, nullptr), "c is");
      check_refused(sheaf_cholesky_factor(cholesky.get(), bad, info, nullptr), "a is");
      check_refused(sheaf_cholesky_solve(cholesky.get(), bad, y, nullptr, nullptr), "factor is");
      check_refused(sheaf_cholesky_factor_solve(cholesky.get(), y, bad, info, nullptr), "b is");
    }
    check_refused(sheaf_cholesky_factor(cholesky.get(), y, static_cast<int32_t*>(odd), nullptr), "info is");
  }
  SECTION("arguments that contradict the plan") {
    check_refused(sheaf_fft_execute(fft.get(), x, x, nullptr), "SHEAF_IN_PLACE");
    check_refused(sheaf_fft_execute_split(split.get(), x, w, y, z, nullptr), "in_im");
    check_refused(sheaf_fft_execute_split(split.get(), x, nullptr, y, y + 1, nullptr), "out_im");
    check_refused(sheaf_copy_execute(copy.get(), &imaginary, x, y, nullptr), "alpha");
    check_refused(sheaf_add_execute(add.get(), nullptr, x, &imaginary, y, z, nullptr), "beta");
    check_refused(sheaf_cholesky_factor_solve(cholesky.get(), x, x + 17, info, nullptr), "a and b");
    check_refused(sheaf_cholesky_factor(cholesky.get(), w - 4, info, nullptr), "info");
    check_refused(sheaf_cholesky_factor_solve(cholesky.get(), x, w - 23, info, nullptr), "info");
  }
  SECTION("Cholesky calls that the descriptor rules out") {
    const PlanPtr factoring = plan(CholeskyCase{.a = system.a});
    check_refused(sheaf_cholesky_solve(factoring.get(), x, y, nullptr, nullptr), "all-zero b");
    check_refused(sheaf_cholesky_factor_solve(factoring.get(), x, y, info, nullptr), "all-zero b");
    system.flags = SHEAF_KEEP_MATRIX;
    const PlanPtr keeping = plan(system);
    check_refused(sheaf_cholesky_factor(keeping.get(), x, info, nullptr), "SHEAF_KEEP_MATRIX");
    check_refused(sheaf_cholesky_solve(keeping.get(), x, y, nullptr, nullptr), "SHEAF_KEEP_MATRIX");
    system.flags = SHEAF_BROADCAST;
    system.a.batch_stride = 0;
    const PlanPtr broadcast = plan(system);
    check_refused(sheaf_cholesky_factor(broadcast.get(), x, info, nullptr), "broadcast");
    check_refused(sheaf_cholesky_factor_solve(broadcast.get(), x, y, info, nullptr), "broadcast");
  }
  SECTION("a bad launch") {
    must(sheaf_handle_set_implementations(handle.get(), "matrix.staged"));
    const PlanPtr staged = plan(in_place(transposition(SHEAF_F32, 1, 3, 4)));
    const int64_t needed = sheaf_plan_workspace_bytes(staged.get());
    REQUIRE(needed > 0);
    const DeviceMemory workspace(handle.get(), needed + SHEAF_WORKSPACE_ALIGNMENT);
    const auto execute = [&](const sheaf_launch& launch) {
      return sheaf_copy_execute(staged.get(), nullptr, x, x, &launch);
    };
    constexpr uint32_t kSize = sizeof(sheaf_launch);
    check_refused(execute({0}), "launch.struct_size");
    check_refused(execute({kSize - 8}), "launch.struct_size");
    check_refused(execute({kSize, 1}), "launch.flags");
    check_refused(execute({kSize, 0, nullptr, workspace.data(), needed - 1}), "launch.workspace_bytes");
    check_refused(execute({kSize, 0, nullptr, workspace.data() + 128, needed}), "launch.workspace");
    const sheaf_launch grown[] = {{2 * kSize}, {1}};
    check_refused(execute(grown[0]), "launch.struct_size");
  }
  must(sheaf_synchronize(handle.get(), nullptr));
  CHECK(memory.download<float>() == contents);
}

TEST_CASE("Handle and memory calls that are refused", "[refusals]") {
  const HandlePtr handle = open_handle();
  const int32_t backend = settings().backend;
  const auto refuses_to_create = [&](const char* argument, int32_t with_backend, int32_t device) {
    sheaf_handle* created = handle.get();
    check_refused(sheaf_handle_create(with_backend, device, &created), argument);
    CHECK(created == nullptr);
  };
  for (const int32_t bad : {0, 3, +SHEAF_F32}) refuses_to_create("backend", bad, 0);
  for (const int32_t bad : {-1, sheaf_device_count(backend)}) refuses_to_create("device", backend, bad);
  check_refused(sheaf_handle_create(backend, 0, nullptr), "handle");
  check_refused(sheaf_handle_set_threads(nullptr, 1), "handle");
  check_refused(sheaf_handle_set_threads(handle.get(), -1), "threads");
  check_refused(sheaf_handle_set_isa(handle.get(), "mmx"), "mmx");
  check_refused(sheaf_handle_set_implementations(handle.get(), "fft.general,fft.none"), "fft.none");
  check_refused(sheaf_synchronize(nullptr, nullptr), "handle");

  void* memory = handle.get();
  check_refused(sheaf_malloc(handle.get(), -1, &memory), "bytes");
  CHECK(memory == nullptr);
  check_refused(sheaf_malloc(handle.get(), 8, nullptr), "memory");
  check_refused(sheaf_malloc(nullptr, 8, &memory), "handle");
  int64_t word = 0;
  check_refused(sheaf_memcpy(handle.get(), &word, &word, -1), "bytes");
  check_refused(sheaf_memcpy(handle.get(), nullptr, &word, 8), "to is");
  check_refused(sheaf_memcpy(handle.get(), &word, nullptr, 8), "from is");

  const PlanPtr plan = plan_of(handle.get(), transposition(SHEAF_F32, 1, 2, 2));
  check_refused(sheaf_plan_operand_bytes(plan.get(), SHEAF_OPERAND_C, &word, &word), "operand");
  check_refused(sheaf_plan_operand_bytes(plan.get(), SHEAF_OPERAND_A, &word, nullptr), "end");
  check_refused(sheaf_fft_output_shape(nullptr, &word), "desc");
}

TEST_CASE("Corrupted calls are refused or right", "[refusals]") {
  const HandlePtr handle = open_handle();
  Random random(settings().seed);
  for (const auto fuzz : {fuzz_descriptor, fuzz_blas, fuzz_linear_blas}) {
    const int count = settings().scaled(fuzz == fuzz_descriptor ? 9000 : 3000);
    std::array<int, 3> tally{};
    for (int done = 0; done < count; ++done) {
      const Verdict verdict = fuzz(handle.get(), random);
      if (!verdict.fault.empty()) FAIL(verdict.fault);
      ++tally[verdict.kind];
    }
    CHECK(tally[Verdict::refused] > count / 10);
    CHECK(tally[Verdict::executed] > count / 10);
  }
}

}  // namespace
}  // namespace sheaf::test
