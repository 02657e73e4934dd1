#include "backends/common/matrix/request.hpp"

namespace sheaf::impl {
namespace {

constexpr uint32_t kMatrixFlags = SHEAF_IN_PLACE | SHEAF_BROADCAST;
constexpr BatchStrides kUnused;

void start(MatrixRequest& request, uint32_t flags, const char* name, const sheaf_matrix_batch& out) {
  request.out = checked_batch(name, out);
  request.out.check_as_output();
  request.in_place = (flags & SHEAF_IN_PLACE) != 0;
}

void add_source(MatrixRequest& request, uint32_t flags, const char* name, const sheaf_matrix_batch& batch,
                const char* op_name, int32_t op) {
  const CheckedOp checked_op(op_name, op);
  MatrixRequest::Source source{checked_batch(name, batch)};
  source.check_as_input((flags & SHEAF_BROADCAST) != 0);
  source.apply(checked_op);

  const CheckedBatch& out = request.out;
  check_same_count(source, out);
  if (source.rows != out.rows || source.cols != out.cols) {
    refuse(name, ".rows and cols give ", source.rows, " x ", source.cols, " after ", op_name, ", but ", out.name,
           ".rows and cols are ", out.rows, " x ", out.cols);
  }
  request.sources.push_back(source);
}

}  // namespace

bool MatrixRequest::has_layout_of_output(int source_index) const {
  const Source& source = sources[source_index];
  for (const MatrixAxis& axis : array_axes) {
    if (axis.in_stride[0] != axis.out_stride) return false;
  }
  return source.type.bytes() == out.type.bytes() && source.strides.row == out.strides.row &&
         source.strides.col == out.strides.col &&
         (source.strides.batch == out.strides.batch || source.strides.by_pointer || out.strides.by_pointer);
}

MatrixProblem MatrixRequest::problem(const SourceUses& uses) const {
  MatrixProblem problem;
  problem.out_type = out.type;
  problem.out_by_pointer = out.strides.by_pointer;
  std::array<const BatchStrides*, 2> strides{&kUnused, &kUnused};
  for (int index = 0; index < sources.size(); ++index) {
    if (!uses[index]) continue;
    const Source& source = sources[index];
    strides[problem.sources.size()] = &source.strides;
    problem.sources.push_back({source.type, source.conjugate, source.strides.by_pointer, *uses[index]});
  }
  if (!array_axes.empty()) {
    for (const MatrixAxis& axis : array_axes)
      problem.axes.push_back({axis.length, axis.out_stride, {uses[0] ? axis.in_stride[0] : 0, 0}});
    problem.normalize();
    return problem;
  }
  const auto add_axis = [&](int64_t length, int64_t BatchStrides::*step) {
    problem.axes.push_back({length, out.strides.*step, {strides[0]->*step, strides[1]->*step}});
  };
  // In the order that they most likely keep, since moving them is a tenth of a small BLAS-style call.
  if (out.count > 1 || problem.has_pointer_arrays()) add_axis(out.count, &BatchStrides::batch);
  const bool rows_outside = magnitude(out.strides.row) >= magnitude(out.strides.col);
  if (rows_outside) add_axis(out.rows, &BatchStrides::row);
  add_axis(out.cols, &BatchStrides::col);
  if (!rows_outside) add_axis(out.rows, &BatchStrides::row);
  problem.normalize();
  return problem;
}

MatrixRequest checked_request(const sheaf_copy_desc* given_desc) {
  const sheaf_copy_desc& desc = checked_struct("desc", given_desc, kMatrixFlags);
  check_reserved(desc.reserved);
  MatrixRequest request;
  start(request, desc.flags, "b", desc.b);
  add_source(request, desc.flags, "a", desc.a, "desc.op", desc.op);
  if (request.sources[0].type.complex != request.out.type.complex) {
    refuse("a.dtype is ", Named{desc.a.dtype}, " and b.dtype is ", Named{desc.b.dtype},
           ", but both must be real or both complex");
  }
  return request;
}

MatrixRequest checked_request(const sheaf_add_desc* given_desc) {
  const sheaf_add_desc& desc = checked_struct("desc", given_desc, kMatrixFlags);
  MatrixRequest request;
  start(request, desc.flags, "c", desc.c);
  add_source(request, desc.flags, "a", desc.a, "desc.op_a", desc.op_a);
  add_source(request, desc.flags, "b", desc.b, "desc.op_b", desc.op_b);
  for (const CheckedBatch& source : request.sources) check_same_type(source, request.out);
  return request;
}

}  // namespace sheaf::impl
