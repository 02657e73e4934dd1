// Variations of a copy, which the CPU's tests of copy and add share.
#pragma once

#include <algorithm>

#include "tests/support/cases.hpp"

namespace sheaf::test {

inline MatrixCase with_pitches(MatrixCase matrix, int64_t in_pitch, int64_t out_pitch) {
  sheaf_matrix_batch& in = matrix.sources[0].matrices;
  in.row_stride = in_pitch;
  matrix.out.row_stride = out_pitch;
  in.batch_stride = matrix.out.batch_stride = std::max(in.rows * in_pitch, matrix.out.rows * out_pitch);
  return matrix;
}

inline MatrixCase scaled(MatrixCase matrix) {
  matrix.sources[0].op = SHEAF_OP_CONJ_TRANSPOSE;
  matrix.sources[0].scalar = {-1.5, Format::of(matrix.out.dtype).complex ? 0.75 : 0};
  return matrix;
}

// With a second source that is laid out as the output, and is the output or not.
inline MatrixCase added(MatrixCase matrix, bool onto_output) {
  matrix.sources.push_back({matrix.out, SHEAF_OP_NONE, sheaf_scalar{0.5, 0}, onto_output ? Shift{0} : Shift{}});
  if (onto_output) matrix.flags |= SHEAF_IN_PLACE;
  return matrix;
}

inline MatrixCase by_pointers(MatrixCase matrix) {
  matrix.out.addressing = SHEAF_POINTER_ARRAY;
  for (Source& source : matrix.sources) source.matrices.addressing = SHEAF_POINTER_ARRAY;
  return matrix;
}

}  // namespace sheaf::test
