#include "schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace sheaf::distributed {
namespace {

// MPI pays for each run of a message about as much as for copying this many bytes.
constexpr int64_t kShortestRunBytes = 256;

// A process's box, as it lies in memory between two steps.
struct Array {
  ElementType type;
  Box box;
  List strides;

  // The block that holds `part` of the box.
  Block block(const Box& part, int peer) const {
    Block found{peer, part.extents, strides};
    for (int axis = 0; axis < box.rank(); ++axis) found.offset += (part.first[axis] - box.first[axis]) * strides[axis];
    return found;
  }

  Array view(const Fold& fold) const { return {type, fold.view(box), fold.view_strides(strides)}; }

  Operand entire() const { return {type, box.empty() ? std::vector<Block>() : std::vector{block(box, 0)}}; }

  // The box, divided among the processes of another tiling.
  Operand by_peer(const Tiling& other) const {
    Operand operand{type, {}};
    for (int peer = 0; peer < std::ssize(other.boxes); ++peer) {
      if (meet(box, other.boxes[peer])) operand.blocks.push_back(block(intersection(box, other.boxes[peer]), peer));
    }
    return operand;
  }
};

Array dense(ElementType type, const Box& box, const Order& order) {
  return {type, box, dense_strides(box.extents, order)};
}

// How many elements of a block are contiguous when they are listed in that order.
int64_t run_length(const List& extents, const List& strides, const Order& order) {
  int64_t run = 1;
  for (auto axis = order.rbegin(); axis != order.rend() && (extents[*axis] == 1 || strides[*axis] == run); ++axis) {
    run *= extents[*axis];
  }
  return run;
}

// The same blocks, each dense, one after the other.
Operand packed(Operand operand, const Order& order) {
  int64_t offset = 0;
  for (Block& block : operand.blocks) {
    block.strides = dense_strides(block.extents, order);
    block.offset = std::exchange(offset, offset + product(block.extents));
  }
  return operand;
}

// Whether a transform can write each item of its output over the same item of its input.
bool works_in_place(const Step& step) {
  if (step.kind != Step::transform || step.from.type != step.to.type) return false;
  if (step.from.blocks.empty()) return true;
  const Block &from = step.from.blocks[0], &to = step.to.blocks[0];
  return from.extents == to.extents && from.strides == to.strides;
}

class Scheduler {
 public:
  Scheduler(const Transform& transform, const Distribution& in, const Distribution& out, int process, bool on_device)
      : transform_(transform),
        in_(in),
        out_(out),
        process_(process),
        on_device_(on_device),
        current_{transform.type_after(0), in.tiling.boxes[process], in.strides},
        output_{transform.type_after(transform.axis_set()), out.tiling.boxes[process], out.strides} {}

  Schedule make() {
    if (product(transform_.out_shape) == 0) return {};
    if (product(transform_.in_shape) == 0) {
      steps_.push_back({Step::clear, output_.entire(), output_.entire()});
    } else {
      follow(find_route(transform_, in_.tiling, out_.tiling, in_.order));
    }
    return with_places();
  }

 private:
  void follow(const Route& route) {
    if (route.size() == 1) return advance(Step::transform, output_, route[0].axes);
    const bool converts = current_.type != current_.type.widened();
    if (converts) advance(Step::copy, dense(current_.type.widened(), current_.box, in_.order));
    const Array last = converts ? dense(output_.type.widened(), output_.box, out_.order) : output_;
    if (const auto split = find_split_route(transform_, in_.tiling, out_.tiling, in_.order, route)) {
      run_split(*split, last);
    } else {
      run_phases(route, in_.order, out_.order, last);
    }
    if (converts) advance(Step::copy, output_);
  }

  // Where the caller's cuts are not aligned, one more exchange moves the ends of the boxes to their neighbours.
  void run_split(const SplitRoute& found, const Array& last) {
    const Split& split = found.split;
    if (found.in != in_.tiling) {
      exchange(in_.tiling, found.in, dense(current_.type, found.in.boxes[process_], in_.order), in_.order);
    }
    const bool ends_aligned = found.out == out_.tiling;
    const Array result = ends_aligned ? last : dense(last.type, found.out.boxes[process_], out_.order);
    view_ = split.view;
    current_ = current_.view(split.in);
    run_phases(found.route, split.in.view_order(in_.order), split.out.view_order(out_.order), result.view(split.out));
    current_ = result;
    if (!ends_aligned) exchange(found.out, out_.tiling, last, out_.order);
  }

  // What the transforming steps see.
  const Transform& seen() const { return view_ ? *view_ : transform_; }

