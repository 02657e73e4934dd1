// A transform of several axes as two simpler ones: that of its first axis, and that of the others.

#include <algorithm>

#include "backends/cpu/fft/plan/loops.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// One side of a transform of several axes: a stride for each axis, and then one for its columns, if it has any.
struct Side {
  Place place;
  Real real;
  int64_t item_step;
  std::vector<int64_t> strides;
  bool cold;
  bool split = false;
};

// The other axes go first, except in a real inverse, whose halved axis must come last. Between the two parts is a
// complex array. A small one is a temporary that stays in cache; a large one is the output, or an input that may be
// destroyed.
class AxesPlanner {
 public:
  AxesPlanner(Builder& builder, const Task& task)
      : builder_(builder), task_(task), first_axis_first_(task.kind == FftKind::real_inverse) {
    for (size_t axis = 0; axis < task.axes.size(); ++axis) {
      extents_.push_back(first_axis_first_ && axis > 0 ? task.axes[axis].in_extent : task.out_extent(axis));
      in_.strides.push_back(task.axes[axis].in_stride);
      out_.strides.push_back(task.axes[axis].out_stride);
    }
    for (const Loop& columns : task.loops) {
      extents_.push_back(columns.count);
      in_.strides.push_back(columns.in_step);
      out_.strides.push_back(columns.out_step);
    }
    between_ = dense_side();
    item_bytes_ = between_.item_step;
    block_ = builder.block_of(task.items, item_bytes_);
    const KernelCosts& costs = builder.costs;
    in_own_memory_ = item_bytes_ > costs.of_level2(costs.table.staged_item) && can_use_own_memory();
    if (in_own_memory_) between_ = first_axis_first_ ? in_ : out_;
    Side revisited = between_;
    revisited.cold = item_bytes_ > costs.of_level2(costs.table.revisited);
    between_.cold |= revisited.cold;

    const FftAxis& axis = task.axes[0];
    const size_t axes = task.axes.size();
    earlier_ =
        first_axis_first_ ? first_axis(in_, between_, axis.in_extent) : part(in_, between_, 1, axes, axis.in_extent);
    later_ = first_axis_first_ ? part(revisited, out_, 1, axes, axis.length)
                               : first_axis(revisited, out_, in_own_memory_ ? axis.in_extent : axis.length);
  }

  double cost() const { return task_cost(builder_, earlier_) + task_cost(builder_, later_); }

  StepPtr plan() const {
    if (task_.has_columns() && item_bytes_ > builder_.costs.table.thread_bytes && !can_use_own_memory()) {
      const int64_t width = kLeastPanelRowBytes / builder_.element_bytes;
      if (task_.loops[0].count > 2 * width) return plan_panels(builder_, task_, width);
    }
    auto chain = std::make_unique<Chain>(task_.items, block_);
    const Place between = in_own_memory_ ? between_.place : chain->reserve(item_bytes_);
    chain->add(kIn, between, plan_task(builder_, earlier_));
    // Rows that padding adds are zero, and stay so.
    if (const FftAxis& axis = task_.axes[0]; !first_axis_first_ && !in_own_memory_ && axis.in_extent < axis.length) {
      const int64_t known_bytes = axis.in_extent * between_.strides[0];
      chain->add_once(between + known_bytes, zeroing(item_bytes_, item_bytes_ - known_bytes));
    }
    chain->add(between, kOut, plan_task(builder_, later_));
    return chain;
  }

 private:
  bool can_use_own_memory() const {
    if (task_.aliasing == Conditions::by_item) return false;
    if (!first_axis_first_) return !task_.converts_out();
    return task_.destroy_input && !task_.converts_in() && task_.axes[0].in_extent == task_.axes[0].length;
  }

  Side dense_side() const {
    Side side{{Place::temporary}, builder_.real, builder_.element_bytes, extents_, false};
    for (size_t axis = extents_.size(); axis-- > 0;) {
      if (axis == 0) side.item_step = pitch_for(side.item_step);
      side.strides[axis] = side.item_step;
      side.item_step = capped_product(side.item_step, extents_[axis]);
    }
    return side;
  }

  // Rows start on a vector, and spread over the sets of the cache.
  int64_t pitch_for(int64_t row_bytes) const {
    const auto enclosing = static_cast<int64_t>(std::bit_ceil<uint64_t>(row_bytes));
    return CacheSets::spread(round_up(row_bytes, std::min<int64_t>(builder_.sets[0].vector_bytes, enclosing)));
  }

  // The transform of the axes [first, last), in loops over the others.
  Task part(const Side& from, const Side& to, size_t first, size_t last, int64_t rows) const {
    Task part = task_;
    part.in_real = from.real;
    part.out_real = to.real;
    part.split_in = from.split;
    part.split_out = to.split;
    part.items = {block_, from.item_step, to.item_step};
    part.cold_in = from.cold;
    part.cold_out = to.cold && from.place.base != to.place.base;
    part.destroy_input |= from.place.base != Place::in;
    if (from.place.base == to.place.base) {
      part.aliasing = Conditions::by_line;
    } else if (from.place.base == Place::temporary || to.place.base == Place::temporary) {
      part.aliasing = Conditions::apart;
    }
    part.axes.clear();
    part.loops.clear();
    for (size_t axis = 0; axis < extents_.size(); ++axis) {
      if (axis >= first && axis < last) {
        const FftAxis& whole = task_.axes[axis];
        part.axes.push_back({whole.length, axis == 0 ? rows : whole.in_extent, from.strides[axis], to.strides[axis]});
      } else {
        add_loop(part.loops, {axis == 0 ? rows : extents_[axis], from.strides[axis], to.strides[axis]});
      }
    }
    return part;
  }

  static void add_loop(std::vector<Loop>& loops, Loop loop) {
    if (loop.count == 1) return;
    if (!loops.empty() && continues(loop.count, loop.in_step, loops.back().in_step) &&
        continues(loop.count, loop.out_step, loops.back().out_step)) {
      loop.count *= loops.back().count;
      loops.pop_back();
    }
    loops.push_back(loop);
  }

  Task first_axis(const Side& from, const Side& to, int64_t rows) const {
    Task task = part(from, to, 0, 1, rows);
    task.kind = task_.is_inverse() ? FftKind::inverse : FftKind::forward;
    task.scale = 1;
    task.destroy_input = false;  // its rows of padding are zeroed only once
    return task;
  }

  Builder& builder_;
  const Task& task_;
  bool first_axis_first_;
  std::vector<int64_t> extents_;  // of the array between
  Side in_{kIn, task_.in_real, task_.items.in_step, {}, task_.cold_in, task_.split_in};
  Side out_{kOut, task_.out_real, task_.items.out_step, {}, task_.cold_out, task_.split_out};
  Side between_;
  int64_t item_bytes_, block_;
  bool in_own_memory_;
  Task earlier_, later_;
};

Schedule estimate_axis_by_axis(Builder& builder, const Task& task) {
  if (task.axes.size() == 1 || task.has_other_loops()) return {};
  return {AxesPlanner(builder, task).cost()};
}

StepPtr plan_axis_by_axis(Builder& builder, const Task& task, const Schedule& /*schedule*/) {
  return AxesPlanner(builder, task).plan();
}

}  // namespace

constinit const Way<Task> kAxisByAxis{"fft.simd/axis-by-axis", estimate_axis_by_axis, plan_axis_by_axis};

}  // namespace sheaf::impl::cpu::fft
