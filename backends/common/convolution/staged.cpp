#include <bit>
#include <vector>

#include "backends/common/convolution/composed.hpp"
#include "backends/common/dense_copy.hpp"

namespace sheaf::impl {
namespace {

// Along one axis, each segment has `step` outputs, and the last one also has those that remain.
struct AxisSegments {
  int axis = 0;
  int64_t count = 1, step = 0;
};

// Takes the outermost axis that is long enough, and along which an output overwrites only inputs of its own index.
AxisSegments segments_of(const ConvolutionProblem& problem, const Planner& planner) {
  // The copies that are held at one time are as large as four segments, so fewer would save nothing.
  constexpr int64_t kLeastSegments = 5;
  // A device's chunks are larger than it takes to keep it busy.
  constexpr int64_t kMostSegmentBytes = 32 << 20;
  if (problem.overlap == Overlap::any || !problem.batch.empty()) return {};
  const int64_t bytes = std::min(planner.backend().traits().chunk_bytes, kMostSegmentBytes);
  // A power of two fills the lanes of a plan that takes tiles side by side.
  const int64_t fitting = bytes / problem.type.bytes() / problem.tile_size();
  const auto for_each_thread = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(fitting, 1)));
  for (int index = 0; index < problem.axes.size(); ++index) {
    const ConvolutionAxis& axis = problem.axes[index];
    // A segment is no shorter than the kernel's reach, so only its neighbours read what it overwrites. The FFT of a
    // lone tile may skip its padding, which could change the roundings.
    const int64_t tiles =
        std::max({ceil_div(for_each_thread * planner.threads(), problem.tile_count() / axis.tiles()),
                  ceil_div(axis.length - axis.kept, axis.kept), int64_t{planner.reproducible() ? 2 : 1}});
    const int64_t count = axis.out_extent / axis.kept / tiles;
    if (count >= kLeastSegments && separates(problem.in_layout(), problem.out_layout(), index)) {
      return {index, count, tiles * axis.kept};
    }
  }
  return {};
}

// Copies the input of one segment, and convolves the copy in the tiles that the whole problem has.
class StagedSegment {
 public:
  StagedSegment(ConvolutionProblem problem, const AxisSegments& segments, int64_t number, const Planner& planner) {
    ConvolutionAxis& axis = problem.axes[segments.axis];
    const int64_t extent = axis.in_extent;
    const int64_t start = number * segments.step;
    int64_t begin = 0;
    if (segments.count > 1) {
      axis.out_extent = number + 1 < segments.count ? segments.step : axis.out_extent - start;
      const int64_t first = start + axis.first;
      const int64_t end = first + (axis.tiles() - 1) * axis.kept + axis.length;
      begin = problem.periodic ? first : std::max<int64_t>(first, 0);
      axis.in_extent = (problem.periodic ? end : std::min(end, extent)) - begin;
      axis.first = first - begin;
      if (!problem.type.complex && segments.step * axis.out_stride % 2 != 0) problem.complex_aligned = false;
    }
    const Layout original = problem.in_layout();
    const DenseCopy copy(original, problem.type);
    bytes_ = copy.bytes;
    planner.backend().require_memory(bytes_);

    // What lies beyond an end of a periodic input comes from the other end.
    const int along = problem.batch.size() + segments.axis;
    for (const int64_t period : {-1, 0, 1}) {
      const int64_t from = std::max<int64_t>(begin - period * extent, 0);
      const int64_t to = std::min(begin + axis.in_extent - period * extent, extent);
      if (from >= to) continue;
      Layout piece = original;
      piece.dimensions[along].length = to - from;
      for (Dimension& dimension : piece.dimensions) {
        if (dimension.stride == 0) dimension.length = 1;
      }
      pieces_.push_back(
          {planner.plan_child(copy_problem(piece, original, problem.type, copy.layout, problem.type)),
           (from - start) * axis.in_stride * problem.type.bytes(),
           (from + period * extent - begin) * copy.layout.dimensions[along].stride * problem.type.bytes()});
    }

    const Dimension* dense = copy.layout.dimensions.begin();
    for (ConvolutionBatchAxis& each : problem.batch) each.in_stride = dense++->stride;
    for (ConvolutionAxis& each : problem.axes) each.in_stride = dense++->stride;
    problem.overlap = Overlap::none;
    child_ = planner.try_direct_child(problem);
  }

