#include <algorithm>

#include "backends/common/descriptor.hpp"
#include "backends/common/fft/request.hpp"
#include "capi/guard.hpp"

using namespace sheaf::impl;

namespace {

// An overflow wraps around here, and is refused when a plan is made.
int64_t matrix_size(int64_t rows, int64_t cols) {
  return static_cast<int64_t>(static_cast<uint64_t>(rows) * static_cast<uint64_t>(cols));
}

}  // namespace

sheaf_matrix_batch sheaf_row_major(int32_t dtype, int64_t count, int64_t rows, int64_t cols) {
  return {dtype, SHEAF_STRIDED, count, rows, cols, matrix_size(rows, cols), cols, 1};
}

sheaf_matrix_batch sheaf_col_major(int32_t dtype, int64_t count, int64_t rows, int64_t cols) {
  return {dtype, SHEAF_STRIDED, count, rows, cols, matrix_size(rows, cols), 1, rows};
}

sheaf_matrix_batch sheaf_interleaved(int32_t dtype, int64_t count, int64_t rows, int64_t cols) {
  // An element of all matrices takes an odd number of whole cache lines, so that the elements of a row start in
  // different sets of the cache. Those of a column do too, unless the row's length has many factors of two.
  constexpr uint64_t kLineBytes = 64;
  const bool is_known = dtype >= SHEAF_F32 && dtype <= SHEAF_COMPLEX_F64;  // If not, planning refuses the batch.
  const uint64_t per_line = is_known ? kLineBytes / checked_type("dtype", "", dtype).bytes() : 1;
  const uint64_t lines = (static_cast<uint64_t>(count) + per_line - 1) / per_line | 1;
  const auto col_stride = static_cast<int64_t>(lines * per_line);
  const int64_t row_stride = matrix_size(col_stride, cols % 8 == 0 ? cols + 1 : cols);
  return {dtype, SHEAF_STRIDED, count, rows, cols, 1, row_stride, col_stride};
}

sheaf_status sheaf_fft_output_shape(const sheaf_fft_desc* desc, int64_t* shape) {
  return guarded([&] {
    const FftRequest request = checked_request(desc);
    std::copy(request.out_shape.begin(), request.out_shape.end(), &required("shape", shape));
  });
}
