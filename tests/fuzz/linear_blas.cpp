// The fuzzer of sheaf_potri_batch, sheaf_trsm_batch, sheaf_gemm_batch and sheaf_herk_batch.
#include "tests/fuzz/fuzz.hpp"
#include "tests/support/generators.hpp"
#include "tests/support/text.hpp"

namespace sheaf::test {
namespace {

// The arguments of all four calls. Each takes those that it has.
struct LinearCall {
  enum Kind : uint8_t { potri, trsm, gemm, herk };
  struct Steps {
    int64_t ld = 0, stride = 0;
  };

  explicit LinearCall(Random& random)
      : kind(random.pick({potri, trsm, gemm, herk})),
        dtype(random.pick({SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64})),
        layout(random.pick({SHEAF_LAYOUT_ROW_MAJOR, SHEAF_LAYOUT_COL_MAJOR})),
        side(random.pick({SHEAF_LEFT, SHEAF_RIGHT})),
        uplo(random.pick({SHEAF_LOWER, SHEAF_UPPER})),
        transa(random_op(random)),
        transb(random_op(random)),
        diag(random.pick({SHEAF_NON_UNIT_DIAGONAL, SHEAF_UNIT_DIAGONAL})),
        m(batch_size(random, 14)),
        n(batch_size(random, 14)),
        k(batch_size(random, 14)),
        count(batch_size(random, 20)),
        alpha(random_scalar(random, kind != herk && Format::of(dtype).complex)),
        beta(random_scalar(random, kind != herk && Format::of(dtype).complex)),
        null_info(random.chance(30)) {
    for (const auto& [steps, batch] : {std::pair{&a, a_batch()}, {&b, b_batch()}, {&c, c_batch()}}) {
      const bool is_input = steps == &a ? kind != potri : steps == &b && kind == gemm;
      steps->ld = (by_rows() ? batch.cols : batch.rows) + random.between(0, 2);
      steps->stride = steps->ld * (by_rows() ? batch.rows : batch.cols) + random.between(0, 3);
      if (is_input && random.chance(15)) steps->stride = 0;
    }
  }

  void corrupt(Random& random) {
    Corruptible arguments;
    arguments.add_enums({&dtype, &layout, &side, &uplo, &transa, &transb, &diag});
    arguments.add_sizes({&m, &n, &k, &count, &a.ld, &a.stride, &b.ld, &b.stride, &c.ld, &c.stride});
    arguments.corrupt_one(random, 16);
  }

  bool by_rows() const { return layout == SHEAF_LAYOUT_ROW_MAJOR; }

  sheaf_matrix_batch batch(Steps steps, int64_t rows, int64_t cols, int32_t op = SHEAF_OP_NONE) const {
    if (op_transposes(op)) std::swap(rows, cols);
    return {dtype, SHEAF_STRIDED, count, rows, cols, steps.stride, by_rows() ? steps.ld : 1, by_rows() ? 1 : steps.ld};
  }
  sheaf_matrix_batch a_batch() const {
    const int64_t order = kind == trsm && side != SHEAF_RIGHT ? m : n;
    return kind == gemm ? batch(a, m, k, transa) : kind == herk ? batch(a, n, k, transa) : batch(a, order, order);
  }
  sheaf_matrix_batch b_batch() const { return kind == gemm ? batch(b, k, n, transb) : batch(b, m, n); }
  sheaf_matrix_batch c_batch() const { return batch(c, kind == herk ? n : m, n); }

