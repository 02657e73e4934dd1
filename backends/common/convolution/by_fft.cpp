#include <algorithm>

#include "backends/common/convolution/composed.hpp"
#include "backends/common/convolution/staged_tile.hpp"

namespace sheaf::impl {
namespace {

class ConvolutionStages final : public ComposedPlan<ConvolutionProblem> {
 public:
  ConvolutionStages(const ConvolutionProblem& problem, const Chunk& chunk, const Planner& planner)
      : items_(chunk.items) {
    const StagedTile tile(problem);
    const Real real = problem.type.real;
    if (!is_direct(problem, true)) {
      const CutTiles cut{tiling_of(problem, tile, true), problem.periodic ? Beyond::periodic : Beyond::zeros};
      cut_ = planner.plan_child(ElementwiseProblem{real, cut, items_});
    }
    if (!is_direct(problem, false)) {
      const PasteTiles paste{tiling_of(problem, tile, false)};
      paste_ = planner.plan_child(ElementwiseProblem{real, paste, items_});
    }
    forward_ = plan_fft(problem, tile, chunk, true, planner);
    inverse_ = plan_fft(problem, tile, chunk, false, planner);
    const MultiplySpectra product = product_of(problem, tile);
    product_ = planner.plan_child(ElementwiseProblem{real, product, items_});

    skipped_bytes_ = skipped_bytes(problem, tile);
    const Footprint in = footprint_of(problem, true);
    next_in_ = chunk.next_on(kInStep, in.layout, in.offset);
    if (problem.overlap == Overlap::none) next_out_ = chunk.next_on(kOutStep, footprint_of(problem, false).layout);

    reserve_workspace(items_ * tile.spectrum_bytes);
    if (cut_ || paste_) tiles_offset_ = reserve_workspace(items_ * tile.tile_bytes);
    children_offset_ = reserve_for({forward_.get(), inverse_.get()});
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    std::byte* spectra = context.workspace;
    std::byte* tiles = context.workspace + tiles_offset_;
    const Context children = context.from(children_offset_);
    const void* in = advanced(operands.in, operands.chunk[kInStep]);
    void* out = advanced(operands.out, operands.chunk[kOutStep]);
    const int64_t first = operands.chunk[kItemStep];
    const Upcoming next_in{next_in_.at(in)};
    const Upcoming next_out{next_out_.at(out)};

    if (cut_) cut_->execute({operands.in, tiles, nullptr, first, items_}, children);
    forward_->execute({{cut_ ? tiles : in, nullptr}, {spectra, nullptr}}, children.before(next_out));
    product_->execute({nullptr, spectra, operands.spectrum, first, items_}, children);
    inverse_->execute({{spectra, nullptr}, {paste_ ? tiles : out, nullptr}}, children.before(next_in));
    if (paste_) paste_->execute({tiles + skipped_bytes_, operands.out, nullptr, first, items_}, children);
  }

 private:
  static MultiplySpectra product_of(const ConvolutionProblem& problem, const StagedTile& tile) {
    const int64_t row_bins = problem.bins(problem.axes.size() - 1);
    const int64_t kernel_row_bins = problem.axes.size() > 1 ? problem.axes[problem.axes.size() - 2].spectrum_stride : 0;
    const bool is_one_row = row_bins == tile.row_bins && row_bins == kernel_row_bins;
    MultiplySpectra product{.rows = is_one_row ? 1 : tile.bins / tile.row_bins,
                            .bins = is_one_row ? tile.bins : row_bins,
                            .row_pitch = 2 * tile.row_bins,
                            .kernel_row_pitch = 2 * kernel_row_bins,
                            .item_pitch = 2 * tile.bins,
                            .scale = 1 / static_cast<double>(problem.tile_size()),
                            .conjugate = problem.conjugate};
    for (const ConvolutionBatchAxis& axis : problem.batch) product.kernels.add(axis.length, 2 * axis.spectrum_stride);
    product.kernels.add(problem.tile_count(), 0);
    const auto* axes = product.kernels.axes;
    if (std::all_of(axes, axes + product.kernels.count, [](const auto& axis) { return axis.stride == 0; })) {
      product.kernels.count = 0;
    }
    return product;
  }

  PlanPtr<FftProblem> plan_fft(const ConvolutionProblem& problem, const StagedTile& tile, const Chunk& chunk,
                               bool forward, const Planner& planner) {
    const bool direct = forward ? !cut_ : !paste_;
    const int step = forward ? kInStep : kOutStep;
    FftProblem fft = tile_fft(problem, tile, forward, direct);
    fft.complex_aligned &= !direct || chunk.keeps_complex_alignment(step, fft.precision);
    const Chunk::Side points = direct ? Chunk::Side{step} : staged_side(tile.points);
    const Chunk::Side bins = staged_side(tile.bins);
    chunk.add_batch_axes(fft, forward ? points : bins, forward ? bins : points);
    PlanPtr<FftProblem> plan = planner.plan_child(fft);
    if (direct && plan->needs_complex_alignment()) require_complex_alignment();
    return plan;
  }

  std::string details() const override {
    return in_order({cut_.get(), forward_.get(), product_.get(), inverse_.get(), paste_.get()});
  }

  int64_t items_;
  PlanPtr<ElementwiseProblem> cut_, product_, paste_;
  PlanPtr<FftProblem> forward_, inverse_;
  UpcomingRuns next_in_, next_out_;
  int64_t skipped_bytes_ = 0;
  int64_t tiles_offset_ = 0, children_offset_ = 0;
};

}  // namespace

Attempt<ConvolutionProblem> plan_convolution_by_fft(const ConvolutionProblem& problem, const Planner& planner) {
  if (problem.overwrites_needed_input()) return Decline{"the output would overwrite input that is still needed"};
  Axes<LoopAxis> loops = tile_loops(problem);
  number_items(loops);
  const StagedTile tile(problem);
  return plan_stages<ConvolutionStages>(
      problem, loops,
      tile.spectrum_bytes + (is_direct(problem, true) && is_direct(problem, false) ? 0 : tile.tile_bytes), planner);
}

}  // namespace sheaf::impl
