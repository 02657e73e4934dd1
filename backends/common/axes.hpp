#pragma once

#include "backends/common/static_vector.hpp"

namespace sheaf::impl {

inline constexpr int kMaxAxes = 32;  // SHEAF_MAX_RANK

// Outermost first.
template <class Axis>
using Axes = StaticVector<Axis, kMaxAxes>;

// Whether an outer axis steps to where an inner one ends, so that the two are one.
inline bool continues(int64_t inner_length, int64_t inner_stride, int64_t outer_stride) {
  return inner_length * inner_stride == outer_stride;
}

}  // namespace sheaf::impl
