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

}  // namespace sheaf::test
