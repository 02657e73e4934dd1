// A "span" here is the tiles that go through the lanes at one time.
#include "backends/cpu/convolution/lanes.hpp"

#include <complex>

#include "backends/common/convolution/staged_tile.hpp"
#include "backends/cpu/convolution/panel.hpp"
#include "backends/cpu/fft/items/item_moves.hpp"

namespace sheaf::impl::cpu {
namespace {

int64_t tiles_in_lane(const ConvolutionProblem& problem) { return problem.type.complex ? 1 : 2; }

// The same problem with each span as one tile.
ConvolutionProblem in_spans(ConvolutionProblem problem, int64_t lanes) {
  ConvolutionAxis& axis = problem.axes[0];
  const int64_t more = (lanes * tiles_in_lane(problem) - 1) * axis.kept;
  axis.length += more;
  axis.kept += more;
  return problem;
}

class LanesConvolutionPlan final : public ConvolutionPlan {
 public:
  LanesConvolutionPlan(const ConvolutionProblem& problem, PanelPasses passes, const Planner& planner)
      : problem_(problem),
        passes_(std::move(passes)),
        bins_(passes_.bins()),
        span_(in_spans(problem, passes_.lanes()).axes[0]),
        element_bytes_(problem.type.bytes()) {
    const int64_t bin_bytes = 2 * bytes_of(problem.type.real);
    for (int64_t at = 0; at < std::ssize(bins_); at += passes_.innermost_radix()) first_bins_.push_back(at * bin_bytes);
    where_ = {first_bins_.data(), bin_bytes, false};

    fft::Builder builder(planner, problem.type.real);
    gather_ = plan_move(builder, true);
    scatter_ = plan_move(builder, false);
    tables_ = std::move(builder.tables);

    const ConvolutionProblem spans = in_spans(problem, passes_.lanes());
    const StagedTile staged(spans);
    const Planner alone = planner.with_threads(1);
    const Beyond beyond = problem.periodic ? Beyond::periodic : Beyond::zeros;
    cut_ = alone.plan_child(ElementwiseProblem{problem.type.real, CutTiles{tiling_of(spans, staged, true), beyond}, 1});
    paste_ = alone.plan_child(ElementwiseProblem{problem.type.real, PasteTiles{tiling_of(spans, staged, false)}, 1});

    int64_t tasks = span_.tiles();
    for (const ConvolutionBatchAxis& axis : problem.batch) tasks *= axis.length;
    constexpr double kNanosecondsPerByte = 0.1;
    const int64_t bytes = capped_product(tasks, passes_.buffer_bytes());
    share_ = WorkShare(planner, {tasks, kNanosecondsPerByte * static_cast<double>(bytes), 2 * bytes});
    fetches_ = bytes > builder.machine.level2.bytes;
    spectrum_offset_ = passes_.buffer_bytes();
    staged_offset_ = spectrum_offset_ + round_up(std::ssize(bins_) * bin_bytes, kWorkspaceAlignment);
    worker_pitch_ = thread_pitch(staged_offset_ + staged.tile_bytes, share_.workers());
    reserve_workspace(worker_pitch_ * share_.workers());
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    share_.run([&](int64_t first, int64_t last, int worker) {
      std::byte* memory = context.workspace + worker * worker_pitch_;
      const void* ordered = nullptr;  // whose spectrum is in the workspace
      for (int64_t task = first; task < last; ++task) {
        const Place place = place_of(operands, task);
        if (std::exchange(ordered, place.spectrum) != place.spectrum) {
          problem_.type.real == Real::f32 ? order_spectrum<float>(place.spectrum, memory + spectrum_offset_)
                                          : order_spectrum<double>(place.spectrum, memory + spectrum_offset_);
        }
        run_span(operands, task, place, memory);
      }
    });
  }

 private:
  struct Place {
    const std::byte* in;  // of the span's first point, which may lie outside the signal
    std::byte* out;
    const void* spectrum;
    int64_t start;  // the index of its first output
  };

  // Between contiguous points and the buffer. A lane's scalars are its tiles' real and imaginary parts.
  fft::StepPtr plan_move(fft::Builder& builder, bool input) const {
    const ConvolutionAxis& axis = problem_.axes[0];
    const int64_t points = input ? axis.length : axis.kept;
    const int64_t point_bytes = passes_.buffer_bytes() / axis.length;
    std::vector<fft::ItemLayout::Slot> slots;
    for (int64_t scalar = 0; scalar < 2 * points; ++scalar) {
      const int64_t point = (problem_.type.complex ? scalar / 2 : scalar % points) + (input ? 0 : axis.skipped);
      const bool imaginary = problem_.type.complex ? scalar % 2 == 1 : scalar >= points;
      // The passes leave the two parts exchanged.
      slots.push_back({static_cast<int32_t>(point * point_bytes + (imaginary == input ? point_bytes / 2 : 0)), 1});
    }
    const int64_t tile_step = axis.kept * element_bytes_;
    const int64_t runs = input ? tiles_in_lane(problem_) : 1;
    const fft::ItemSide side{
        input, problem_.type, false, tiles_in_lane(problem_) * tile_step, {{runs, tile_step}}, 2 * points / runs};
    return fft::item_move(builder, builder.planar_sets[0], side, slots, passes_.buffer_bytes());
  }

