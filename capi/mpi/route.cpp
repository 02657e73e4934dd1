#include "route.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sheaf::distributed {
namespace {

// Builds a route phase by phase, in the direction in which a halved axis comes first. For a real inverse that is from
// the output back to the input.
class RouteBuilder {
 public:
  // `processes` may hold data on the way, each at most the fraction `largest_share` if that is possible.
  RouteBuilder(const Transform& transform, const Tiling& start, Order order, std::vector<int> processes,
               double largest_share)
      : end_shape_(transform.kind == SHEAF_FFT_REAL_INVERSE ? transform.in_shape : transform.out_shape),
        halved_(transform.halved()),
        pending_(transform.axis_set()),
        early_(transform.before_twiddles),
        late_(early_ << 1),
        order_(std::move(order)),
        processes_(std::move(processes)),
        allowance_(kImbalance * largest_share) {
    if (transform.kind == SHEAF_FFT_REAL_INVERSE) std::swap(early_, late_);
    const AxisSet whole = start.whole_axes();
    add_phase(start, (halved_ & ~whole) == 0 ? whole : 0);
  }

  const Tiling& latest() const { return route_.back().after; }

  // Adds phases until only axes of `left_for_last` are pending. Each takes as many axes as leave its boxes balanced.
  void transform_all_but(AxisSet left_for_last, AxisSet cut_at_end) {
    left_for_last &= ~early_;
    while ((pending_ & ~left_for_last) != 0) {
      // Cutting an axis that is whole so far keeps the other cuts, and so the exchange stays among few processes. If
      // the output is cut there too, so does the next exchange.
      Order preferred = order_;
      const AxisSet whole = latest().whole_axes();
      std::ranges::stable_sort(preferred, {}, [&](int axis) {
        return !has(whole, axis) ? 2 : has(cut_at_end, axis) ? 0 : 1;
      });

      AxisSet axes = pending_ & halved_;
      Tiling tiling;
      if (axes != 0) tiling = regroup(latest(), axes, preferred, processes_);
      for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
        if (!has(ready() & ~left_for_last & ~axes, *axis)) continue;
        Tiling wider = regroup(latest(), axes | only(*axis), preferred, processes_);
        if (axes != 0 && wider.largest_share() > std::max(allowance_, tiling.largest_share())) continue;
        axes |= only(*axis);
        tiling = std::move(wider);
      }
      add_phase(tiling, axes);
    }
  }

  Route finish_at(const Tiling& end) {
    if (pending_ == 0 && latest() == end) return std::move(route_);
    // With all axes whole at the end, one pass there does the work of two.
    if (pending_ != 0 && (route_[0].axes & ~end.whole_axes()) == 0 && route_.size() == 1 && early_ == 0) {
      pending_ |= std::exchange(route_[0].axes, 0);
      route_[0].after = route_[0].before;
    }
    add_phase(end.resized(pending_, latest().shape), pending_);
    return std::move(route_);
  }

 private:
  AxisSet ready() const { return (pending_ & early_) != 0 ? pending_ & ~late_ : pending_; }

  void add_phase(const Tiling& tiling, AxisSet axes) {
    axes &= ready();
    pending_ &= ~axes;
    route_.push_back({axes, tiling, tiling.resized(axes, end_shape_)});
  }

  const List& end_shape_;
  AxisSet halved_, pending_;
  AxisSet early_, late_;  // the two parts of a split axis, which take their turns in this order and in different phases
  Order order_;
  std::vector<int> processes_;
  double allowance_;
  Route route_;
};

// How many parts each axis is cut into. Of the grids with the smallest boxes, pencils take the squarest.
List grid_counts(const Transform& transform, const List& shape, bool pencils, int process_count) {
  Order axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() > 1) std::erase_if(axes, [&](int axis) { return has(transform.halved(), axis); });
  List counts(shape.size(), 1);
  counts[axes[0]] = process_count;
  if (!pencils || axes.size() == 1) return counts;

  const auto cost = [&](int64_t rows) {
    const int64_t columns = process_count / rows;
    return std::pair(((shape[axes[0]] + rows - 1) / rows) * ((shape[axes[1]] + columns - 1) / columns), rows + columns);
  };
  for (int rows = process_count; rows > 0; --rows) {
    if (process_count % rows == 0 && cost(rows) < cost(counts[axes[0]])) counts[axes[0]] = rows;
  }
  counts[axes[1]] = process_count / counts[axes[0]];
  return counts;
}

double largest_share(const Route& route) {
  double share = 0;
  for (const Phase& phase : route) share = std::max({share, phase.before.largest_share(), phase.after.largest_share()});
  return share;
}

}  // namespace

Route find_route(const Transform& transform, const Tiling& in, const Tiling& out, const Order& order) {
  const bool backwards = transform.kind == SHEAF_FFT_REAL_INVERSE;
  const Tiling &start = backwards ? out : in, &end = backwards ? in : out;
  // A process that holds nothing at either end gets no work in between.
  std::vector<int> processes;
  for (int process = 0; process < std::ssize(in.boxes); ++process) {
    if (!in.boxes[process].empty() || !out.boxes[process].empty()) processes.push_back(process);
  }
  RouteBuilder builder(transform, start, order, std::move(processes),
                       std::max(in.largest_share(), out.largest_share()));
  builder.transform_all_but(end.whole_axes(), ~end.whole_axes());
  Route route = builder.finish_at(end);
  if (backwards) {
    std::ranges::reverse(route);
    for (Phase& phase : route) std::swap(phase.before, phase.after);
  }
  return route;
}

std::optional<SplitRoute> find_split_route(const Transform& transform, const Tiling& in, const Tiling& out,
                                           const Order& order, const Route& unsplit) {
  const double to_beat = largest_share(unsplit) / kImbalance;
  if (to_beat <= std::max(in.largest_share(), out.largest_share())) return std::nullopt;
  const std::optional<Split> split = find_split(transform);
  if (!split) return std::nullopt;
  SplitRoute found{*split, split->in.aligned(in), split->out.aligned(out), {}};
  found.route =
      find_route(split->view, split->in.view(found.in), split->out.view(found.out), split->in.view_order(order));
  if (largest_share(found.route) >= to_beat) return std::nullopt;
  return found;
}

std::pair<Tiling, Tiling> suggest_tilings(const Transform& transform, bool pencils, bool same_cuts, int process_count) {
  const bool backwards = transform.kind == SHEAF_FFT_REAL_INVERSE;
  const List& start_shape = backwards ? transform.out_shape : transform.in_shape;
  const List& end_shape = backwards ? transform.in_shape : transform.out_shape;
  const List counts = grid_counts(transform, start_shape, pencils, process_count);
  const Tiling start = grid(start_shape, counts);
  Tiling end = grid(end_shape, counts);
  if (!same_cuts && product(start_shape) != 0 && product(end_shape) != 0) {
    Order row_major(start_shape.size());
    std::vector<int> processes(process_count);
    std::iota(row_major.begin(), row_major.end(), 0);
    std::iota(processes.begin(), processes.end(), 0);
    RouteBuilder builder(transform, start, std::move(row_major), std::move(processes), start.largest_share());
    builder.transform_all_but(0, 0);
    // With too few lines to go round, boxes that span them would gather the array on a few processes.
    constexpr double kLargestGrowth = 1.5;
    const bool gathers = builder.latest().largest_share() > kLargestGrowth * end.largest_share();
    if (!gathers || !find_split(transform)) end = builder.latest();
  }
  return backwards ? std::pair(end, start) : std::pair(start, end);
}

}  // namespace sheaf::distributed
