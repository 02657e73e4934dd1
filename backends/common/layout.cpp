#include "backends/common/layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/common/arithmetic.hpp"

namespace sheaf::impl {
namespace {

// Looks for a sum of step·z, each z in [0, most], that falls in an interval.
class SumSearch {
 public:
  void add_terms_of(const Layout& layout) {
    for (const Dimension& dimension : layout.dimensions) {
      if (dimension.length < 2 || dimension.stride == 0) continue;
      const int64_t step = magnitude(dimension.stride) * layout.element_bytes;
      Term* same = std::find_if(terms_.begin(), terms_.end(), [&](const Term& term) { return term.step == step; });
      if (same == terms_.end()) terms_.push_back({step, 0, 0, 0});
      same->most += dimension.length - 1;
    }
  }

  Sharing find(int64_t low, int64_t high) {
    insertion_sort(terms_.begin(), terms_.end(), [](const Term& a, const Term& b) { return a.step < b.step; });
    int64_t reach = 0;
    int64_t divisor = 0;
    for (Term& term : terms_) {
      term.reach_below = std::exchange(reach, reach + term.step * term.most);
      term.divisor = divisor = std::gcd(divisor, term.step);
    }
    return find(terms_.size(), low, high);
  }

 private:
  struct Term {
    int64_t step, most;
    int64_t reach_below;  // the largest sum of the smaller terms
    int64_t divisor;      // of this step and the smaller ones
  };

  Sharing find(int term_count, int64_t low, int64_t high) {
    if (high < 0) return Sharing::no;
    if (low <= 0) return Sharing::yes;
    if (term_count == 0) return Sharing::no;
    const Term& term = terms_[term_count - 1];
    if (high / term.divisor * term.divisor < low) return Sharing::no;
    const int64_t last = std::min(term.most, high / term.step);
    for (int64_t z = ceil_div(std::max<int64_t>(low - term.reach_below, 0), term.step); z <= last; ++z) {
      if (--budget_ < 0) return Sharing::unknown;
      const Sharing found = find(term_count - 1, low - z * term.step, high - z * term.step);
      if (found != Sharing::no) return found;
    }
    return Sharing::no;
  }

  StaticVector<Term, 2 * kMaxAxes> terms_;
  int budget_ = 4096;
};

// For a `b` whose pointer is `distance` bytes after that of `a`.
Sharing shares_bytes_at(const Layout& a, const Layout& b, int64_t distance) {
  if (a.empty() || b.empty()) return Sharing::no;
  // Walk a upwards from its lowest element and b downwards from its highest, until they meet.
  SumSearch search;
  search.add_terms_of(a);
  search.add_terms_of(b);
  const int64_t gap = distance + b.range().end - b.element_bytes - a.range().begin;
  return search.find(gap - a.element_bytes + 1, gap + b.element_bytes - 1);
}

// Smaller strides stay within one step along the axis, and larger ones move by whole periods of it.
bool separates_alone(const Layout& a, const Layout& b, int axis) {
  const Dimension& along = a.dimensions[axis];
  if (along.stride * a.element_bytes != b.dimensions[axis].stride * b.element_bytes) return false;
  const int64_t step = magnitude(along.stride) * a.element_bytes;
  ByteRange cell;
  int64_t period = 0;
  for (const Layout* layout : {&a, &b}) {
    Layout inner{layout->element_bytes, {}};
    for (int index = 0; index < layout->dimensions.size(); ++index) {
      const Dimension& other = layout->dimensions[index];
      if (index == axis || other.length < 2) continue;
      const int64_t other_step = magnitude(other.stride) * layout->element_bytes;
      if (other_step < step) {
        inner.dimensions.push_back(other);
      } else {
        period = std::gcd(period, other_step);
      }
    }
    const ByteRange range = inner.range();
    cell = {std::min(cell.begin, range.begin), std::max(cell.end, range.end)};
  }
  const int64_t width = cell.end - cell.begin;
  return width <= step && (period == 0 || period - width >= step * (along.length - 1));
}

}  // namespace

bool Layout::empty() const {
  return std::any_of(dimensions.begin(), dimensions.end(), [](const Dimension& each) { return each.length == 0; });
}

bool Layout::overflows() const {
  if (empty()) return false;
  int64_t elements = 1;
  for (const Dimension& dimension : dimensions) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(dimension.stride, dimension.length - 1, &reach) || reach == INT64_MIN ||
        __builtin_add_overflow(elements, magnitude(reach), &elements)) {
      return true;
    }
  }
  return __builtin_mul_overflow(elements, element_bytes, &elements);
}

ByteRange Layout::range() const {
  if (empty()) return {};
  ByteRange range{0, element_bytes};
  for (const Dimension& dimension : dimensions) {
    (dimension.stride < 0 ? range.begin : range.end) += (dimension.length - 1) * dimension.stride * element_bytes;
  }
  return range;
}

bool Layout::nested() const {
  if (empty()) return true;
  Axes<Dimension> sorted;
  for (const Dimension& dimension : dimensions) {
    if (dimension.length > 1) sorted.push_back({dimension.length, magnitude(dimension.stride)});
  }
  insertion_sort(sorted.begin(), sorted.end(), [](Dimension a, Dimension b) { return a.stride < b.stride; });
  int64_t reach = 0;
  for (const Dimension& dimension : sorted) {
    if (dimension.stride <= reach) return false;
    reach += dimension.stride * (dimension.length - 1);
  }
  return true;
}

Sharing shares_bytes(const void* a, const Layout& a_layout, const void* b, const Layout& b_layout) {
  if (!ranges_meet(a, a_layout.range(), b, b_layout.range())) return Sharing::no;
  return shares_bytes_at(a_layout, b_layout, byte_distance(a, b));
}

bool separates(const Layout& a, const Layout& b, int axis) {
  if (separates_alone(a, b, axis)) return true;
  // Padded strides need a search. Two indices meet only if index zero meets a later one, since all steps are alike.
  const int64_t step = a.dimensions[axis].stride * a.element_bytes;
  if (step != b.dimensions[axis].stride * b.element_bytes) return false;
  for (Layout first : {a, b}) {
    first.dimensions[axis].length = 1;
    for (Layout later : {a, b}) {
      --later.dimensions[axis].length;
      if (shares_bytes_at(first, later, step) != Sharing::no) return false;
    }
  }
  return true;
}

}  // namespace sheaf::impl
