#include "backends/common/product/request.hpp"

#include "backends/common/batch_copy.hpp"

namespace sheaf::impl {
namespace {

// Whether a field that names a triangle, or the whole matrix by zero, names one.
bool names_triangle(const char* name, int32_t triangle) {
  if (triangle != 0 && triangle != SHEAF_LOWER && triangle != SHEAF_UPPER) {
    refuse(name, " is ", Named{triangle}, ", but must be 0, SHEAF_LOWER or SHEAF_UPPER");
  }
  return triangle != 0;
}

}  // namespace

ProductProblem ProductRequest::problem() const {
  if (transposed) {
    return {.type = c.type,
            .count = c.count,
            .rows = c.cols,
            .cols = c.rows,
            .depth = a.cols,
            .a = impl::transposed(b.strides),
            .b = impl::transposed(a.strides),
            .c = impl::transposed(c.strides),
            .shape = shape,
            .conjugate_a = b.conjugate,
            .conjugate_b = a.conjugate};
  }
  return {c.type, c.count, c.rows, c.cols, a.cols, a.strides, b.strides, c.strides, shape, a.conjugate, b.conjugate};
}

ProductRequest checked_request(const sheaf_product_desc* given_desc) {
  const sheaf_product_desc& desc = checked_struct("desc", given_desc, SHEAF_BROADCAST | SHEAF_BOTH_TRIANGLES);
  const CheckedOp op_a("desc.op_a", desc.op_a);
  const CheckedOp op_b("desc.op_b", desc.op_b);
  const bool triangular_a = names_triangle("desc.triangle_a", desc.triangle_a);
  const bool triangular_c = names_triangle("desc.triangle_c", desc.triangle_c);
  const bool mirrors = (desc.flags & SHEAF_BOTH_TRIANGLES) != 0;
  if (triangular_a && triangular_c) refuse("desc.triangle_a and desc.triangle_c are both set, but only one may be");
  if (mirrors && !triangular_c) refuse("desc.flags has SHEAF_BOTH_TRIANGLES, but desc.triangle_c names none to mirror");

  ProductRequest request;
  const CheckedBatch& c = request.c = checked_leading_batch("c", desc.c);
  MatrixRequest::Source& a = request.a = {checked_following_batch("a", desc.a, c)};
  MatrixRequest::Source& b = request.b = {checked_following_batch("b", desc.b, c)};
  c.check_as_output();
  a.check_as_input((desc.flags & SHEAF_BROADCAST) != 0);
  b.check_as_input((desc.flags & SHEAF_BROADCAST) != 0);
  if (triangular_a) {
    check_square(a);
    const bool lower = (desc.triangle_a == SHEAF_LOWER) != op_a.transposes;
    request.shape = lower ? ProductShape::lower_a : ProductShape::upper_a;
  } else if (triangular_c) {
    check_square(c);
    request.shape = mirrors ? ProductShape::mirrored_c : ProductShape::lower_c;
    request.transposed = desc.triangle_c == SHEAF_UPPER;
  }
  a.apply(op_a);
  b.apply(op_b);
  if (a.cols != b.rows || a.rows != c.rows || b.cols != c.cols) {
    refuse("a.rows and cols give ", a.rows, " x ", a.cols, " after desc.op_a and b.rows and cols give ", b.rows, " x ",
           b.cols, " after desc.op_b, but c.rows and cols are ", c.rows, " x ", c.cols, ", which is not their product");
  }
  return request;
}

}  // namespace sheaf::impl