  // The case of a plan that does the same.
  Case as_case() const {
    if (kind == potri) {
      return CholeskyCase{.flags = SHEAF_FACTORED | SHEAF_IN_PLACE,
                          .triangle = uplo,
                          .a = a_batch(),
                          .call = CholeskyCall::posdef,
                          .null_info = null_info,
                          .failing_percent = 10,
                          .inverse = a_batch(),
                          .inverse_over_a = true};
    }
    if (kind == trsm) {
      return TriangularCase{.flags = SHEAF_BROADCAST,
                            .side = side,
                            .triangle = uplo,
                            .op = transa,
                            .diagonal = diag,
                            .a = a_batch(),
                            .b = b_batch(),
                            .alpha = alpha.value_or(sheaf_scalar{1, 0})};
    }
    const bool is_gram = kind == herk;
    return ProductCase{.flags = SHEAF_BROADCAST,
                       .op_a = transa,
                       .op_b = is_gram ? adjoint_of(transa) : transb,
                       .triangle_c = is_gram ? uplo : 0,
                       .a = a_batch(),
                       .b = is_gram ? a_batch() : b_batch(),
                       .c = c_batch(),
                       .alpha = alpha,
                       .beta = beta,
                       .b_is_a = is_gram};
  }

  sheaf_status call(sheaf_handle* handle, Trial::Pointers data) const {
    const sheaf_scalar *scale = alpha ? &*alpha : nullptr, *old_scale = beta ? &*beta : nullptr;
    // With an alpha of zero, a caller may give no inputs at all.
    const bool reads = scale == nullptr || scale->re != 0 || scale->im != 0;
    const void* input = reads ? data[0] : nullptr;
    const int64_t lda = reads ? a.ld : 0;
    switch (kind) {
      case potri:
        return sheaf_potri_batch(handle, dtype, layout, uplo, n, data[0], a.ld, a.stride, count,
                                 static_cast<int32_t*>(data[2]), nullptr);
      case trsm:
        return sheaf_trsm_batch(handle, dtype, layout, side, uplo, transa, diag, m, n, scale, input, lda, a.stride,
                                data[1], b.ld, b.stride, count, nullptr);
      case gemm:
        return sheaf_gemm_batch(handle, dtype, layout, transa, transb, m, n, k, scale, input, lda, a.stride,
                                reads ? data[1] : nullptr, reads ? b.ld : 0, b.stride, old_scale, data[2], c.ld,
                                c.stride, count, nullptr);
      default:
        return sheaf_herk_batch(handle, dtype, layout, uplo, transa, n, k, scale, input, lda, a.stride, old_scale,
                                data[2], c.ld, c.stride, count, nullptr);
    }
  }

  Kind kind;
  int32_t dtype, layout, side, uplo, transa, transb, diag;
  int64_t m, n, k, count;
  std::optional<sheaf_scalar> alpha, beta;
  bool null_info;
  Steps a, b, c;
};

}  // namespace

Verdict fuzz_linear_blas(sheaf_handle* handle, Random& random) {
  LinearCall call(random);
  const int corruptions = corruption_count(random);
  for (int done = 0; done < corruptions; ++done) call.corrupt(random);
  const Case test_case = call.as_case();

  // A trial needs a valid case, which is one that gets a plan.
  must(sheaf_handle_set_implementations(handle, nullptr));
  sheaf_plan* created = nullptr;
  const bool has_data = create_plan(handle, test_case, &created) == SHEAF_OK && can_try(test_case);
  sheaf_plan_destroy(created);

  Conditions conditions;
  const bool named = choose_route(handle, random, operation_of(test_case), conditions);
  conditions.own_workspace = false;
  const Trial::Caller caller = [&](Trial::Pointers data, const sheaf_launch*) { return call.call(handle, data); };
  void* const nothing[3] = {};
  const Outcome outcome =
      has_data ? make_trial(test_case)->execute(handle, caller, 0, conditions) : Outcome{caller(nothing, nullptr)};
  Verdict verdict{has_data ? Verdict::executed : Verdict::too_large, outcome.fault};
  if (outcome.status != SHEAF_OK && outcome.fault.empty())
    verdict = judge_refusal(outcome.status, corruptions > 0, named);
  if (corruptions == 0 && !has_data) verdict.fault = "a valid call has no trial";
  if (!verdict.fault.empty())
    verdict.fault += text("\n  the BLAS-style call in layout ", call.layout, " for ", to_text(test_case));
  return verdict;
}

}  // namespace sheaf::test
