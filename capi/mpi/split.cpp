#include "split.hpp"

#include <numeric>

namespace sheaf::distributed {
namespace {

// Replaces one entry by two.
void unfold(List& list, int64_t index, int64_t first, int64_t second) {
  list[index] = second;
  list.insert(list.begin() + index, first);
}

// The best n2, which is 1 if there is none. The first `given` points must be whole runs, since padding adds whole runs.
int64_t second_factor(int64_t length, int64_t given) {
  // A factor of this size has a line for each process of any machine, so the search can end there.
  constexpr int64_t kLargestTrial = int64_t{1} << 22;
  const int64_t common = std::gcd(length, given);
  const auto is_squarer = [&](int64_t a, int64_t b) { return std::max(a, length / a) < std::max(b, length / b); };
  int64_t best = 1;
  for (int64_t trial = 1; trial <= kLargestTrial && trial * trial <= common; ++trial) {
    if (common % trial == 0) best = std::min({best, trial, common / trial}, is_squarer);
  }
  return best;
}

}  // namespace

Tiling Fold::aligned(Tiling tiling) const {
  const auto nearest = [&](int64_t cut) { return std::min((cut + run / 2) / run, run_count) * run; };
  tiling.shape[axis()] = run_count * run;
  for (Box& box : tiling.boxes) {
    const int64_t end = nearest(box.first[axis()] + box.extents[axis()]);
    box.first[axis()] = nearest(box.first[axis()]);
    box.extents[axis()] = end - box.first[axis()];
    if (box.empty()) box = nothing(tiling.shape.size());
  }
  return tiling;
}

Box Fold::view(Box box) const {
  if (box.empty()) return nothing(box.extents.size() + 1);
  box.first[axis()] /= run;
  box.extents[axis()] /= run;
  box.first.insert(box.first.begin() + fine, 0);
  box.extents.insert(box.extents.begin() + fine, run);
  return box;
}

Tiling Fold::view(const Tiling& tiling) const {
  Tiling seen{view(whole(tiling.shape)).extents, {}};
  for (const Box& box : tiling.boxes) seen.boxes.push_back(view(box));
  return seen;
}

List Fold::view_strides(List strides) const {
  unfold(strides, axis(), strides[axis()], strides[axis()]);
  strides[coarse] *= run;
  return strides;
}

Order Fold::view_order(const Order& order) const {
  Order seen;
  for (const int each : order) {
    if (each == axis()) seen.push_back(coarse);
    seen.push_back(each == axis() ? fine : each + (each > axis() ? 1 : 0));
  }
  return seen;
}

std::optional<Split> find_split(const Transform& transform) {
  if (transform.is_cosine() || transform.rank() == SHEAF_MAX_RANK) return std::nullopt;
  std::optional<Split> split;
  int64_t longest = 0;
  for (int index = 0; index < std::ssize(transform.axes); ++index) {
    const auto axis = static_cast<int>(transform.axes[index]);
    const int64_t length = transform.lengths[index], given = std::min(length, transform.in_shape[axis]);
    if (has(transform.halved(), axis) || length <= longest) continue;
    const int64_t n2 = second_factor(length, given), n1 = length / n2;
    if (n2 == 1) continue;
    longest = length;
    Transform view = transform;
    for (int64_t& each : view.axes) each += each > axis ? 1 : 0;
    unfold(view.axes, index, axis, axis + 1);
    unfold(view.lengths, index, n1, n2);
    unfold(view.in_shape, axis, given / n2, n2);
    unfold(view.out_shape, axis, n1, n2);
    view.before_twiddles = only(axis);
    split = Split{std::move(view), {axis, axis + 1, n2, given / n2}, {axis + 1, axis, n1, n2}};
  }
  return split;
}

}  // namespace sheaf::distributed
