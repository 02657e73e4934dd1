#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

constexpr int32_t kBlasTypes[] = {SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64};
constexpr int32_t kRealTypes[] = {SHEAF_F16, SHEAF_BF16, SHEAF_F32, SHEAF_F64};
constexpr int32_t kOps[] = {SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE, SHEAF_OP_CONJ_TRANSPOSE, SHEAF_OP_CONJUGATE};

// With a leading dimension and a batch stride that leave gaps.
sheaf_matrix_batch blas_batch(Random& random, bool row_major, sheaf_matrix_batch batch) {
  const int64_t leading = (row_major ? batch.cols : batch.rows) + random.between(0, 3);
  batch.row_stride = row_major ? leading : 1;
  batch.col_stride = row_major ? 1 : leading;
  batch.batch_stride = leading * (row_major ? batch.rows : batch.cols) + random.between(0, 3);
  return batch;
}

TEST_CASE("Small random copies and adds on every implementation", "[matrix]") {
  REQUIRE(Sweep().explore(random_matrix, 2500, 2500, 60) == "");
}

TEST_CASE("Random copies and adds that are worth threads and tiles", "[matrix]") {
  REQUIRE(Sweep().explore(random_matrix, 300'000, 60) == "");
}

TEST_CASE("Transpositions on both sides of each register block", "[matrix]") {
  const Extents sizes{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65};
  Sweep sweep;
  for (const int32_t dtype : {SHEAF_F16, SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F64}) {
    for (const int64_t rows : sizes) {
      for (const int64_t cols : sizes) {
        MatrixCase matrix = transposition(dtype, sweep.random().pick({1, 3, rows * cols < 99 ? 37 : 2}), rows, cols);
        matrix.extreme_values = true;
        REQUIRE(sweep.sample(rows == cols || sweep.random().chance(20) ? in_place(matrix) : matrix) == "");
        if (rows == cols) REQUIRE(sweep.sample(matrix) == "");
      }
    }
  }
}

TEST_CASE("Matrices that outgrow the caches", "[matrix]") {
  Sweep sweep;
  CHECK(sweep.check(transposition(SHEAF_F64, 1, 1024, 1024)) == "");
  CHECK(sweep.check(in_place(transposition(SHEAF_F32, 1, 1001, 1001))) == "");
  CHECK(sweep.check(in_place(transposition(SHEAF_COMPLEX_F32, 1, 300, 1111))) == "");
  MatrixCase sum = transposition(SHEAF_COMPLEX_F64, 1, 700, 601);
  sum.sources.push_back({sum.out, SHEAF_OP_CONJUGATE, sheaf_scalar{0.5, -2}});
  sum.misalignment = 1;
  CHECK(sweep.check(sum) == "");
}

TEST_CASE("oneMath's omatcopy, omatcopy2, imatcopy and omatadd", "[matrix]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (const int32_t dtype : kBlasTypes) {
    const sheaf_scalar alpha{1.7, Format::of(dtype).complex ? -0.4 : 0};
    for (const bool row_major : {false, true}) {
      for (const int32_t op : kOps) {
        for (const int32_t addressing : {SHEAF_STRIDED, SHEAF_POINTER_ARRAY}) {
          const sheaf_matrix_batch out{dtype, addressing, random.between(1, 20), random.between(1, 50),
                                       random.between(1, 50)};
          const auto source = [&](int32_t source_op) {
            Source result{out, source_op, alpha};
            if (result.transposes()) std::swap(result.matrices.rows, result.matrices.cols);
            result.matrices = blas_batch(random, row_major, result.matrices);
            return result;
          };
          MatrixCase matrix{.sources = {source(op)}, .out = blas_batch(random, row_major, out)};
          REQUIRE(sweep.sample(matrix) == "");
          REQUIRE(sweep.sample(in_place(matrix)) == "");
          sheaf_matrix_batch& a = matrix.sources[0].matrices;
          for (int64_t* stride : {&a.batch_stride, &a.row_stride, &a.col_stride}) *stride *= 2;
          REQUIRE(sweep.sample(matrix) == "");
          matrix.sources = {source(op), source(kOps[random.index(std::size(kOps))])};
          REQUIRE(sweep.sample(matrix) == "");
        }
      }
    }
  }
}

TEST_CASE("Every conversion rounds once, to nearest even", "[matrix]") {
  Sweep sweep;
  const auto check = [&](int32_t from, int32_t to) {
    for (const int32_t op : {SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE}) {
      REQUIRE(sweep.check(MatrixCase{.sources = {{sheaf_row_major(from, 1, 67, 67), op}},
                                     .out = sheaf_row_major(to, 1, 67, 67),
                                     .extreme_values = true}) == "");
    }
  };
  for (const int32_t from : kRealTypes) {
    for (const int32_t to : kRealTypes) check(from, to);
  }
  check(SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64);
  check(SHEAF_COMPLEX_F64, SHEAF_COMPLEX_F32);
}

TEST_CASE("The oracle's 16-bit types have their known values", "[matrix]") {
  const Format f16{SHEAF_F16}, bf16{SHEAF_BF16};
  const auto bits = [](Format format, Exact value) {
    uint16_t stored = 0;
    format.store(reinterpret_cast<std::byte*>(&stored), value);
    return stored;
  };
  CHECK(bits(f16, 1) == 0x3c00);
  CHECK(bits(f16, -65519) == 0xfbff);
  CHECK(bits(f16, 65520) == 0x7c00);
  CHECK(bits(f16, 0x1.8p-24) == 0x0002);
  CHECK(bits(bf16, 3.14159) == 0x4049);
  CHECK(f16.rounded(0.1) == Value{0.0999755859375});
  CHECK(bf16.rounded(0x1p-133) == Value{0x1p-133});
}

TEST_CASE("Arithmetic on 16-bit matrices is done in f32", "[matrix]") {
  const sheaf_matrix_batch halves = sheaf_row_major(SHEAF_F16, 1, 1, 2);
  // Both sources are the output, and each product is beyond the type's range.
  const MatrixCase sum{
      .flags = SHEAF_IN_PLACE,
      .sources = {{halves, SHEAF_OP_NONE, sheaf_scalar{4, 0}, 0}, {halves, SHEAF_OP_NONE, sheaf_scalar{-3.5, 0}, 0}},
      .out = halves,
      .values = {60000, -32768}};
  CHECK(Sweep().check(sum, near({30000, -16384}, 0)) == "");
}

Sweep::Inspect is_hermitian(int64_t side) {
  return [=](const Values& sum) -> std::string {
    for (int64_t index = 0; index < std::ssize(sum); ++index) {
      const int64_t row = index / side % side, col = index % side;
      if (sum[index] != std::conj(sum[index + (col - row) * (side - 1)]))
        return "element " + std::to_string(index) + " differs from its mirror image";
    }
    return "";
  };
}

TEST_CASE("An add rounds its two products alike", "[matrix]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (const int32_t dtype : {SHEAF_F16, SHEAF_BF16, SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64}) {
    for (const auto& [count, side] : {std::pair{1, 2}, {1, 17}, {1, 70}, {37, 3}, {19, 5}, {9, 8}, {5, 13}}) {
      const bool complex = Format::of(dtype).complex;
      const sheaf_matrix_batch squares = sheaf_row_major(dtype, count, side, side);
      const sheaf_scalar alpha{0.1, complex && random.chance(50) ? 0.7 : 0};
      MatrixCase sum{.sources = {{squares, SHEAF_OP_NONE, alpha},
                                 {squares, SHEAF_OP_CONJ_TRANSPOSE, sheaf_scalar{alpha.re, -alpha.im}}},
                     .out = squares};
      for (int index = 0; index < count * side * side; ++index)
        sum.values.emplace_back(random.uniform(), complex ? random.uniform() : 0);
      if (random.chance(50)) std::swap(sum.sources[0], sum.sources[1]);
      REQUIRE(sweep.check(sum, is_hermitian(side)) == "");

      MatrixCase in_one_array = sum;
      in_one_array.flags = SHEAF_IN_PLACE;
      for (Source& source : in_one_array.sources) source.shift = 0;
      REQUIRE(sweep.check(in_one_array, is_hermitian(side)) == "");

      // Equal terms cancel: those of a symmetric matrix and its transpose.
      for (int index = 0; index < count * side * side; ++index) {
        const int row = index / side % side, col = index % side;
        if (col < row) sum.values[index] = sum.values[index + (col - row) * (side - 1)];
      }
      sum.sources = {{squares, random.pick({SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE}), alpha},
                     {squares, SHEAF_OP_TRANSPOSE, sheaf_scalar{-alpha.re, -alpha.im}}};
      REQUIRE(sweep.check(sum, near(Values(sum.values.size()), 0)) == "");
    }
  }
}

