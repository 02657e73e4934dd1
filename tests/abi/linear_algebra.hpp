#pragma once

#include <cstdint>

#include "tests/support/catch.hpp"
#include "tests/support/sweep.hpp"

// What the suites of the posdef plan, the triangular solve and the product share.
namespace sheaf::test {

inline constexpr int32_t kArithmeticTypes[] = {SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64};
inline constexpr int32_t kAllOps[] = {SHEAF_OP_NONE, SHEAF_OP_TRANSPOSE, SHEAF_OP_CONJ_TRANSPOSE, SHEAF_OP_CONJUGATE};

using DescribeBatch = sheaf_matrix_batch (*)(int32_t dtype, int64_t count, int64_t rows, int64_t cols);

// Gives the described batches that layout.
inline void lay_out(DescribeBatch describe, std::initializer_list<sheaf_matrix_batch*> batches) {
  for (sheaf_matrix_batch* batch : batches) {
    if (batch->dtype != 0) *batch = describe(batch->dtype, batch->count, batch->rows, batch->cols);
  }
}

inline DescribeBatch any_usual_layout(Random& random) {
  return random.pick({sheaf_row_major, sheaf_col_major, sheaf_interleaved});
}

// A batch as a BLAS-style call takes it, with gaps after its lines and its matrices.
struct BlasBatch {
  BlasBatch(int32_t layout, sheaf_matrix_batch& batch) {
    const bool by_rows = layout == SHEAF_LAYOUT_ROW_MAJOR;
    ld = (by_rows ? batch.cols : batch.rows) + 2;
    stride = ld * (by_rows ? batch.rows : batch.cols) + 3;
    batch.addressing = SHEAF_STRIDED;
    set_strides(batch, {stride, by_rows ? ld : 1, by_rows ? 1 : ld});
  }

  int64_t ld, stride;
};

// Runs a case by `call`, in place of a plan.
inline void check_call(sheaf_handle* handle, const Case& test_case, const Trial::Caller& call) {
  INFO(to_text(test_case));
  REQUIRE(make_trial(test_case)->execute(handle, call, 0, {}).complaint() == "");
}

}  // namespace sheaf::test
