// A signal is cut into segments, which threads may take, and a segment's frames go through the FFT and into the signal
// a group at a time. The frames that reach into a segment from the one before are transformed for both.
#include <algorithm>

#include "backends/common/stages.hpp"
#include "backends/common/stft/composed.hpp"

namespace sheaf::impl {
namespace {

// A cell is the `hop` samples from the start of a frame.
struct Segments {
  Segments(const StftProblem& problem, const Planner& planner)
      : overlap(ceil_div(problem.window_length, problem.hop)),
        all_cells(ceil_div(problem.lead + problem.samples, problem.hop)),
        frame_bytes(capped_product(problem.fft_length, bytes_of(problem.precision))) {
    // Whole vectors of frames, for the kernels that keep one in each lane.
    constexpr int64_t kFrameGroup = 16;
    // The frames that are transformed twice are then one in this many.
    constexpr int64_t kCellsPerSharedFrame = 64;
    group = std::max<int64_t>(stage_bytes(planner) / frame_bytes, 1);
    group = std::min(group > kFrameGroup ? group - group % kFrameGroup : group, problem.frames);
    const int64_t shared = overlap - 1;
    cells =
        std::min(round_up(capped_product(std::max<int64_t>(shared, 1), kCellsPerSharedFrame) + shared, group) - shared,
                 all_cells);
    if (group == problem.frames) cells = all_cells;
  }

  int64_t count() const { return ceil_div(all_cells, cells); }

  int64_t overlap, all_cells, frame_bytes;
  int64_t group;  // of frames
  int64_t cells;  // of a segment
};

class InverseStftStages final : public ComposedPlan<StftProblem> {
 public:
  InverseStftStages(const StftProblem& problem, const Segments& segments, Chunk chunk, const Planner& planner)
      : segments_(segments),
        frames_(problem.frames),
        items_(chunk.items),
        frame_step_(problem.frame_stride * problem.spectra_type().bytes()),
        cell_step_(problem.hop * problem.sample_stride * bytes_of(problem.precision)) {
    const Real real = problem.precision;
    OverlapAdd add{.samples = problem.samples,
                   .stride = problem.sample_stride,
                   .lead = problem.lead,
                   .window_length = problem.window_length,
                   .hop = problem.hop,
                   .frames = problem.frames,
                   .overlap = segments.overlap,
                   .frame_pitch = staged_pitch(problem.fft_length, bytes_of(real)),
                   .whole_cells = (problem.lead + problem.samples) / problem.hop,
                   .divisor = static_cast<double>(problem.fft_length)};
    add.item_pitch = segments.group * add.frame_pitch;
    for (const StftBatchAxis& axis : problem.batch) add.signals.add(axis.length, axis.signal_stride);
    add_ = planner.plan_child(ElementwiseProblem{real, add, items_});

    chunk.go_on_along({segments.group, {frame_step_, cell_step_}}, problem.frames);
    FftProblem fft;
    fft.kind = FftKind::real_inverse;
    fft.precision = real;
    fft.complex_aligned = problem.complex_aligned;
    fft.axes.push_back({problem.fft_length, problem.bins(), problem.bin_stride, 1});
    chunk.add_batch_axes(fft, {kInStep}, staged_side(add.frame_pitch));
    fft_ = planner.plan_child(fft);
    if (fft_->needs_complex_alignment()) require_complex_alignment();

    reserve_workspace(items_ * add.item_pitch * bytes_of(real));
    children_offset_ = reserve_for({fft_.get()});
    next_in_ = chunk.next_on(kInStep, {problem.spectra_type().bytes(), {{problem.bins(), problem.bin_stride}}});
    // The cells that the next group is the first to reach.
    const int64_t ahead = (problem.window_length - problem.lead) * problem.sample_stride * bytes_of(real) - cell_step_;
    next_out_ = chunk.next_on(kOutStep, {bytes_of(real), {{problem.hop, problem.sample_stride}}}, ahead);
  }

  void execute(const StftOperands& operands, const Context& context) const override {
    const Context children = context.from(children_offset_);
    const int64_t first_cell = operands.chunk[kSegmentStep];
    const int64_t end_cell = std::min(first_cell + segments_.cells, segments_.all_cells);
    const int64_t end_frame = std::min(end_cell, frames_);
    FrameGroup group{.end_frame = std::clamp<int64_t>(first_cell + 1 - segments_.overlap, 0, frames_ - 1)};
    while (group.end_frame < end_frame) {
      group.first_frame = group.end_frame;
      group.end_frame = std::min(group.first_frame + segments_.group, end_frame);
      // The FFT always takes a whole group, so the last one may begin early.
      group.staged_frame = std::min(group.first_frame, frames_ - segments_.group);
      group.first_cell = std::max(group.first_frame, first_cell);
      const int64_t reached = group.end_frame == end_frame ? end_cell : group.end_frame + segments_.overlap - 1;
      group.cells = std::min(reached, end_cell) - group.first_cell;

      const void* spectra = advanced(operands.in, operands.chunk[kInStep] + group.staged_frame * frame_step_);
      const void* cells = advanced(operands.out, operands.chunk[kOutStep] + group.staged_frame * cell_step_);
      const Upcoming upcoming{next_in_.at(spectra), next_out_.at(cells)};
      fft_->execute({{spectra, nullptr}, {context.workspace, nullptr}}, children.before(upcoming));
      add_->execute({context.workspace, operands.out, operands.window, operands.chunk[kItemStep], items_, group},
                    children);
    }
  }

 private:
  std::string details() const override { return in_order({fft_.get(), add_.get()}); }

  Segments segments_;
  int64_t frames_, items_;
  int64_t frame_step_, cell_step_;
  PlanPtr<FftProblem> fft_;
  PlanPtr<ElementwiseProblem> add_;
  UpcomingRuns next_in_, next_out_;
  int64_t children_offset_ = 0;
};

}  // namespace

PlanPtr<StftProblem> plan_inverse_stft(const StftProblem& problem, const Planner& planner) {
  const Segments segments(problem, planner);
  planner.backend().require_memory(segments.frame_bytes);
  Axes<LoopAxis> loops;
  for (const StftBatchAxis& axis : problem.batch) loops.push_back(problem.loop_along(axis));
  number_items(loops);
  if (segments.count() > 1) {
    loops.push_back({segments.count(), {}});
    loops.back().step[kSegmentStep] = segments.cells;
  }
  // A chunk is one segment, unless a group holds a whole signal's frames: then it may be several signals.
  const int64_t staged_bytes = segments.group * segments.frame_bytes;
  const int64_t room = segments.group == problem.frames ? stage_bytes(planner) : staged_bytes;
  const Chunks chunks(loops, staged_bytes, planner, room, ceil_div(segments.cells, segments.group));
  return plan_in_chunks<StftProblem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    return inner.make<InverseStftStages>(problem, segments, Chunk(loops, chunks, is_short, staged_bytes, planner),
                                         inner);
  });
}

}  // namespace sheaf::impl
