#include "backends/common/array_checks.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "backends/common/descriptor.hpp"

namespace sheaf::impl {

Axes<int64_t> checked_array_shape(int32_t rank, const int64_t* shape, int least_rank, const char* name) {
  if (rank < least_rank || rank > SHEAF_MAX_RANK)
    refuse("desc.rank is ", rank, ", but must be ", least_rank, " to ", +SHEAF_MAX_RANK);
  if (shape == nullptr && rank > 0) refuse(name, " is null");
  Axes<int64_t> extents;
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) refuse(name, "[", axis, "] is ", shape[axis], ", but must not be negative");
    extents.push_back(shape[axis]);
  }
  return extents;
}

Axes<int> checked_array_axes(int32_t rank, int32_t axis_count, const int64_t* axes) {
  if (axis_count < 1 || axis_count > rank) {
    refuse("desc.axis_count is ", axis_count, ", but must be 1 to the rank, ", rank);
  }
  Axes<int> listed;
  for (int index = 0; index < axis_count; ++index) {
    const int64_t given = axes != nullptr ? axes[index] : index - axis_count;
    if (given < -rank || given >= rank) {
      refuse("desc.axes[", index, "] is ", given, ", which is no axis of an array of rank ", rank);
    }
    const auto axis = static_cast<int>(given < 0 ? given + rank : given);
    if (std::count(listed.begin(), listed.end(), axis) != 0) {
      refuse("desc.axes[", index, "] is ", given, ", but axis ", axis, " is listed already");
    }
    listed.push_back(axis);
  }
  return listed;
}

Real checked_precision(int32_t precision) {
  if (precision < SHEAF_F32 || precision > SHEAF_BF16) {
    refuse("desc.precision is ", Named{precision}, ", but must be SHEAF_F16, SHEAF_BF16, SHEAF_F32 or SHEAF_F64");
  }
  return kPublicTypes[precision - SHEAF_F32].real;
}

double checked_scale(int32_t scaling, double scale, long double size) {
  if (scaling == SHEAF_SCALE_CUSTOM) {
    if (scale == 0) refuse("desc.scale is 0, but SHEAF_SCALE_CUSTOM needs the factor there");
    return scale;
  }
  if (scaling != SHEAF_SCALE_NONE && scaling != SHEAF_SCALE_BY_SIZE && scaling != SHEAF_SCALE_BY_SQRT_SIZE) {
    refuse("desc.scaling is ", Named{scaling}, ", which is not one of SHEAF_SCALE_*");
  }
  if (scale != 0) refuse("desc.scale is ", scale, ", which needs desc.scaling to be SHEAF_SCALE_CUSTOM");
  if (scaling == SHEAF_SCALE_NONE) return 1;
  return static_cast<double>(1 / (scaling == SHEAF_SCALE_BY_SIZE ? size : std::sqrt(size)));
}

Layout checked_array_layout(const char* name, ElementType type, const Axes<int64_t>& shape, const int64_t* strides,
                            int64_t row_length) {
  Layout layout{type.bytes(), {}};
  for (const int64_t extent : shape) layout.dimensions.push_back({extent, 0});
  if (layout.empty()) return layout;
  int64_t dense = 1;
  bool overflows = false;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] > 1) layout.dimensions[axis].stride = strides != nullptr ? strides[axis] : dense;
    const bool is_padded = axis == shape.size() - 1 && row_length != 0;
    overflows |= __builtin_mul_overflow(dense, is_padded ? row_length : shape[axis], &dense);
  }
  if (overflows || layout.overflows()) refuse("desc.shape and ", name, " give a span in bytes that overflows 64 bits");
  return layout;
}

void check_array_as_input(const char* name, const Layout& layout, bool may_broadcast) {
  if (may_broadcast || layout.empty()) return;
  for (int axis = 0; axis < layout.dimensions.size(); ++axis) {
    if (layout.dimensions[axis].length > 1 && layout.dimensions[axis].stride == 0)
      refuse(name, "[", axis, "] is 0, which needs the flag SHEAF_BROADCAST");
  }
}

void check_array_as_output(const char* name, const Layout& layout) {
  if (layout.nested()) return;
  std::string strides;
  for (const Dimension& each : layout.dimensions) strides += text(each.stride, " (extent ", each.length, "), ");
  refuse(name, " are ", strides, "but an output must be nested: each stride passes all that smaller ones reach");
}

}  // namespace sheaf::impl
