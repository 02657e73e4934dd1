// The wrapper of the operations around a Cholesky factor. All values are small integers, so the results are exact.
#include <cmath>
#include <sheaf/sheaf.hpp>
#include <vector>

#include "tests/cpp/refusal.hpp"
#include "tests/support/catch.hpp"

namespace sheaf {
namespace {

using Numbers = std::vector<double>;

// A = L·Lᵀ for L = {2, 0, 1, 1}, and a second matrix that is not positive definite.
const Numbers kMatrices{4, 2, 2, 2, 1, 2, 2, 1};

TEST_CASE("A PosdefPlan gives densities from constant data") {
  const Handle cpu;
  const Numbers points{3, 3}, means{1, 1, 0, 0};
  Numbers log_determinants(2), forms(2);
  std::vector<int32_t> info(2);
  const PosdefOptions options{.a = row_major(2, 2, 2),
                              .b = row_major(1, 2, 1).broadcast(2),
                              .mean = row_major(2, 2, 1),
                              .log_determinant = row_major(2, 1, 1),
                              .quadratic_form = row_major(2, 1, 1),
                              .flags = Flags::keep_matrix | Flags::broadcast};
  const PosdefPlan<double> plan(cpu, options);
  PosdefPlan<double>::Data data{
      .a = kMatrices, .b = points, .mean = means, .log_determinant = log_determinants, .quadratic_form = forms};
  CHECK(refusal([&] { plan.execute(data); }, SHEAF_NOT_POSITIVE_DEFINITE).starts_with("matrix 1 "));
  data.info = info;
  plan.execute(data);
  CHECK(info == std::vector{0, 2});
  CHECK(std::abs(log_determinants[0] - std::log(4)) < 1e-15);
  CHECK(forms[0] == 2);
  CHECK(std::isnan(forms[1]));

  PosdefOptions storing = options;
  storing.flags = Flags::broadcast;
  CHECK(refusal([&] { PosdefPlan<double>(cpu, storing).execute(data); }).starts_with("a is constant"));
  data.mean = points;
  CHECK(refusal([&] { plan.execute(data); }).starts_with("mean has 2 elements"));
}

TEST_CASE("A PosdefPlan shifts and inverts complex matrices") {
  using C = std::complex<float>;
  std::vector<C> a{3, 0, C(0, 2), 1};
  const std::vector<float> shift{1};
  const MatrixBatch square = row_major(1, 2, 2);
  const PosdefPlan<C> plan(
      Handle(),
      {.a = square, .shift = row_major(1, 1, 1), .inverse = square, .flags = Flags::in_place | Flags::both_triangles});
  plan.execute({.a = a, .shift = shift, .inverse = a});
  CHECK(a == std::vector<C>{0.5, C(0, 0.5), C(0, -0.5), 1});
}

TEST_CASE("Interleaved batches chain a product, a factorization and a triangular solve") {
  const Handle cpu;
  Interleaved<double> l(cpu, 11, 2, 2), a(cpu, 11, 2, 2);
  for (int k = 0; k < 11; ++k) {
    l(k, 0, 0) = l(k, 1, 1) = 2;
    l(k, 0, 1) = 0;
    l.across(1, 0)[k] = k;
  }
  ProductPlan<double>(cpu, {.a = l, .b = l, .c = a, .op_b = Op::transpose, .triangle_c = Triangle::lower})
      .execute(l, l, a);
  CHECK(std::as_const(a)(10, 1, 1) == 104);
  CholeskyPlan<double>(cpu, Triangle::lower, a).factor(a);
  TriangularPlan<double>(cpu, {.a = a, .b = l, .side = Side::right}).solve(a, l);
  for (int k = 0; k < 11; ++k) CHECK(Numbers{l(k, 0, 0), l(k, 0, 1), l(k, 1, 0), l(k, 1, 1)} == Numbers{1, 0, 0, 1});

  CHECK(refusal([&] { Interleaved<float>(cpu, -1, 2, 2); }).starts_with("count"));
  CHECK(refusal([&] { Interleaved<float>(cpu, 1 << 30, 1 << 30, 1 << 30); }, SHEAF_OUT_OF_MEMORY)
            .starts_with("a buffer"));
}

TEST_CASE("The BLAS-style calls around a factor") {
  const Handle cpu;
  const Numbers l{2, 0, 1, 1};
  Numbers c(4, 1), b{2, 3};
  gemm_batch(cpu, Layout::row_major, Op::none, Op::transpose, 2, 2, 2, 1, l, 2, 4, l, 2, 4, 2, c, 2, 4, 1);
  CHECK(c == Numbers{6, 4, 4, 4});
  herk_batch(cpu, Layout::row_major, Triangle::upper, Op::none, 2, 2, -1, l, 2, 4, 1, c, 2, 4, 1);
  CHECK(c == Numbers{2, 2, 4, 2});
  trsm_batch(cpu, Layout::row_major, Side::left, Triangle::lower, Op::none, Diagonal::non_unit, 2, 1, 3, l, 2, 4, b, 1,
             2, 1);
  CHECK(b == Numbers{3, 6});
  c = l;
  potri_batch(cpu, Layout::row_major, Triangle::lower, 2, c, 2, 4, 1);
  CHECK(c == Numbers{0.5, 0, -0.5, 1});
  CHECK(refusal([&] {
          gemm_batch(cpu, Layout::row_major, Op::none, Op::none, 2, 2, 2, 1, l, 2, 4, b, 2, 4, 0, c, 2, 4, 1);
        }).starts_with("b has 2 elements"));
}

}  // namespace
}  // namespace sheaf
