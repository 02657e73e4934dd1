#include <algorithm>

#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// One side of a transform of several axes: a stride for each axis, and then one for its columns, if it has any.
struct Side {
  Place place;
  Real real;
  int64_t item_step;
  std::vector<int64_t> strides;
  bool cold;
};

// Splits a transform into that of its first axis and that of the others. The complex array between the two holds
// whole transforms of the others, except in a real inverse, where the first axis must go first.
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
  }

  StepPtr plan() {
    Side between = dense_side();
    const int64_t item_bytes = between.item_step;
    if (task_.has_columns() && item_bytes > tuning::kThreadBytes && !can_use_own_memory()) {
      const int64_t width = tuning::kLeastPanelRowBytes / builder_.element_bytes;
      if (task_.loops[0].count > 2 * width) return plan_panels(builder_, task_, width);
    }
    const bool in_own_memory = item_bytes > tuning::staged_item_bytes() && can_use_own_memory();
    block_ = block_of(task_.items, item_bytes);
    auto chain = std::make_unique<Chain>(task_.items, block_);
    if (in_own_memory) {
      between = first_axis_first_ ? in_ : out_;
    } else {
      between.place = chain->reserve(item_bytes);
    }
    Side revisited = between;
    revisited.cold = item_bytes > tuning::warm_bytes();
    between.cold |= revisited.cold;

    const FftAxis& axis = task_.axes[0];
    if (first_axis_first_) {
      chain->add(kIn, between.place, first_axis(in_, between, axis.in_extent));
      chain->add(between.place, kOut, other_axes(revisited, out_, axis.length));
      return chain;
    }
    // Rows that padding adds are zero, and stay so.
    chain->add(kIn, between.place, other_axes(in_, between, axis.in_extent));
    if (!in_own_memory && axis.in_extent < axis.length) {
      const int64_t known_bytes = axis.in_extent * between.strides[0];
      chain->add_once(between.place + known_bytes, zeroing(item_bytes, item_bytes - known_bytes));
    }
    chain->add(between.place, kOut, first_axis(revisited, out_, in_own_memory ? axis.in_extent : axis.length));
    return chain;
  }

 private:
  bool can_use_own_memory() const {
    if (task_.aliasing == Conditions::by_item) return false;
    if (!first_axis_first_) return task_.out_real == builder_.real;
    return task_.destroy_input && task_.in_real == builder_.real && task_.axes[0].in_extent == task_.axes[0].length;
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

  // Rows start on a vector.
  int64_t pitch_for(int64_t row_bytes) const {
    const auto enclosing = static_cast<int64_t>(std::bit_ceil<uint64_t>(row_bytes));
    return uncongested(round_up(row_bytes, std::min<int64_t>(builder_.sets[0].vector_bytes, enclosing)));
  }

  // The transform of the axes [first, last), in loops over the others.
  Task part(const Side& from, const Side& to, size_t first, size_t last, int64_t rows) const {
    Task part = task_;
    part.in_real = from.real;
    part.out_real = to.real;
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

  StepPtr first_axis(const Side& from, const Side& to, int64_t rows) const {
    Task task = part(from, to, 0, 1, rows);
    task.kind = task_.is_inverse() ? FftKind::inverse : FftKind::forward;
    task.scale = 1;
    task.destroy_input = false;  // its rows of padding are zeroed only once
    return plan_task(builder_, task);
  }

  StepPtr other_axes(const Side& from, const Side& to, int64_t rows) const {
    return plan_task(builder_, part(from, to, 1, task_.axes.size(), rows));
  }

  Builder& builder_;
  const Task& task_;
  bool first_axis_first_;
  std::vector<int64_t> extents_;  // of the array between
  Side in_{kIn, task_.in_real, task_.items.in_step, {}, task_.cold_in};
  Side out_{kOut, task_.out_real, task_.items.out_step, {}, task_.cold_out};
  int64_t block_ = 1;
};

}  // namespace

StepPtr plan_axes(Builder& builder, const Task& task) { return AxesPlanner(builder, task).plan(); }

}  // namespace sheaf::impl::cpu::fft
