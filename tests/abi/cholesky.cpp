#include <algorithm>
#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

constexpr int32_t kTypes[] = {SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64};
constexpr int32_t kTriangles[] = {SHEAF_LOWER, SHEAF_UPPER};

CholeskyCase some_systems(Random& random, int32_t dtype, int64_t count, int64_t n) {
  const auto dense = random.pick({sheaf_row_major, sheaf_col_major});
  return {.triangle = random.pick({SHEAF_LOWER, SHEAF_UPPER}),
          .a = dense(dtype, count, n, n),
          .b = dense(dtype, count, n, random.pick({1, 1, 2, 5, 17})),
          .call = random.pick({CholeskyCall::factor_solve, CholeskyCall::factor_then_solve}),
          .failing_percent = count > 2 ? random.pick({0, 20}) : 0,
          .seed = static_cast<uint64_t>(n)};
}

// The trials expect the oracle's info.
TEST_CASE("The oracle finds the first bad pivot", "[cholesky]") {
  const auto info = [](Values matrix) { return oracle::factor(matrix, 2); };
  CHECK(info({4, 2, 2, 2}) == 0);
  CHECK(info({NAN, NAN, NAN, NAN}) == 1);
  CHECK(info({1, 1, 1, 1}) == 2);
  CHECK(info({1, 0, 0, INFINITY}) == 2);
}

TEST_CASE("Small random Cholesky problems on every implementation", "[cholesky]") {
  REQUIRE(Sweep().explore(random_cholesky, 2500, 1500) == "");
}

TEST_CASE("Each implementation with a factor takes its share of problems", "[cholesky]") {
  REQUIRE(Sweep().explore(random_with_factor, 2500, 0, 60) == "");
}

TEST_CASE("Random Cholesky problems that are worth threads and chunks", "[cholesky]") {
  REQUIRE(Sweep().explore(random_cholesky, 60'000, 50) == "");
}

TEST_CASE("Every order up to 40, at batches that leave vectors partly filled", "[cholesky]") {
  Sweep sweep;
  for (int64_t n = 1; n <= 40; ++n) {
    for (const int32_t dtype : kTypes) {
      const int64_t count = sweep.random().pick({3, 9, 17, n < 20 ? 67 : 5});
      REQUIRE(sweep.sample(some_systems(sweep.random(), dtype, count, n)) == "");
    }
  }
}

TEST_CASE("Orders on both sides of each block size", "[cholesky]") {
  Sweep sweep;
  for (const int64_t n : {48, 63, 64, 65, 96, 127, 128, 129, 200, 257}) {
    for (const int32_t dtype : kTypes) {
      REQUIRE(sweep.sample(some_systems(sweep.random(), dtype, n < 99 ? 5 : n < 199 ? 3 : 1, n)) == "");
    }
  }
  CHECK(sweep.check(systems(SHEAF_F64, 1, 530, 3)) == "");
}

// OpenBLAS's complex trsv reads past the end of the vector at some orders.
TEST_CASE("One right-hand side that ends at an unreadable page", "[cholesky]") {
  Sweep sweep;
  sweep.place(settings().on_cpu() ? Placement::page_end : Placement::guarded);
  for (int64_t n = 65; n <= 72; ++n) {
    for (const int32_t dtype : kTypes) {
      CholeskyCase cholesky = systems(dtype, 1, n, 1);
      for (const int32_t triangle : kTriangles) {
        cholesky.triangle = triangle;
        REQUIRE(sweep.sample(cholesky) == "");
      }
    }
  }
}

TEST_CASE("Many right-hand sides, and none", "[cholesky]") {
  Sweep sweep;
  for (const int32_t dtype : kTypes) {
    REQUIRE(sweep.check(systems(dtype, 3, 6, 700)) == "");
    REQUIRE(sweep.check(systems(dtype, 3, 6, 0)) == "");
    REQUIRE(sweep.check(systems(dtype, 3, 0, 2)) == "");
    REQUIRE(sweep.check(systems(dtype, 0, 6, 2)) == "");
  }
}

TEST_CASE("Batch-interleaved systems", "[cholesky]") {
  Sweep sweep;
  for (const int32_t dtype : kTypes) {
    for (const int64_t count : {5, 16, 37}) {
      CholeskyCase cholesky{.a = {dtype, SHEAF_STRIDED, count, 9, 9, 1, count, 9 * count},
                            .b = {dtype, SHEAF_STRIDED, count, 9, 2, 1, count, 9 * count},
                            .failing_percent = 10};
      for (const int32_t triangle : kTriangles) {
        cholesky.triangle = triangle;
        REQUIRE(sweep.sample(cholesky) == "");
      }
    }
  }
}

TEST_CASE("CUDA.jl's ten matrices by pointer array", "[cholesky]") {
  Sweep sweep;
  for (const int32_t dtype : kTypes) {
    for (const int32_t triangle : kTriangles) {
      for (const int64_t columns : {1, 3}) {
        REQUIRE(sweep.sample(CholeskyCase{.triangle = triangle,
                                          .a = {dtype, SHEAF_POINTER_ARRAY, 10, 15, 15, 0, 1, 15},
                                          .b = {dtype, SHEAF_POINTER_ARRAY, 10, 15, columns, 0, 1, 15},
                                          .call = CholeskyCall::factor_then_solve}) == "");
      }
    }
  }
}

TEST_CASE("Inputs that other Cholesky libraries got wrong", "[cholesky]") {
  Sweep sweep;
  SECTION("NaN, ones, and a failure in the last matrix only") {
    for (const int32_t dtype : kTypes) {
      for (const Values& values : {Values(4, NAN), Values(4, 1), Values{2, 1, 1, 2, 5, 0, 0, 5, 1, 2, 2, 1}}) {
        CholeskyCase cholesky = systems(dtype, std::ssize(values) / 4, 2, 1);
        cholesky.values = values;
        CHECK(sweep.check(cholesky) == "");
        cholesky.null_info = true;
        CHECK(sweep.check(cholesky) == "");
      }
    }
  }
  SECTION("524,281 matrices") { CHECK(sweep.check(systems(SHEAF_F32, 524'281, 2, 1)) == ""); }
  SECTION("four row-major right-hand sides") { CHECK(sweep.check(systems(SHEAF_F64, 5, 7, 4)) == ""); }
  SECTION("an upper complex factor") {
    const CholeskyCase cholesky{.triangle = SHEAF_UPPER,
                                .a = sheaf_row_major(SHEAF_COMPLEX_F64, 1, 2, 2),
                                .call = CholeskyCall::factor,
                                .values = {1, kI, -kI, 2}};
    CHECK(sweep.check(cholesky, [](const Values& u) { return near({1, kI, 1}, 1e-15)({u[0], u[1], u[3]}); }) == "");
  }
}

}  // namespace
}  // namespace sheaf::test
