#include "tests/abi/linear_algebra.hpp"
#include "tests/abi/planning.hpp"

namespace sheaf::test {
namespace {

TEST_CASE("Small random products on every implementation", "[product]") {
  REQUIRE(Sweep().explore(random_product, 2000, 1200, 40) == "");
}

TEST_CASE("Random products that are worth threads and chunks", "[product]") {
  REQUIRE(Sweep().explore(random_product, 50'000, 25) == "");
}

TEST_CASE("Products with every side up to 34 and some larger ones, in each form", "[product]") {
  Sweep sweep;
  Random& random = sweep.random();
  for (int64_t n = 1; n <= 140; n += n < 34 ? 1 : 31) {
    for (const char form : {'-', 'a', 'c'}) {
      const int64_t other = random.between(1, n + 3);
      const int64_t count = n > 34 ? 2 : random.pick({1, 9, 17, n < 14 ? 67 : 5});
      ProductCase product = products(kArithmeticTypes[random.index(4)], count, n, form == 'c' ? n : other,
                                     form == 'a' ? n : random.between(1, n + 3));
      if (form != '-')
        (form == 'a' ? product.triangle_a : product.triangle_c) = random.pick({SHEAF_LOWER, SHEAF_UPPER});
      if (form == 'c' && random.chance(50)) product.flags = SHEAF_BOTH_TRIANGLES;
      product.beta = sheaf_scalar{random.pick({0.0, 1.0, -0.5}), 0};
      lay_out(any_usual_layout(random), {&product.a, &product.b, &product.c});
      REQUIRE(sweep.sample(product) == "");
    }
  }
}

TEST_CASE("Long, wide, deep and empty products", "[product]") {
  Sweep sweep;
  for (const int32_t dtype : kArithmeticTypes) {
    for (const Extents& sides : {Extents{1500, 3, 5}, {3, 1500, 5}, {5, 3, 1500}, {3, 4, 0}, {0, 4, 3}}) {
      REQUIRE(sweep.sample(products(dtype, 3, sides[0], sides[1], sides[2])) == "");
    }
  }
}

TEST_CASE("Interleaved storage is nested, in whole cache lines that spread over the cache", "[product]") {
  const HandlePtr handle = open_handle();
  for (const int32_t dtype : kArithmeticTypes) {
    for (const int64_t count : {0, 1, 24, 1024}) {
      const sheaf_matrix_batch batch = sheaf_interleaved(dtype, count, 5, 16);
      const int64_t bytes = Format::of(dtype).bytes();
      CHECK(batch.batch_stride == 1);
      CHECK(batch.col_stride * bytes % 128 == 64);
      CHECK(batch.row_stride * bytes % 128 == 64);
      CHECK(batch.col_stride * bytes <= count * bytes + 128);
      int64_t begin = 0, end = 0;
      const PlanPtr plan = plan_of(handle.get(), MatrixCase{.sources = {{batch}}, .out = batch});
      must(sheaf_plan_operand_bytes(plan.get(), SHEAF_OPERAND_B, &begin, &end));
      CHECK(end <= batch.rows * batch.row_stride * bytes);
    }
  }
}

TEST_CASE("Product descriptors that are refused", "[product][refusals]") {
  using Desc = sheaf_product_desc;
  const Planning planning(sheaf_product_plan_create, products(SHEAF_F32, 2, 3, 4, 5).descriptor());
  planning.check_common_rules(SHEAF_BROADCAST);
  planning.check_batch("a", &Desc::a, false);
  planning.check_batch("b", &Desc::b, false);
  planning.check_batch("c", &Desc::c, true);
  planning.refuses("desc.op_a", [](Desc& desc) { desc.op_a = SHEAF_LOWER; });
  planning.refuses("desc.op_b", [](Desc& desc) { desc.op_b = SHEAF_OP_TRANSPOSE; });
  planning.refuses("desc.triangle_a", [](Desc& desc) { desc.triangle_a = 1; });
  planning.refuses("a.cols", [](Desc& desc) { desc.triangle_a = SHEAF_LOWER; });
  planning.refuses("c.cols", [](Desc& desc) { desc.triangle_c = SHEAF_LOWER; });
  planning.refuses("only one", [](Desc& desc) { desc.triangle_a = desc.triangle_c = SHEAF_UPPER; });
  planning.refuses("c.dtype", [](Desc& desc) { desc.a.dtype = desc.b.dtype = desc.c.dtype = SHEAF_F16; });
}

TEST_CASE("Products that are refused change nothing", "[product][refusals]") {
  const HandlePtr handle = open_handle();
  const std::vector<float> contents(300, 7);
  const DeviceMemory memory(handle.get(), contents);
  float *a = memory.data<float>(), *b = a + 100, *c = a + 200;
  const sheaf_scalar imaginary{1, 1};
  ProductCase gram = products(SHEAF_COMPLEX_F32, 2, 3, 3, 2);
  gram.triangle_c = SHEAF_UPPER;
  const PlanPtr real = plan_of(handle.get(), products(SHEAF_F32, 2, 3, 4, 5)), hermitian = plan_of(handle.get(), gram);
  check_refused(sheaf_product_execute(real.get(), &imaginary, a, b, nullptr, c, nullptr, nullptr), "alpha.im");
  check_refused(sheaf_product_execute(hermitian.get(), nullptr, a, b, &imaginary, c, nullptr, nullptr), "beta.im");
  check_refused(sheaf_product_execute(real.get(), nullptr, a, nullptr, nullptr, c, nullptr, nullptr), "b is null");
  check_refused(sheaf_product_execute(real.get(), nullptr, a, b, nullptr, b + 39, nullptr, nullptr), "b and c");
  const auto gemm = [&](int64_t k, int64_t lda, int64_t stride_c) {
    return sheaf_gemm_batch(handle.get(), SHEAF_F32, SHEAF_LAYOUT_COL_MAJOR, SHEAF_OP_TRANSPOSE, SHEAF_OP_NONE, 3, 4, k,
                            nullptr, a, lda, 0, b, 5, 20, nullptr, c, 3, stride_c, 2, nullptr);
  };
  check_refused(gemm(-1, 5, 12), "k is -1");
  check_refused(gemm(5, 3, 12), "lda");
  check_refused(gemm(5, 5, 0), "stride_c");
  CHECK(memory.download<float>() == contents);
}

}  // namespace
}  // namespace sheaf::test
