#pragma once

#include <cstdint>
#include <optional>

#include "sheaf.h"

// The cases of the triangular solve and of the product. Those of a posdef plan are CholeskyCases.
namespace sheaf::test {

struct TriangularCase {
  uint32_t flags = 0;
  int32_t side = SHEAF_LEFT, triangle = SHEAF_LOWER, op = SHEAF_OP_NONE, diagonal = SHEAF_NON_UNIT_DIAGONAL;
  sheaf_matrix_batch a{}, b{};

  std::optional<int> failing_percent{};  // of the entries of `info`, which is null without it
  bool ill_conditioned = false;
  int exponent = 0;  // A, unless its diagonal is a unit one, and B are scaled by this power of two
  int64_t misalignment = 0;
  uint64_t seed = 0;
  sheaf_scalar alpha{1, 0};  // only a BLAS-style call takes another

  sheaf_triangular_desc descriptor() const {
    return {sizeof(sheaf_triangular_desc), flags, side, triangle, op, diagonal, a, b};
  }
};

struct ProductCase {
  uint32_t flags = 0;
  int32_t op_a = SHEAF_OP_NONE, op_b = SHEAF_OP_NONE, triangle_a = 0, triangle_c = 0;
  sheaf_matrix_batch a{}, b{}, c{};

  std::optional<sheaf_scalar> alpha{}, beta{};
  std::optional<int> failing_percent{};  // of the entries of `info`, which is null without it
  bool b_is_a = false;                   // the two have one pointer, and so must have one description
  int64_t misalignment = 0;
  uint64_t seed = 0;

  sheaf_product_desc descriptor() const {
    return {sizeof(sheaf_product_desc), flags, op_a, op_b, triangle_a, triangle_c, a, b, c};
  }
};

// Dense and row-major.
inline TriangularCase triangular_systems(int32_t dtype, int64_t count, int64_t n, int64_t columns) {
  return {.a = sheaf_row_major(dtype, count, n, n), .b = sheaf_row_major(dtype, count, n, columns)};
}
inline ProductCase products(int32_t dtype, int64_t count, int64_t rows, int64_t cols, int64_t depth) {
  return {.a = sheaf_row_major(dtype, count, rows, depth),
          .b = sheaf_row_major(dtype, count, depth, cols),
          .c = sheaf_row_major(dtype, count, rows, cols)};
}

inline bool op_transposes(int32_t op) { return op == SHEAF_OP_TRANSPOSE || op == SHEAF_OP_CONJ_TRANSPOSE; }
inline bool op_conjugates(int32_t op) { return op == SHEAF_OP_CONJUGATE || op == SHEAF_OP_CONJ_TRANSPOSE; }

// The op that gives the conjugate transpose of what `op` gives.
inline int32_t adjoint_of(int32_t op) {
  if (op_transposes(op)) return op_conjugates(op) ? SHEAF_OP_NONE : SHEAF_OP_CONJUGATE;
  return op_conjugates(op) ? SHEAF_OP_TRANSPOSE : SHEAF_OP_CONJ_TRANSPOSE;
}

}  // namespace sheaf::test