  int64_t bytes() const { return bytes_; }
  const ConvolutionPlan& child() const { return *child_; }
  const PlanBase& first_copy() const { return *pieces_.front().copy; }
  int64_t workspace_bytes() const {
    int64_t bytes = child_->workspace_bytes();
    for (const Piece& piece : pieces_) bytes = std::max(bytes, piece.copy->workspace_bytes());
    return bytes;
  }

  // `in` is the input at the index of the segment's first output.
  void stage(const void* in, std::byte* staged, const Context& context) const {
    for (const Piece& piece : pieces_) {
      piece.copy->execute(copy_operands(advanced(in, piece.in_offset), staged + piece.staged_offset), context);
    }
  }

 private:
  struct Piece {
    PlanPtr<MatrixProblem> copy;
    int64_t in_offset, staged_offset;  // in bytes
  };

  std::vector<Piece> pieces_;
  PlanPtr<ConvolutionProblem> child_;
  int64_t bytes_ = 0;
};

// Each segment is staged before the one in front of it is written. The last is staged at the outset, since it may wrap
// around to the first; the others take turns in two buffers.
class StagedConvolutionPlan final : public ComposedPlan<ConvolutionProblem> {
 public:
  StagedConvolutionPlan(const ConvolutionProblem& problem, const AxisSegments& segments, const Planner& planner)
      : last_(segments.count - 1),
        step_bytes_(segments.step * problem.axes[segments.axis].out_stride * problem.type.bytes()) {
    kinds_.emplace_back(problem, segments, last_, planner);
    reserve_workspace(kinds_[0].bytes());
    if (last_ > 0) {
      for (const int64_t number : {0, 1}) kinds_.emplace_back(problem, segments, number, planner);
      for (int64_t& offset : turn_offsets_) offset = reserve_workspace(segment(1).bytes());
    }
    int64_t children_bytes = 0;
    for (const StagedSegment& kind : kinds_) {
      children_bytes = std::max(children_bytes, kind.workspace_bytes());
      if (kind.child().needs_complex_alignment()) require_complex_alignment();
    }
    children_offset_ = reserve_workspace(children_bytes);
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    const void* spectrum = advanced(operands.spectrum, operands.chunk[kSpectrumStep]);
    const auto staged = [&](int64_t number) {
      return context.workspace + (number == last_ ? 0 : turn_offsets_[number % 2]);
    };
    const auto stage = [&](int64_t number) {
      segment(number).stage(advanced(operands.in, operands.chunk[0] + number * step_bytes_), staged(number), children);
    };
    stage(last_);
    if (last_ > 0) stage(0);
    for (int64_t number = 0; number <= last_; ++number) {
      if (number + 1 < last_) stage(number + 1);
      void* out = advanced(operands.out, operands.chunk[1] + number * step_bytes_);
      segment(number).child().execute({staged(number), out, spectrum}, children);
    }
  }

 private:
  const StagedSegment& segment(int64_t number) const { return kinds_[number == last_ ? 0 : number == 0 ? 1 : 2]; }

  std::string details() const override {
    const StagedSegment& usual = kinds_.back();
    return (last_ > 0 ? text(last_ + 1, " segments: ") : "") + in_order({&usual.first_copy(), &usual.child()});
  }

  int64_t last_, step_bytes_;
  std::vector<StagedSegment> kinds_;  // the last segment, and then, if there are more, the first and any other
  int64_t turn_offsets_[2] = {}, children_offset_ = 0;
};

}  // namespace

Attempt<ConvolutionProblem> plan_staged_convolution(const ConvolutionProblem& problem, const Planner& planner) {
  ConvolutionProblem item = problem;
  Axes<LoopAxis> loops;
  if (problem.overlap != Overlap::any) {
    for (const ConvolutionBatchAxis& axis : problem.batch) loops.push_back(problem.loop_along(axis));
    item.batch.truncate(0);
  }
  const Chunks chunks(loops, DenseCopy(item.in_layout(), problem.type).bytes, planner);
  return plan_in_chunks<ConvolutionProblem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    ConvolutionProblem chunk = item;
    for (int loop = 0; loop < loops.size(); ++loop) {
      ConvolutionBatchAxis axis = problem.batch[loop];
      axis.length = chunks.length(loop, is_short);
      if (axis.length > 1) chunk.batch.push_back(axis);
      if (chunks.count() > 1 && loops[loop].step[1] % (2 * bytes_of(problem.type.real)) != 0) {
        chunk.complex_aligned = false;
      }
    }
    return inner.make<StagedConvolutionPlan>(chunk, segments_of(chunk, inner), inner);
  });
}

}  // namespace sheaf::impl
