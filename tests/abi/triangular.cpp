#include "tests/abi/linear_algebra.hpp"
#include "tests/abi/planning.hpp"

namespace sheaf::test {
namespace {

TEST_CASE("Small random triangular solves on every implementation", "[triangular]") {
  REQUIRE(Sweep().explore(random_triangular, 2000, 800) == "");
}

TEST_CASE("Random triangular solves that are worth threads and chunks", "[triangular]") {
  REQUIRE(Sweep().explore(random_triangular, 50'000, 20) == "");
}

TEST_CASE("Every side, triangle, op and diagonal, at small and large orders", "[triangular]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (int form = 0; form < 128; ++form) {
    const int64_t n = form < 96 ? 1 + form * 7 % 37 : random.between(40, 140);
    const int64_t count = n < 40 ? random.pick({1, 9, 17, 35}) : random.pick({1, 2});
    TriangularCase solve = triangular_systems(kArithmeticTypes[3 - form / 32 % 2 - 2 * random.chance(30)], count, n,
                                              random.pick({1, 2, 5, 19}));
    solve.side = form % 2 == 0 ? SHEAF_LEFT : SHEAF_RIGHT;
    solve.triangle = form / 2 % 2 == 0 ? SHEAF_LOWER : SHEAF_UPPER;
    solve.op = kAllOps[form / 4 % 4];
    solve.diagonal = form / 16 % 2 == 0 ? SHEAF_NON_UNIT_DIAGONAL : SHEAF_UNIT_DIAGONAL;
    if (solve.side == SHEAF_RIGHT) std::swap(solve.b.rows, solve.b.cols);
    lay_out(any_usual_layout(random), {&solve.a, &solve.b});
    REQUIRE(sweep.sample(solve) == "");
  }
}

TEST_CASE("One triangle with very many right-hand sides", "[triangular]") {
  Sweep sweep;
  CHECK(sweep.sample(triangular_systems(SHEAF_F64, 1, 9, 4001)) == "");
  // More than cuBLAS 12.0 takes in one call.
  CHECK(sweep.sample(triangular_systems(SHEAF_F32, 1, 1, 524'283)) == "");
}

TEST_CASE("Triangular descriptors that are refused", "[triangular][refusals]") {
  using Desc = sheaf_triangular_desc;
  const Planning planning(sheaf_triangular_plan_create, triangular_systems(SHEAF_F32, 2, 3, 4).descriptor());
  planning.check_common_rules(SHEAF_BROADCAST);
  planning.check_batch("a", &Desc::a, false);
  planning.check_batch("b", &Desc::b, true);
  planning.refuses("desc.side", [](Desc& desc) { desc.side = SHEAF_LOWER; });
  planning.refuses("desc.triangle", [](Desc& desc) { desc.triangle = 0; });
  planning.refuses("desc.op", [](Desc& desc) { desc.op = SHEAF_RIGHT; });
  planning.refuses("desc.diagonal", [](Desc& desc) { desc.diagonal = 1; });
  planning.refuses("b.cols", [](Desc& desc) { desc.side = SHEAF_RIGHT; });
  planning.refuses("a.dtype", [](Desc& desc) { desc.a.dtype = desc.b.dtype = SHEAF_BF16; });
}

TEST_CASE("Triangular solves that are refused change nothing", "[triangular][refusals]") {
  const HandlePtr handle = open_handle();
  const std::vector<float> contents(200, 7);
  const DeviceMemory memory(handle.get(), contents);
  float *a = memory.data<float>(), *b = a + 100;
  const PlanPtr plan = plan_of(handle.get(), triangular_systems(SHEAF_F32, 2, 3, 4));
  check_refused(sheaf_triangular_solve(plan.get(), nullptr, b, nullptr, nullptr), "a is null");
  check_refused(sheaf_triangular_solve(plan.get(), a, a + 17, nullptr, nullptr), "a and b");
  check_refused(sheaf_triangular_solve(plan.get(), a, b, reinterpret_cast<int32_t*>(b), nullptr), "b and info");
  check_refused(sheaf_cholesky_solve(plan.get(), a, b, nullptr, nullptr), "a triangular plan");
  const auto trsm = [&](int32_t side, sheaf_scalar alpha, const float* matrix, int64_t ldb) {
    return sheaf_trsm_batch(handle.get(), SHEAF_F32, SHEAF_LAYOUT_ROW_MAJOR, side, SHEAF_LOWER, SHEAF_OP_NONE,
                            SHEAF_NON_UNIT_DIAGONAL, 3, 4, &alpha, matrix, 3, 9, b, ldb, 12, 2, nullptr);
  };
  check_refused(trsm(SHEAF_UPPER, {2, 0}, a, 4), "side");
  check_refused(trsm(SHEAF_RIGHT, {2, 0}, a, 4), "lda");
  check_refused(trsm(SHEAF_LEFT, {2, 0}, a, 3), "ldb");
  check_refused(trsm(SHEAF_LEFT, {2, 1}, a, 4), "alpha.im");
  check_refused(trsm(SHEAF_LEFT, {2, 0}, nullptr, 4), "a is null");
  CHECK(memory.download<float>() == contents);
}

}  // namespace
}  // namespace sheaf::test
