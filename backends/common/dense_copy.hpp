#pragma once

#include "backends/common/fft/packing.hpp"

namespace sheaf::impl {

// A copy of a strided array without its gaps, for an input that the output may overwrite. Its axes keep their order in
// memory, and one that is broadcast stays so.
struct DenseCopy {
  DenseCopy(const Layout& original, ElementType type) : layout(original) {
    Axes<int> order;
    for (int axis = 0; axis < original.dimensions.size(); ++axis) order.push_back(axis);
    insertion_sort(order.begin(), order.end(), [&](int a, int b) {
      return magnitude(original.dimensions[a].stride) < magnitude(original.dimensions[b].stride);
    });
    Layout distinct = original;
    int64_t elements = 1;
    for (const int axis : order) {
      if (original.dimensions[axis].stride == 0) {
        distinct.dimensions[axis].length = 1;
      } else {
        layout.dimensions[axis].stride = elements;
        elements = capped_product(elements, original.dimensions[axis].length);
      }
    }
    bytes = capped_product(elements, type.bytes());
    if (bytes < kTooLarge) problem = copy_problem(distinct, original, type, layout, type);
  }

  Layout layout;
  int64_t bytes;
  MatrixProblem problem;
};

}  // namespace sheaf::impl
