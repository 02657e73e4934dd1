// Checks of the shape and the strides by which a descriptor gives an array of any rank.
#pragma once

#include <cstdint>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"

namespace sheaf::impl {

// The extents of desc.shape, for a rank from `least_rank` on.
Axes<int64_t> checked_array_shape(int32_t rank, const int64_t* shape, int least_rank);

// Null strides are dense and row-major; if `row_length` is not zero, they give the last axis that much room. The
// strides of an empty array, and those of axes of extent 1, come out as zero. A refusal calls them `name`.
Layout checked_array_layout(const char* name, ElementType type, const Axes<int64_t>& shape, const int64_t* strides,
                            int64_t row_length = 0);

void check_array_as_input(const char* name, const Layout& layout, bool may_broadcast);
void check_array_as_output(const char* name, const Layout& layout);

}  // namespace sheaf::impl
