#include "tests/fuzz/fuzz.hpp"
#include "tests/fuzz/spectral.hpp"
#include "tests/support/generators.hpp"

namespace sheaf::test {
namespace {

// An FFT of 2^31 points may be planned in earnest, with all of the machine's memory.
constexpr int kLeastFftExponent = 41, kLeastMatrixExponent = 16;

void corrupt_flags(Random& random, uint32_t& flags) {
  flags ^= uint32_t{1} << (random.chance(90) ? random.between(0, 5) : random.between(7, 31));
}

void add_batch(Corruptible& arguments, sheaf_matrix_batch& batch) {
  arguments.add_enums({&batch.dtype, &batch.addressing});
  arguments.add_sizes(
      {&batch.count, &batch.rows, &batch.cols, &batch.batch_stride, &batch.row_stride, &batch.col_stride});
}

void make_dense(sheaf_matrix_batch& batch) {
  batch = sheaf_col_major(batch.dtype, batch.count, batch.rows, batch.cols);
}

// Arrays keep the length that the descriptor claims for them, if that is anywhere near valid.
void resize_arrays(FftCase& fft, size_t rank) {
  const auto resize = [](Extents& array, size_t size) {
    while (!array.empty() && array.size() < size) array.push_back(1);
    if (!array.empty()) array = Extents(array.begin(), array.begin() + static_cast<int64_t>(size));
  };
  for (Extents* array : {&fft.shape, &fft.in_strides, &fft.out_strides}) resize(*array, rank);
  if (fft.axis_count < 1 || fft.axis_count > 2 * SHEAF_MAX_RANK) return;
  for (Extents* array : {&fft.axes, &fft.lengths}) resize(*array, fft.axis_count);
}

void corrupt(Random& random, FftCase& fft) {
  const std::initializer_list<Extents*> arrays{&fft.shape, &fft.axes, &fft.lengths, &fft.in_strides, &fft.out_strides};
  if (random.chance(12)) return corrupt_flags(random, fft.flags);
  if (random.chance(6)) return random.pick(arrays)->clear();
  if (random.chance(4)) return resize_arrays(fft, random.between(0, SHEAF_MAX_RANK + 2));
  if (random.chance(2)) fft.scale = 2 - fft.scale;
  if (random.chance(20)) fft.in_strides = fft.out_strides = {};
  Corruptible arguments;
  arguments.add_enums({&fft.kind, &fft.precision, &fft.axis_count, &fft.scaling});
  for (Extents* array : arrays) {
    for (int64_t& entry : *array) arguments.add_sizes({&entry});
  }
  arguments.corrupt_one(random, kLeastFftExponent);
  resize_arrays(fft, fft.shape.size());
}

void corrupt(Random& random, MatrixCase& matrix) {
  Corruptible arguments;
  add_batch(arguments, matrix.out);
  for (Source& source : matrix.sources) {
    add_batch(arguments, source.matrices);
    arguments.add_enums({&source.op});
  }
  if (random.chance(10)) corrupt_flags(random, matrix.flags);
  arguments.corrupt_one(random, kLeastMatrixExponent);
  const bool dense = random.chance(25);
  for (Source& source : matrix.sources) {
    // Overlap in a pointer array is the caller's to get right.
    if (source.matrices.addressing != SHEAF_STRIDED || matrix.out.addressing != SHEAF_STRIDED) source.shift.reset();
    if (dense) make_dense(source.matrices);
  }
  if (dense) make_dense(matrix.out);
}

void corrupt(Random& random, CholeskyCase& cholesky) {
  Corruptible arguments;
  add_batch(arguments, cholesky.a);
  add_batch(arguments, cholesky.b);
  for (auto* batch :
       {&cholesky.shift, &cholesky.mean, &cholesky.log_determinant, &cholesky.quadratic_form, &cholesky.inverse}) {
    if (batch->dtype != 0) add_batch(arguments, *batch);
  }
  arguments.add_enums({&cholesky.triangle});
  if (random.chance(10)) corrupt_flags(random, cholesky.flags);
  arguments.corrupt_one(random, kLeastMatrixExponent);
  if (random.chance(25)) {
    make_dense(cholesky.a);
    make_dense(cholesky.b);
  }
  cholesky.exponent = 0;  // the type may have changed
  // The first of two calls may change data before the second is refused.
  if (cholesky.call == CholeskyCall::factor_then_solve) cholesky.call = CholeskyCall::factor_solve;
}

void corrupt(Random& random, TriangularCase& solve) {
  Corruptible arguments;
  add_batch(arguments, solve.a);
  add_batch(arguments, solve.b);
  arguments.add_enums({&solve.side, &solve.triangle, &solve.op, &solve.diagonal});
  if (random.chance(10)) corrupt_flags(random, solve.flags);
  arguments.corrupt_one(random, kLeastMatrixExponent);
  solve.exponent = 0;  // the type may have changed
}

void corrupt(Random& random, ProductCase& product) {
  Corruptible arguments;
  for (sheaf_matrix_batch* batch : {&product.a, &product.b, &product.c}) add_batch(arguments, *batch);
  arguments.add_enums({&product.op_a, &product.op_b, &product.triangle_a, &product.triangle_c});
  if (random.chance(10)) corrupt_flags(random, product.flags);
  arguments.corrupt_one(random, kLeastMatrixExponent);
  product.b_is_a = false;  // their descriptions may differ now
}

Verdict plan_and_execute(sheaf_handle* handle, Random& random, const Case& test_case, bool corrupted) {
  Conditions conditions;
  const bool named = choose_route(handle, random, operation_of(test_case), conditions);
  auto* created = reinterpret_cast<sheaf_plan*>(handle);
  const sheaf_status status = create_plan(handle, test_case, &created);
  if (status != SHEAF_OK) {
    return created == nullptr ? judge_refusal(status, corrupted, named) : Verdict{Verdict::refused, "plan is not null"};
  }
  const PlanPtr plan(created);
  if (!can_try(test_case)) return {Verdict::too_large, sheaf_plan_workspace_bytes(created) < 0 ? "workspace < 0" : ""};
  const Outcome outcome = make_trial(test_case)->execute(handle, created, conditions);
  if (outcome.status != SHEAF_OK && outcome.fault.empty()) return judge_refusal(outcome.status, corrupted, false);
  return {Verdict::executed, outcome.fault.empty() ? "" : outcome.fault + "\n  " + sheaf_plan_describe(created)};
}

}  // namespace

Verdict fuzz_descriptor(sheaf_handle* handle, Random& random) {
  const Generator generate = kGenerators[random.index(std::size(kGenerators))];
  Case test_case = generate(random, random.pick({60, 400, 400, 2500}));
  const int corruptions = corruption_count(random);
  for (int done = 0; done < corruptions; ++done) {
    std::visit([&](auto& alternative) { corrupt(random, alternative); }, test_case);
  }
  Verdict verdict = plan_and_execute(handle, random, test_case, corruptions > 0);
  if (!verdict.fault.empty()) verdict.fault += "\n  " + to_text(test_case);
  return verdict;
}

}  // namespace sheaf::test
