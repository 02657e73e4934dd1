// The four-step algorithm, which lets processes share a line. An axis of length n1*n2 is seen as two, of n1 and n2.
// The array is transformed along the first, multiplied by twiddle factors, and transformed along the second. Input
// element j1*n2 + j2 is [j1, j2] of that view, and output element k1 + n1*k2 is [k1, k2].
#pragma once

#include <algorithm>
#include <optional>

#include "transform.hpp"

namespace sheaf::distributed {

// How one side is seen: index coarse*run + fine along an axis becomes two indices, on that axis and a new next one.
struct Fold {
  int coarse, fine;  // axes of the view
  int64_t run, run_count;

  int axis() const { return std::min(coarse, fine); }
  // Only whole runs make a box in the view, so this moves each cut to the nearest end of a run. It also crops.
  Tiling aligned(Tiling tiling) const;
  // These need a box of whole runs.
  Box view(Box box) const;
  Tiling view(const Tiling& tiling) const;
  List view_strides(List strides) const;
  Order view_order(const Order& order) const;
};

struct Split {
  Transform view;
  Fold in, out;
};

// Splits the longest axis that has a complex transform and factors, into the two that are nearest to each other.
std::optional<Split> find_split(const Transform& transform);

}  // namespace sheaf::distributed