TEST_CASE("Two blocks of one matrix", "[matrix]") {
  const sheaf_matrix_batch block{SHEAF_F32, SHEAF_STRIDED, 2, 20, 20, 2500, 50, 1};
  Sweep sweep;
  for (const int32_t op : {SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE}) {
    for (const int64_t shift : {20, -20, 30, 19, -1, 50, 20 * 50, 19 * 50 + 19}) {
      REQUIRE(sweep.check(MatrixCase{.sources = {{.matrices = block, .op = op, .shift = shift}}, .out = block}) == "");
    }
  }
}

TEST_CASE("Inputs that other matrix libraries got wrong", "[matrix]") {
  Sweep sweep;
  SECTION("3 × 2 transposed in place") {
    MatrixCase matrix = in_place(transposition(SHEAF_F64, 1, 3, 2));
    matrix.values = {1, 2, 3, 4, 5, 6};
    CHECK(sweep.check(matrix, near({1, 3, 5, 2, 4, 6}, 0)) == "");
  }
  SECTION("2 × 100 scaled in place") {
    const sheaf_matrix_batch wide = sheaf_col_major(SHEAF_F64, 1, 2, 100);
    CHECK(sweep.check(in_place({.sources = {{wide, SHEAF_OP_NONE, sheaf_scalar{3, 0}}}, .out = wide})) == "");
  }
  SECTION("20 × 10 transposed with tight leading dimensions") {
    CHECK(sweep.check(MatrixCase{.sources = {{sheaf_col_major(SHEAF_F32, 1, 20, 10), SHEAF_OP_TRANSPOSE}},
                                 .out = sheaf_col_major(SHEAF_F32, 1, 10, 20)}) == "");
  }
  SECTION("2 × 2,200,000 and back") {
    CHECK(sweep.check(transposition(SHEAF_F32, 1, 2, 2'200'000)) == "");
    CHECK(sweep.check(transposition(SHEAF_F32, 1, 2'200'000, 2)) == "");
  }
  SECTION("an infinity times one, and a NaN times zero") {
    for (const int32_t dtype : {SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64}) {
      MatrixCase matrix = transposition(dtype, 1, 9, 9);
      matrix.values.assign(81, INFINITY);
      matrix.sources[0].scalar = {1, 0};
      CHECK(sweep.check(matrix, near(matrix.values, 0)) == "");
      // An operand that is not read is left full of NaN.
      matrix.sources[0].scalar = {0, 0};
      CHECK(sweep.check(matrix, near(Values(81), 0)) == "");
      CHECK(sweep.check(in_place(matrix), near(Values(81), 0)) == "");
    }
  }
}

}  // namespace
}  // namespace sheaf::test