  Place place_of(const ConvolutionOperands& operands, int64_t task) const {
    const int64_t start = take_digit(task, span_.tiles()) * span_.kept;
    int64_t in = (start + span_.first) * span_.in_stride;
    int64_t out = start * span_.out_stride;
    int64_t spectrum = 0;
    for (int axis = problem_.batch.size() - 1; axis >= 0; --axis) {
      const ConvolutionBatchAxis& batch = problem_.batch[axis];
      const int64_t index = take_digit(task, batch.length);
      in += index * batch.in_stride;
      out += index * batch.out_stride;
      spectrum += index * batch.spectrum_stride;
    }
    return {static_cast<const std::byte*>(operands.in) + in * element_bytes_,
            static_cast<std::byte*>(operands.out) + out * element_bytes_,
            advanced(operands.spectrum, spectrum * 2 * bytes_of(problem_.type.real)), start};
  }

  // The whole spectrum, scaled, in the order in which the passes take it.
  template <class T>
  void order_spectrum(const void* given, void* ordered) const {
    const auto* from = static_cast<const T*>(given);
    auto* to = static_cast<T*>(ordered);
    const int64_t length = problem_.axes[0].length;
    const int64_t stored = problem_.bins(0);
    const auto scale = static_cast<T>(1 / static_cast<double>(length));
    for (const int64_t bin : bins_) {
      const bool mirrored = bin >= stored;
      const T* parts = from + 2 * (mirrored ? length - bin : bin);
      *to++ = parts[0] * scale;
      *to++ = parts[1] * (mirrored == problem_.conjugate ? scale : -scale);
    }
  }

  // A span that passes an end of the signal, or is not contiguous, goes through a copy.
  void run_span(const ConvolutionOperands& operands, int64_t task, const Place& place, std::byte* memory) const {
    std::byte* staged = memory + staged_offset_;
    const int64_t first = place.start + span_.first;
    const bool cuts = span_.in_stride != 1 || first < 0 || first + span_.length > span_.in_extent;
    const bool pastes = span_.out_stride != 1 || place.start + span_.kept > span_.out_extent;
    Prefetcher prefetcher(Prefetcher::Into::level2);
    if (fetches_) {
      const Place next = place_of(operands, task + 1);
      if (span_.in_stride == 1) prefetcher.add({span_.length * element_bytes_}, next.in);
      if (span_.out_stride == 1) prefetcher.add({span_.kept * element_bytes_}, place.out);
      prefetcher.start(passes_.work());
    }
    if (cuts) cut_->execute({operands.in, staged, nullptr, task, 1}, {});
    gather_->run(cuts ? staged : place.in, memory, passes_.lanes(), {nullptr});
    passes_.convolve_whole(where_, memory + spectrum_offset_, memory, &prefetcher);
    scatter_->run(memory, pastes ? staged : place.out, passes_.lanes(), {nullptr});
    if (pastes) paste_->execute({staged, operands.out, nullptr, task, 1}, {});
  }

  std::string details() const override { return text(passes_.label(), ", threads ", share_.workers()); }

  ConvolutionProblem problem_;
  PanelPasses passes_;
  std::vector<int64_t> bins_, first_bins_;
  ColumnSpectrum where_{};
  ConvolutionAxis span_;
  int64_t element_bytes_;
  fft::StepPtr gather_, scatter_;
  fft::Tables tables_;
  PlanPtr<ElementwiseProblem> cut_, paste_;
  WorkShare share_;
  bool fetches_ = false;
  int64_t spectrum_offset_ = 0, staged_offset_ = 0, worker_pitch_ = 0;
};

}  // namespace

Attempt<ConvolutionProblem> plan_convolution_in_lanes(const ConvolutionProblem& problem, const Planner& planner) {
  const ConvolutionAxis& axis = problem.axes[0];
  if (problem.axes.size() > 1 || axis.tiles() == 1) return Decline{"it is not one axis of several tiles"};
  if (planner.reproducible()) return Decline{"it rounds otherwise than a single tile does"};
  if (problem.overwrites_needed_input()) return Decline{"the output would overwrite input that is still needed"};
  const Machine& machine = machine_of(planner);
  const int64_t lanes = machine.vector_bytes / bytes_of(problem.type.real);
  if (axis.kept < lanes) return Decline{"a tile does not fill a register"};
  if (!planner.named()) {
    const int64_t in_span = lanes * tiles_in_lane(problem);
    if (3 * axis.tiles() < 2 * round_up(axis.tiles(), in_span)) return Decline{"the tiles leave many lanes idle"};
    if (2 * axis.length * machine.vector_bytes > machine.level2.bytes / 4)
      return Decline{"a span is too large for the cache"};
  }
  std::optional<PanelPasses> passes = PanelPasses::for_length(axis.length, problem.type.real, planner);
  if (!passes) return Decline{"the length is too long or has a large factor"};
  return planner.make<LanesConvolutionPlan>(problem, std::move(*passes), planner);
}

}  // namespace sheaf::impl::cpu
