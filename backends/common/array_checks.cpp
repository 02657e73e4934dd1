#include "backends/common/array_checks.hpp"

#include <string>

#include "backends/common/error.hpp"

namespace sheaf::impl {

Axes<int64_t> checked_array_shape(int32_t rank, const int64_t* shape, int least_rank) {
  if (rank < least_rank || rank > SHEAF_MAX_RANK)
    refuse("desc.rank is ", rank, ", but must be ", least_rank, " to ", +SHEAF_MAX_RANK);
  if (shape == nullptr && rank > 0) refuse("desc.shape is null");
  Axes<int64_t> extents;
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) refuse("desc.shape[", axis, "] is ", shape[axis], ", but must not be negative");
    extents.push_back(shape[axis]);
  }
  return extents;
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