  void run_phases(const Route& route, const Order& in_order, const Order& out_order, const Array& last) {
    AxisSet done = 0;
    for (size_t index = 0; index + 1 < route.size(); ++index) {
      const Phase &phase = route[index], &next = route[index + 1];
      const bool ends = index + 2 == route.size();
      // A transform can change the order of the axes as it writes, so the one before the output's exchange does.
      const Order& order = ends && next.axes == 0 ? out_order : in_order;
      done |= phase.axes;
      const ElementType type = seen().type_after(done).widened();
      if (phase.axes != 0) advance(Step::transform, dense(type, phase.after.boxes[process_], order), phase.axes);
      if (const AxisSet axis = phase.axes & seen().before_twiddles; axis != 0) {
        advance(Step::twiddle, current_, axis);
        steps_.back().first_column = current_.box.first[std::countr_zero(axis) + 1];
      }
      Array arriving = dense(type, next.before.boxes[process_], order);
      if (ends && (next.axes == 0 || can_arrive_at(last, arriving, phase.after, order))) arriving = last;
      exchange(phase.after, next.before, arriving, order);
    }
    if (route.back().axes != 0) advance(Step::transform, last, route.back().axes);
  }

  // Whether the last exchange should deliver to where the last transform can then work in place.
  bool can_arrive_at(const Array& last, const Array& arriving, const Tiling& senders, const Order& order) const {
    // The output may share memory with the input, which an exchange must not write while it reads.
    if (steps_.empty()) return false;
    return last.type == arriving.type && last.box == arriving.box && !needs_packing(last.by_peer(senders), order);
  }

  bool needs_packing(const Operand& operand, const Order& order) const {
    return std::ranges::any_of(operand.blocks, [&](const Block& block) {
      const int64_t run = run_length(block.extents, block.strides, order);
      return block.peer != process_ && run < product(block.extents) &&
             (on_device_ || run * operand.type.bytes() < kShortestRunBytes);
    });
  }

  void advance(Step::Kind kind, const Array& next, AxisSet axes = 0) {
    steps_.push_back({kind, current_.entire(), next.entire(), axes});
    current_ = next;
  }

  void exchange(const Tiling& senders, const Tiling& receivers, const Array& next, const Order& order) {
    const Operand from = current_.by_peer(receivers), to = next.by_peer(senders);
    const bool packs = needs_packing(from, order), unpacks = needs_packing(to, order);
    const Operand sent = packs ? packed(from, order) : from, received = unpacks ? packed(to, order) : to;
    if (packs) steps_.push_back({Step::copy, from, sent});
    steps_.push_back({Step::exchange, sent, received, 0, order});
    if (unpacks) steps_.push_back({Step::copy, received, to});
    current_ = next;
  }

  // Whether the first step may write to the output's memory, which may be the input's too. One call of Sheaf gets that
  // right, but in place it would take a third buffer unless each line stays where it is.
  bool first_step_may_write_output() const {
    const Step& step = steps_[0];
    if (step.kind != Step::transform) return false;
    if ((transform_.flags & SHEAF_IN_PLACE) == 0 || step.from.blocks.empty()) return true;
    for (int axis = 0; axis < seen().rank(); ++axis) {
      const Block &from = step.from.blocks[0], &to = step.to.blocks[0];
      const bool moves = from.strides[axis] * step.from.type.bytes() != to.strides[axis] * step.to.type.bytes();
      if (moves && from.extents[axis] > 1 && !has(seen().halved(), axis)) return false;
    }
    return true;
  }

  // Goes back from the output. Each result but the last is dense, and lies in the output if there is room, else in a
  // buffer. That keeps the memory that an execution touches small.
  Schedule with_places() {
    const List& extents = output_.box.extents;
    const bool has_no_gaps =
        run_length(extents, output_.strides, order_of(extents, output_.strides)) == product(extents);
    // A 16-bit output need not be aligned for the wider type.
    const int64_t output_room = has_no_gaps && output_.type == output_.type.widened() ? output_.entire().bytes() : 0;

    Schedule schedule;
    steps_.back().to.place = kOutput;
    for (size_t index = steps_.size() - 1; index > 0; --index) {
      Step& step = steps_[index];
      const int64_t bytes = steps_[index - 1].to.bytes();
      const bool may_use_output = index > 1 || first_step_may_write_output();
      Place place = step.to.place == kFirstBuffer ? kSecondBuffer : kFirstBuffer;
      if (works_in_place(step) && (step.to.place != kOutput || may_use_output)) {
        place = step.to.place;
      } else if (step.to.place != kOutput && may_use_output && bytes <= output_room) {
        place = kOutput;
      }
      step.from.place = steps_[index - 1].to.place = place;
      if (place == kOutput) continue;
      int64_t& size = schedule.buffer_bytes[place - kFirstBuffer];
      size = std::max(size, bytes);
    }
    schedule.view = view_;
    schedule.steps = std::move(steps_);
    return schedule;
  }

  const Transform& transform_;
  const Distribution &in_, &out_;
  int process_;
  bool on_device_;
  Array current_, output_;
  std::optional<Transform> view_;
  std::vector<Step> steps_;
};

}  // namespace

int64_t Operand::bytes() const {
  int64_t elements = 0;
  for (const Block& block : blocks) elements += product(block.extents);
  return elements * type.bytes();
}

Schedule make_schedule(const Transform& transform, const Distribution& in, const Distribution& out, int process,
                       bool on_device) {
  return Scheduler(transform, in, out, process, on_device).make();
}

}  // namespace sheaf::distributed
