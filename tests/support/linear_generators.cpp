// Random cases of the posdef plan, the triangular solve and the product.
#include <algorithm>
#include <cmath>

#include "tests/support/generators.hpp"

namespace sheaf::test {
namespace {

int32_t any_arithmetic_type(Random& random) {
  return random.pick({SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64});
}

std::optional<int> any_failures(Random& random) {
  return random.chance(50) ? std::nullopt : std::optional(random.pick({0, 5, 30, 100}));
}

// Draws the batches of one case. Kernels have ways of their own for cases whose batches are all interleaved, or all
// dense, which independent draws would seldom give.
class Batches {
 public:
  Batches(Random& random, int32_t dtype, int64_t count)
      : random_(random),
        dtype_(dtype),
        count_(count),
        usual_(random.pick<Describe>({nullptr, nullptr, sheaf_interleaved, sheaf_interleaved, sheaf_row_major})) {}

  sheaf_matrix_batch output(int64_t rows, int64_t cols) { return draw(dtype_, rows, cols); }
  sheaf_matrix_batch real_output(int64_t cols) { return draw(Format::of(dtype_).precision, 1, cols); }

  // One for all items, now and then.
  sheaf_matrix_batch shared(sheaf_matrix_batch batch, uint32_t& flags) {
    if (!random_.chance(25)) return batch;
    if (random_.chance(50)) batch = sheaf_row_major(batch.dtype, count_, batch.rows, batch.cols);
    batch.batch_stride = 0;
    flags |= SHEAF_BROADCAST;
    return batch;
  }

  // It may also repeat or overlap its own elements.
  sheaf_matrix_batch input(int64_t rows, int64_t cols, uint32_t& flags) {
    sheaf_matrix_batch batch = shared(output(rows, cols), flags);
    if (!random_.chance(8)) return batch;
    Extents strides = strides_of(batch);
    loosen(random_, strides, flags);
    set_strides(batch, strides);
    return batch;
  }

 private:
  using Describe = sheaf_matrix_batch (*)(int32_t, int64_t, int64_t, int64_t);

  sheaf_matrix_batch draw(int32_t dtype, int64_t rows, int64_t cols) {
    const bool is_usual = usual_ != nullptr && random_.chance(92);
    return is_usual ? usual_(dtype, count_, rows, cols) : random_batch(random_, dtype, count_, rows, cols);
  }

