#include <algorithm>

#include "backends/common/array_checks.hpp"
#include "backends/common/dct/operation.hpp"

namespace sheaf::impl {
namespace {

DctKind checked_dct_kind(const sheaf_dct_desc& desc, int index) {
  if (desc.kinds != nullptr && desc.kind != 0) {
    refuse("desc.kind is ", Named{desc.kind}, ", but must be 0 if desc.kinds is given");
  }
  const int32_t kind = desc.kinds != nullptr ? desc.kinds[index] : desc.kind;
  if (kind < SHEAF_DCT_I || kind > SHEAF_DST_IV) {
    refuse(desc.kinds != nullptr ? text("desc.kinds[", index, "]") : "desc.kind", " is ", Named{kind},
           ", which is not one of SHEAF_DCT_I to SHEAF_DST_IV");
  }
  return {(kind - SHEAF_DCT_I) % 4 + 1, kind >= SHEAF_DST_I};
}

int64_t checked_dct_length(const sheaf_dct_desc& desc, DctKind kind, int index, int axis) {
  const int64_t extent = desc.shape[axis];
  const int64_t length = desc.lengths != nullptr ? desc.lengths[index] : extent;
  const bool needs_two = kind.type == 1 && !kind.sine;
  if (length < (needs_two ? 2 : 1)) {
    refuse(desc.lengths != nullptr ? text("desc.lengths[", index) : text("desc.shape[", axis), "] is ", length,
           needs_two ? ", but a DCT-I needs at least 2 points" : ", but a transform needs at least 1 point");
  }
  if (length != extent && (desc.flags & SHEAF_CROP_OR_PAD) == 0) {
    refuse("desc.shape[", axis, "] is ", extent, ", but desc.lengths[", index, "] is ", length,
           "; the flag SHEAF_CROP_OR_PAD allows the difference");
  }
  return length;
}

}  // namespace

DctRequest checked_request(const sheaf_dct_desc* given_desc) {
  constexpr uint32_t kFlags = SHEAF_IN_PLACE | SHEAF_CROP_OR_PAD | SHEAF_BROADCAST | SHEAF_ORTHOGONALIZE;
  const sheaf_dct_desc& desc = checked_struct("desc", given_desc, kFlags);
  check_reserved(desc.reserved);
  DctRequest request;
  request.in_place = (desc.flags & SHEAF_IN_PLACE) != 0;
  DctProblem& problem = request.problem;
  problem.precision = checked_precision(desc.precision);
  problem.orthogonalize = (desc.flags & SHEAF_ORTHOGONALIZE) != 0;

  const Axes<int64_t> shape = checked_array_shape(desc.rank, desc.shape, 1);
  const Axes<int> axes = checked_array_axes(desc.rank, desc.axis_count, desc.axes);
  Axes<int64_t> out_shape = shape;
  for (int index = 0; index < axes.size(); ++index) {
    const DctKind kind = checked_dct_kind(desc, index);
    const int64_t length = out_shape[axes[index]] = checked_dct_length(desc, kind, index, axes[index]);
    problem.axes.push_back({{length, std::min(shape[axes[index]], length), 0, 0, index}, kind});
  }
  long double size = 1;
  for (const DctAxis& axis : problem.axes) size *= axis.kind.logical_size(static_cast<long double>(axis.length));
  problem.scale = checked_scale(desc.scaling, desc.scale, size);

  request.in = checked_array_layout("desc.in_strides", {problem.precision}, shape, desc.in_strides);
  request.out = checked_array_layout("desc.out_strides", {problem.precision}, out_shape, desc.out_strides);
  check_array_as_input("desc.in_strides", request.in, (desc.flags & SHEAF_BROADCAST) != 0);
  check_array_as_output("desc.out_strides", request.out);
  if (request.empty()) return request;

  for (int axis = 0; axis < desc.rank; ++axis) {
    const int64_t in_stride = request.in.dimensions[axis].stride;
    const int64_t out_stride = request.out.dimensions[axis].stride;
    const int* listed = std::find(axes.begin(), axes.end(), axis);
    if (listed == axes.end()) {
      problem.batch.push_back({shape[axis], in_stride, out_stride});
      continue;
    }
    DctAxis& transformed = problem.axes[static_cast<int>(listed - axes.begin())];
    transformed.in_stride = transformed.in_extent > 1 ? in_stride : 0;
    transformed.out_stride = out_stride;
  }
  problem.normalize();
  return request;
}

}  // namespace sheaf::impl
