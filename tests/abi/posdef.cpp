#include <cmath>

#include "tests/abi/linear_algebra.hpp"
#include "tests/abi/planning.hpp"

namespace sheaf::test {
namespace {

CholeskyCase laid_out(CholeskyCase posdef, Random& random) {
  lay_out(any_usual_layout(random), {&posdef.a, &posdef.b, &posdef.mean, &posdef.quadratic_form, &posdef.inverse});
  posdef.triangle = random.pick({SHEAF_LOWER, SHEAF_UPPER});
  posdef.flags = (posdef.flags & ~SHEAF_KEEP_MATRIX) | random.pick<uint32_t>({0, SHEAF_KEEP_MATRIX, SHEAF_FACTORED});
  if ((posdef.flags & SHEAF_FACTORED) == 0 && random.chance(40)) {
    posdef.shift = sheaf_row_major(Format::of(posdef.a.dtype).precision, posdef.a.count, 1, 1);
  }
  posdef.failing_percent = posdef.a.count > 2 ? random.pick({0, 20}) : 0;
  posdef.seed = posdef.a.rows;
  return posdef;
}

TEST_CASE("Small random posdef problems on every implementation", "[posdef]") {
  REQUIRE(Sweep().explore(random_posdef, 2000, 900) == "");
}

TEST_CASE("Random posdef problems that are worth threads and chunks", "[posdef]") {
  REQUIRE(Sweep().explore(random_posdef, 50'000, 16) == "");
}

TEST_CASE("Densities and inverses of every order up to 34, and of some larger ones", "[posdef]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (int64_t n = 1; n <= 140; n += n < 34 ? 1 : 31) {
    const int64_t count = n > 34 ? 2 : random.pick({3, 9, 17, n < 14 ? 67 : 5});
    const auto dtype = [&] { return kArithmeticTypes[random.index(4)]; };
    const CholeskyCase densities = gaussian_densities(dtype(), count, n, random.pick({1, 1, 3, 19}));
    REQUIRE(sweep.sample(laid_out(densities, random)) == "");
    REQUIRE(sweep.sample(laid_out(inverses(dtype(), count, n), random)) == "");
  }
}

TEST_CASE("The components of a mixture share their points", "[posdef]") {
  Sweep sweep;
  for (const int32_t dtype : kArithmeticTypes) {
    CholeskyCase mixture = gaussian_densities(dtype, 3, 6, 5003);
    mixture.flags = SHEAF_BROADCAST | (Format::of(dtype).complex ? SHEAF_FACTORED : SHEAF_KEEP_MATRIX);
    mixture.b.batch_stride = 0;
    set_strides(mixture.quadratic_form, {1, 0, 3});
    REQUIRE(sweep.sample(mixture) == "");
  }
}

TEST_CASE("One matrix takes a shift of its own for each item", "[posdef]") {
  CholeskyCase ridge = systems(SHEAF_F64, 21, 7, 2);
  ridge.call = CholeskyCall::posdef;
  ridge.flags = SHEAF_KEEP_MATRIX | SHEAF_BROADCAST;
  ridge.a.batch_stride = 0;
  ridge.shift = ridge.log_determinant = sheaf_row_major(SHEAF_F64, 21, 1, 1);
  CHECK(Sweep().check(ridge) == "");
}

TEST_CASE("A density and an inverse that are known in closed form", "[posdef]") {
  CholeskyCase known = inverses(SHEAF_COMPLEX_F64, 1, 2);
  known.log_determinant = sheaf_row_major(SHEAF_F64, 1, 1, 1);
  known.values = {2, kI, -kI, 2};
  const Values expected{std::log(3.0L), 2 / 3.0L, -kI / 3.0L, kI / 3.0L, 2 / 3.0L};
  CHECK(Sweep().check(known, near(expected, 1e-15)) == "");
}

TEST_CASE("A log-determinant stays finite where the determinant is far out of range", "[posdef]") {
  Sweep sweep;
  for (const int32_t dtype : kArithmeticTypes) {
    for (const int sign : {-1, 1}) {
      CholeskyCase extreme = gaussian_densities(dtype, 17, 24, 1);
      extreme.exponent = sign * (Format::of(dtype).precision == SHEAF_F32 ? 102 : 970);
      REQUIRE(sweep.sample(extreme) == "");
    }
  }
}

// Solving A·X = I and keeping one triangle of X fails LAPACK's test on these.
TEST_CASE("The inverse of a kernel matrix that is almost singular", "[posdef]") {
  Sweep sweep;
  for (const int64_t n : {24, 40, 60}) {
    for (const int64_t count : {1, 9}) {
      CholeskyCase kernel = inverses(SHEAF_F64, count, n);
      for (int64_t index = 0; index < count * n * n; ++index) {
        const Exact distance = static_cast<Exact>(index / n % n - index % n) / n;
        kernel.values.emplace_back(std::exp(-8 * distance * distance) + (distance == 0 ? 1e-12 : 0));
      }
      REQUIRE(sweep.sample(kernel) == "");
    }
  }
}

TEST_CASE("Empty posdef work", "[posdef]") {
  Sweep sweep;
  CHECK(sweep.check(gaussian_densities(SHEAF_F32, 2, 0, 1), near(Values(4), 0)) == "");
  CHECK(sweep.check(gaussian_densities(SHEAF_F32, 2, 3, 0)) == "");
  CHECK(sweep.check(gaussian_densities(SHEAF_F32, 0, 3, 2)) == "");
  CHECK(sweep.check(inverses(SHEAF_F32, 2, 0)) == "");
}

TEST_CASE("Posdef descriptors that are refused", "[posdef][refusals]") {
  using Desc = sheaf_posdef_desc;
  CholeskyCase density = gaussian_densities(SHEAF_COMPLEX_F32, 2, 3, 4);
  density.flags = 0;
  density.shift = density.log_determinant;
  const Planning densities(sheaf_posdef_plan_create, density.posdef_descriptor());
  densities.check_common_rules(SHEAF_KEEP_MATRIX | SHEAF_BROADCAST | SHEAF_FACTORED);
  densities.check_batch("a", &Desc::a, true);
  densities.check_batch("b", &Desc::b, false);
  densities.refuses("reserved", [](Desc& desc) { desc.reserved = 1; });
  densities.refuses("triangle", [](Desc& desc) { desc.triangle = 0; });
  densities.refuses("a.dtype", [](Desc& desc) { desc.a.dtype = SHEAF_F16; });
  densities.refuses("shift.dtype", [](Desc& desc) { desc.shift.dtype = SHEAF_COMPLEX_F32; });
  densities.refuses("shift.count", [](Desc& desc) { desc.shift.count = 1; });
  densities.refuses("shift.batch_stride", [](Desc& desc) { desc.shift.batch_stride = 0; });
  densities.refuses("SHEAF_FACTORED", [](Desc& desc) { desc.flags = SHEAF_FACTORED; });
  densities.refuses("mean.rows", [](Desc& desc) { desc.mean.rows = 2; });
  densities.refuses("mean", [](Desc& desc) { desc.quadratic_form = {}; });
  densities.refuses("log_determinant.dtype", [](Desc& desc) { desc.log_determinant.dtype = SHEAF_F64; });
  densities.refuses("log_determinant.batch_stride", [](Desc& desc) { desc.log_determinant.batch_stride = 0; });
  densities.refuses("quadratic_form.rows and cols", [](Desc& desc) { desc.quadratic_form.cols = 3; });
  densities.refuses("quadratic_form", [](Desc& desc) { desc.b = {}; });
  densities.refuses("inverse", [](Desc& desc) { desc.inverse = desc.a; });
  densities.refuses("SHEAF_KEEP_MATRIX", [](Desc& desc) {
    desc.flags = SHEAF_BROADCAST;
    desc.a.batch_stride = 0;
  });

  const Planning inverting(sheaf_posdef_plan_create, inverses(SHEAF_F64, 2, 3).posdef_descriptor());
  inverting.check_batch("inverse", &Desc::inverse, true);
  inverting.refuses("SHEAF_KEEP_MATRIX", [](Desc& desc) { desc.flags |= SHEAF_IN_PLACE; });
  inverting.refuses("strides of a", [](Desc& desc) {
    desc.flags = SHEAF_IN_PLACE;
    desc.inverse = sheaf_col_major(SHEAF_F64, 2, 3, 3);
  });
  inverting.refuses("SHEAF_FACTORED", [](Desc& desc) {
    desc.flags = SHEAF_FACTORED;
    desc.inverse = {};
  });
}

TEST_CASE("Posdef executions that are refused change nothing", "[posdef][refusals]") {
  const HandlePtr handle = open_handle();
  const std::vector<float> contents(600, 7);
  const DeviceMemory memory(handle.get(), contents);
  float* x = memory.data<float>();
  const PlanPtr density = plan_of(handle.get(), gaussian_densities(SHEAF_F32, 2, 3, 4));
  const PlanPtr inverse = plan_of(handle.get(), inverses(SHEAF_F32, 2, 3));
  const auto refuses = [&](const PlanPtr& plan, const char* words, const auto& spoil) {
    sheaf_posdef_data data{sizeof data, 0, x, x + 100, nullptr, x + 200, x + 300, x + 400, x + 500, nullptr};
    spoil(data);
    check_refused(sheaf_posdef_execute(plan.get(), &data, nullptr), words);
  };
  refuses(density, "data.struct_size", [](auto& data) { data.struct_size = 8; });
  refuses(density, "data.flags", [](auto& data) { data.flags = 1; });
  refuses(density, "mean is null", [](auto& data) { data.mean = nullptr; });
  refuses(density, "log_determinant is null", [](auto& data) { data.log_determinant = nullptr; });
  refuses(density, "b and quadratic_form", [&](auto& data) { data.quadratic_form = x + 110; });
  refuses(density, "a and info", [&](auto& data) { data.info = reinterpret_cast<int32_t*>(x + 1); });
  refuses(inverse, "a and inverse", [&](auto& data) { data.inverse = x; });
  refuses(plan_of(handle.get(), systems(SHEAF_F32, 2, 3, 4)), "a posdef plan", [](auto&) {});
  check_refused(sheaf_posdef_execute(density.get(), nullptr, nullptr), "data");
  check_refused(
      sheaf_potri_batch(handle.get(), SHEAF_F32, SHEAF_LAYOUT_COL_MAJOR, SHEAF_LOWER, 3, x, 2, 9, 2, nullptr, nullptr),
      "lda");
  CHECK(memory.download<float>() == contents);
}

TEST_CASE("A posdef plan tells which bytes it touches", "[posdef]") {
  const HandlePtr handle = open_handle();
  const auto end = [&](const Case& test_case, int32_t operand) {
    int64_t first = -1, last = -1;
    must(sheaf_plan_operand_bytes(plan_of(handle.get(), test_case).get(), operand, &first, &last));
    return last - first;
  };
  const CholeskyCase density = gaussian_densities(SHEAF_COMPLEX_F32, 5, 3, 2);
  CHECK(end(density, SHEAF_OPERAND_MEAN) == 5 * 3 * 8);
  CHECK(end(density, SHEAF_OPERAND_LOG_DETERMINANT) == 5 * 4);
  CHECK(end(density, SHEAF_OPERAND_QUADRATIC_FORM) == 5 * 2 * 4);
  CHECK(end(density, SHEAF_OPERAND_SHIFT) == 0);
  CHECK(end(density, SHEAF_OPERAND_INVERSE) == 0);
  CHECK(end(inverses(SHEAF_F64, 2, 3), SHEAF_OPERAND_INVERSE) == 2 * 9 * 8);
  CHECK(end(inverses(SHEAF_F64, 2, 3), SHEAF_OPERAND_B) == 0);
}

}  // namespace
}  // namespace sheaf::test
