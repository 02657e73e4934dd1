// Checks of the fields by which a descriptor gives an array of any rank, and a transform along some of its axes.
#pragma once

#include <cstdint>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"

namespace sheaf::impl {

// The extents of the field `name`, for a rank from `least_rank` on.
Axes<int64_t> checked_array_shape(int32_t rank, const int64_t* shape, int least_rank, const char* name = "desc.shape");

// The entries of desc.axes, counted from zero; null means the last ones.
Axes<int> checked_array_axes(int32_t rank, int32_t axis_count, const int64_t* axes);

Real checked_precision(int32_t precision);

// The factor that desc.scaling and desc.scale give a transform of that logical size.
double checked_scale(int32_t scaling, double scale, long double size);

// Null strides are dense and row-major; if `row_length` is not zero, they give the last axis that much room. The
// strides of an empty array, and those of axes of extent 1, come out as zero. A refusal calls them `name`.
Layout checked_array_layout(const char* name, ElementType type, const Axes<int64_t>& shape, const int64_t* strides,
                            int64_t row_length = 0);

void check_array_as_input(const char* name, const Layout& layout, bool may_broadcast);
void check_array_as_output(const char* name, const Layout& layout);

}  // namespace sheaf::impl
