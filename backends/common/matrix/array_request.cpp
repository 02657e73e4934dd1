// Checks the descriptor of a copy between arrays of any rank. From then on it is a request like that of any other copy.

#include "backends/common/array_checks.hpp"
#include "backends/common/matrix/request.hpp"

namespace sheaf::impl {
namespace {

// One element, or none, with the range of the whole array.
CheckedBatch array_as_batch(const char* name, ElementType type, const Layout& layout) {
  return {name, type, layout.empty() ? 0 : 1, 1, 1, {}, layout.range()};
}

}  // namespace

MatrixRequest checked_request(const sheaf_array_copy_desc* given_desc) {
  const sheaf_array_copy_desc& desc = checked_struct("desc", given_desc, SHEAF_IN_PLACE | SHEAF_BROADCAST);
  const ElementType a_type = checked_type("desc.a_dtype", "", desc.a_dtype);
  const ElementType b_type = checked_type("desc.b_dtype", "", desc.b_dtype);
  if (a_type.complex != b_type.complex) {
    refuse("desc.a_dtype is ", a_type.complex ? "complex" : "real", " and desc.b_dtype is not, but both must be real ",
           "or both complex");
  }
  const CheckedOp op("desc.op", desc.op);
  if (op.transposes) {
    refuse("desc.op transposes, but must be SHEAF_OP_NONE or SHEAF_OP_CONJUGATE: permute desc.a_strides instead");
  }
  const Axes<int64_t> shape = checked_array_shape(desc.rank, desc.shape, 0);
  const Layout a = checked_array_layout("desc.a_strides", a_type, shape, desc.a_strides);
  const Layout b = checked_array_layout("desc.b_strides", b_type, shape, desc.b_strides);
  check_array_as_input("desc.a_strides", a, (desc.flags & SHEAF_BROADCAST) != 0);
  check_array_as_output("desc.b_strides", b);

  MatrixRequest request;
  request.sources.push_back({array_as_batch("a", a_type, a), a_type.complex && op.conjugates});
  request.out = array_as_batch("b", b_type, b);
  request.in_place = (desc.flags & SHEAF_IN_PLACE) != 0;
  for (int axis = 0; axis < shape.size(); ++axis)
    request.array_axes.push_back({shape[axis], b.dimensions[axis].stride, {a.dimensions[axis].stride, 0}});
  return request;
}

}  // namespace sheaf::impl
