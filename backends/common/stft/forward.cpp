#include "backends/common/stages.hpp"
#include "backends/common/stft/composed.hpp"

namespace sheaf::impl {
namespace {

// Cuts frames out of the signals, times the window. Their FFT goes to the output, unless its squares are wanted.
class ForwardStftStages final : public ComposedPlan<StftProblem> {
 public:
  ForwardStftStages(const StftProblem& problem, const Chunk& chunk, const Planner& planner) : items_(chunk.items) {
    const Real real = problem.precision;
    const int64_t frame_pitch = staged_pitch(problem.fft_length, bytes_of(real));
    const int64_t bin_pitch = staged_pitch(problem.bins(), 2 * bytes_of(real));
    const bool squares = problem.kind == StftKind::power;

    CutTiles cut{{.tile_pitch = frame_pitch}, Beyond::reflected, problem.fft_length - problem.window_length};
    for (const StftBatchAxis& axis : problem.batch) cut.add_batch(axis.length, axis.signal_stride);
    cut.add(
        {problem.samples, problem.sample_stride, problem.frames, -problem.lead, problem.hop, problem.window_length, 1});
    cut_ = planner.plan_child(ElementwiseProblem{real, cut, items_});

    FftProblem fft;
    fft.kind = FftKind::real_forward;
    fft.precision = real;
    fft.destroy_input = true;
    fft.complex_aligned = squares || problem.complex_aligned;
    fft.axes.push_back({problem.fft_length, problem.fft_length, 1, squares ? 1 : problem.bin_stride});
    chunk.add_batch_axes(fft, staged_side(frame_pitch), squares ? staged_side(bin_pitch) : Chunk::Side{kOutStep});
    fft_ = planner.plan_child(fft);
    if (!squares && fft_->needs_complex_alignment()) require_complex_alignment();

    reserve_workspace(items_ * frame_pitch * bytes_of(real));
    if (squares) {
      PasteTiles paste{{.tile_pitch = 2 * bin_pitch}, true};
      for (const StftBatchAxis& axis : problem.batch) paste.add_batch(axis.length, axis.spectra_stride);
      paste.add_batch(problem.frames, problem.frame_stride);
      paste.add({problem.bins(), problem.bin_stride, 1, 0, 0, problem.bins(), 2});
      paste_ = planner.plan_child(ElementwiseProblem{real, paste, items_});
      spectra_offset_ = reserve_workspace(items_ * bin_pitch * 2 * bytes_of(real));
    }
    children_offset_ = reserve_for({fft_.get()});
    next_in_ = chunk.next_on(kInStep, {bytes_of(real), {{problem.window_length, problem.sample_stride}}},
                             -problem.lead * problem.sample_stride * bytes_of(real));
    next_out_ = chunk.next_on(kOutStep, {problem.spectra_type().bytes(), {{problem.bins(), problem.bin_stride}}});
  }

  void execute(const StftOperands& operands, const Context& context) const override {
    void* frames = context.workspace;
    void* spectra = context.workspace + spectra_offset_;
    void* out = advanced(operands.out, operands.chunk[kOutStep]);
    const int64_t first = operands.chunk[kItemStep];
    const Context children = context.from(children_offset_);
    const Upcoming upcoming{next_in_.at(advanced(operands.in, operands.chunk[kInStep])), next_out_.at(out)};
    cut_->execute({operands.in, frames, operands.window, first, items_}, children);
    fft_->execute({{frames, nullptr}, {paste_ ? spectra : out, nullptr}}, children.before(upcoming));
    if (paste_) paste_->execute({spectra, operands.out, nullptr, first, items_}, children);
  }

 private:
  std::string details() const override { return in_order({cut_.get(), fft_.get(), paste_.get()}); }

  int64_t items_;
  PlanPtr<ElementwiseProblem> cut_, paste_;
  PlanPtr<FftProblem> fft_;
  UpcomingRuns next_in_, next_out_;
  int64_t spectra_offset_ = 0, children_offset_ = 0;
};

}  // namespace

PlanPtr<StftProblem> plan_forward_stft(const StftProblem& problem, const Planner& planner) {
  Axes<LoopAxis> loops;
  for (const StftBatchAxis& axis : problem.batch) loops.push_back(problem.loop_along(axis));
  if (problem.frames > 1) {
    loops.push_back(problem.loop_along({problem.frames, problem.hop * problem.sample_stride, problem.frame_stride}));
  }
  number_items(loops);
  const int64_t frame_bytes =
      capped_product(problem.fft_length, (problem.kind == StftKind::power ? 2 : 1) * bytes_of(problem.precision));
  return plan_stages<ForwardStftStages>(problem, loops, frame_bytes, planner);
}

}  // namespace sheaf::impl