  Random& random_;
  int32_t dtype_;
  int64_t count_;
  Describe usual_;
};

}  // namespace

int32_t random_op(Random& random) {
  return random.pick({SHEAF_OP_NONE, SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE, SHEAF_OP_CONJ_TRANSPOSE, SHEAF_OP_CONJUGATE});
}

Case random_posdef(Random& random, int64_t most) {
  const auto plain = std::get<CholeskyCase>(random_cholesky(random, most));
  CholeskyCase posdef = plain;
  const int64_t n = plain.a.rows;
  const bool factored = random.chance(35);
  posdef.call = CholeskyCall::posdef;
  posdef.flags = factored ? uint32_t{SHEAF_FACTORED} : random.chance(50) ? uint32_t{SHEAF_KEEP_MATRIX} : 0;
  Batches batches(random, plain.a.dtype, plain.a.count);
  posdef.a = batches.output(n, n);
  posdef.b = {};
  if (!factored && random.chance(40)) posdef.shift = batches.shared(batches.real_output(1), posdef.flags);
  if (random.chance(50)) posdef.log_determinant = batches.real_output(1);
  posdef.graded = posdef.exponent == 0 && posdef.shift.dtype == 0 && random.chance(20);

  const int64_t columns = plain.b.dtype != 0 ? plain.b.cols : batch_size(random, 4);
  const int task =
      random.pick({'s', 'q', 'q', 'q', 'i', 'i', 'i', factored && posdef.log_determinant.dtype == 0 ? 's' : '-'});
  if (task == 's') posdef.b = batches.output(n, columns);
  if (task == 'q') {
    posdef.b = batches.input(n, columns, posdef.flags);
    posdef.quadratic_form = batches.real_output(columns);
    if (random.chance(60)) posdef.mean = batches.input(n, 1, posdef.flags);
  }
  if (task == 'i') {
    posdef.inverse = batches.output(n, n);
    if (random.chance(50)) posdef.flags |= SHEAF_BOTH_TRIANGLES;
    if ((posdef.flags & SHEAF_KEEP_MATRIX) == 0 && random.chance(40)) {
      posdef.flags |= SHEAF_IN_PLACE;
      posdef.inverse = posdef.a;
      posdef.inverse_over_a = random.chance(80);
      return posdef;
    }
  }
  if ((posdef.flags & (SHEAF_FACTORED | SHEAF_KEEP_MATRIX)) != 0) posdef.a = batches.shared(posdef.a, posdef.flags);
  return posdef;
}

Case random_triangular(Random& random, int64_t most) {
  const int32_t dtype = any_arithmetic_type(random);
  const int64_t n = batch_size(random, static_cast<int64_t>(std::sqrt(most)));
  const int64_t columns = random.chance(30) ? 1 : batch_size(random, 70);
  Batches batches(random, dtype, batch_size(random, most / std::max<int64_t>(n * std::max(n, columns), 1)));
  const int extreme = Format::of(dtype).precision == SHEAF_F32 ? 90 : 900;
  TriangularCase solve{.side = random.pick({SHEAF_LEFT, SHEAF_RIGHT}),
                       .triangle = random.pick({SHEAF_LOWER, SHEAF_UPPER}),
                       .op = random_op(random),
                       .diagonal = random.chance(25) ? SHEAF_UNIT_DIAGONAL : SHEAF_NON_UNIT_DIAGONAL,
                       .failing_percent = any_failures(random),
                       .ill_conditioned = random.chance(20),
                       .exponent = random.chance(20) ? random.pick({-extreme, extreme}) : 0,
                       .misalignment = random.chance(30) ? random.between(1, 9) : 0,
                       .seed = static_cast<uint64_t>(random.between(0, 255))};
  solve.a = batches.shared(batches.output(n, n), solve.flags);
  solve.b = solve.side == SHEAF_LEFT ? batches.output(n, columns) : batches.output(columns, n);
  return solve;
}

Case random_product(Random& random, int64_t most) {
  const int32_t dtype = any_arithmetic_type(random);
  const int32_t triangle = random.pick({SHEAF_LOWER, SHEAF_UPPER});
  const int form = random.pick({'-', '-', 'a', 'c', 'c'});
  const bool complex_scalars = Format::of(dtype).complex && form != 'c';
  ProductCase product{.flags = form == 'c' && random.chance(50) ? uint32_t{SHEAF_BOTH_TRIANGLES} : 0,
                      .op_a = random_op(random),
                      .op_b = random_op(random),
                      .triangle_a = form == 'a' ? triangle : 0,
                      .triangle_c = form == 'c' ? triangle : 0,
                      .alpha = random_scalar(random, complex_scalars),
                      .beta = random.chance(35) ? sheaf_scalar{0, 0} : random_scalar(random, complex_scalars),
                      .failing_percent = any_failures(random),
                      .b_is_a = form == 'c' && random.chance(50),
                      .misalignment = random.chance(30) ? random.between(1, 9) : 0,
                      .seed = static_cast<uint64_t>(random.between(0, 255))};
  const auto side = [&] { return random.chance(10) ? 1 : batch_size(random, static_cast<int64_t>(std::sqrt(most))); };
  const int64_t rows = side();
  const int64_t cols = form == 'c' ? rows : side();
  const int64_t depth = form == 'a' ? rows : side();
  const int64_t largest = std::max({rows * cols, rows * depth, depth * cols, int64_t{1}});
  Batches batches(random, dtype, batch_size(random, most / largest));
  const auto input = [&](int32_t op, int64_t used_rows, int64_t used_cols) {
    if (op_transposes(op)) std::swap(used_rows, used_cols);
    return batches.input(used_rows, used_cols, product.flags);
  };
  product.a = input(product.op_a, rows, depth);
  if (product.b_is_a) product.op_b = adjoint_of(product.op_a);
  product.b = product.b_is_a ? product.a : input(product.op_b, depth, cols);
  product.c = batches.output(rows, cols);
  return product;
}

Case random_with_factor(Random& random, int64_t most) {
  return random.pick<Generator>({random_cholesky, random_posdef, random_triangular})(random, most);
}

std::vector<Case> typical_linear_cases() {
  CholeskyCase density = gaussian_densities(SHEAF_F64, 301, 9, 2);
  density.shift = sheaf_row_major(SHEAF_F64, 301, 1, 1);
  density.failing_percent = 5;
  ProductCase gram{.flags = SHEAF_BOTH_TRIANGLES,
                   .op_b = SHEAF_OP_CONJ_TRANSPOSE,
                   .triangle_c = SHEAF_LOWER,
                   .a = sheaf_interleaved(SHEAF_COMPLEX_F32, 101, 6, 20),
                   .b = gram.a,
                   .c = sheaf_interleaved(SHEAF_COMPLEX_F32, 101, 6, 6),
                   .b_is_a = true};
  return {density, inverses(SHEAF_COMPLEX_F32, 70, 11), triangular_systems(SHEAF_F32, 203, 10, 7),
          products(SHEAF_F64, 90, 13, 17, 9), gram};
}

}  // namespace sheaf::test
