#include <algorithm>

#include "backends/common/convolution/composed.hpp"
#include "backends/common/stages.hpp"

namespace sheaf::impl {
namespace {

// Where the points of a staged tile are, and the bins of its spectrum. Strides count elements.
struct StagedTile {
  explicit StagedTile(const ConvolutionProblem& problem) {
    const int last = problem.axes.size() - 1;
    const int bin_bytes = 2 * bytes_of(problem.type.real);
    for (int axis = 0; axis <= last; ++axis) strides.push_back({1, 1});
    row_bins = staged_pitch(problem.bins(last), bin_bytes);
    points = staged_pitch(problem.axes[last].length, problem.type.bytes());
    bins = row_bins;
    for (int axis = last - 1; axis >= 0; --axis) {
      strides[axis] = {points, bins};
      points = capped_product(points, problem.axes[axis].length);
      bins = capped_product(bins, problem.axes[axis].length);
    }
    tile_bytes = capped_product(points, problem.type.bytes());
    spectrum_bytes = capped_product(bins, bin_bytes);
  }

  struct Strides {
    int64_t points, bins;
  };
  Axes<Strides> strides;
  int64_t points, bins, row_bins;
  int64_t tile_bytes, spectrum_bytes;
};

// Whether the FFTs can read the input, and write the output, where they are.
bool reads_directly(const ConvolutionProblem& problem) {
  return std::all_of(problem.axes.begin(), problem.axes.end(), [&](const ConvolutionAxis& axis) {
    return axis.tiles() == 1 && axis.first == 0 && (!problem.periodic || axis.length == axis.in_extent);
  });
}

bool writes_directly(const ConvolutionProblem& problem) {
  return std::all_of(problem.axes.begin(), problem.axes.end(),
                     [](const ConvolutionAxis& axis) { return axis.kept == axis.length && axis.tiles() == 1; });
}

class ConvolutionStages final : public ComposedPlan<ConvolutionProblem> {
 public:
  ConvolutionStages(const ConvolutionProblem& problem, const Chunk& chunk, const Planner& planner)
      : items_(chunk.items) {
    const StagedTile tile(problem);
    const Real real = problem.type.real;
    if (!reads_directly(problem)) {
      const CutTiles cut{tiling_of(problem, tile, true), problem.periodic ? Beyond::periodic : Beyond::zeros};
      cut_ = planner.plan_child(ElementwiseProblem{real, cut, items_ * cut.rows});
    }
    if (!writes_directly(problem)) {
      const PasteTiles paste{tiling_of(problem, tile, false)};
      paste_ = planner.plan_child(ElementwiseProblem{real, paste, items_ * paste.rows});
    }
    forward_ = plan_fft(problem, tile, chunk, true, planner);
    inverse_ = plan_fft(problem, tile, chunk, false, planner);
    const MultiplySpectra product = product_of(problem, tile);
    product_ = planner.plan_child(ElementwiseProblem{real, product, items_ * product.rows});

    Layout in{problem.type.bytes(), {}};
    Layout out = in;
    int64_t first_bytes = 0;
    for (int index = 0; index < problem.axes.size(); ++index) {
      const ConvolutionAxis& axis = problem.axes[index];
      in.dimensions.push_back({std::min(axis.length, axis.in_extent), axis.in_stride});
      out.dimensions.push_back({axis.kept, axis.out_stride});
      if (axis.tiles() > 1) first_bytes += axis.first * axis.in_stride * problem.type.bytes();
      skipped_bytes_ += axis.skipped * tile.strides[index].points * problem.type.bytes();
    }
    next_in_ = chunk.next_on(kInStep, in, first_bytes);
    if (problem.overlap == Overlap::none) next_out_ = chunk.next_on(kOutStep, out);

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
  static Tiling tiling_of(const ConvolutionProblem& problem, const StagedTile& tile, bool input) {
    Tiling tiling;
    const int parts = tiling.parts = problem.type.complex ? 2 : 1;
    tiling.tile_pitch = tile.points * parts;
    for (const ConvolutionBatchAxis& axis : problem.batch) {
      tiling.add_batch(axis.length, (input ? axis.in_stride : axis.out_stride) * parts);
    }
    for (int index = 0; index < problem.axes.size(); ++index) {
      const ConvolutionAxis& axis = problem.axes[index];
      const int64_t staged = tile.strides[index].points * parts;
      tiling.add(
          input ? TileAxis{axis.in_extent, axis.in_stride * parts, axis.tiles(), axis.first, axis.kept, axis.length,
                           staged}
                : TileAxis{axis.out_extent, axis.out_stride * parts, axis.tiles(), 0, axis.kept, axis.kept, staged});
    }
    return tiling;
  }

  static MultiplySpectra product_of(const ConvolutionProblem& problem, const StagedTile& tile) {
    const int64_t row_bins = problem.bins(problem.axes.size() - 1);
    const bool is_one_row = row_bins == tile.row_bins;
    MultiplySpectra product{.rows = is_one_row ? 1 : tile.bins / tile.row_bins,
                            .bins = is_one_row ? tile.bins : row_bins,
                            .row_pitch = 2 * tile.row_bins,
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
    FftProblem fft;
    fft.kind = problem.type.complex ? (forward ? FftKind::forward : FftKind::inverse)
                                    : (forward ? FftKind::real_forward : FftKind::real_inverse);
    fft.precision = problem.type.real;
    fft.destroy_input = !(forward && direct);
    fft.complex_aligned = !direct || (problem.complex_aligned && chunk.keeps_complex_alignment(step, fft.precision));
    for (int index = 0; index < problem.axes.size(); ++index) {
      const ConvolutionAxis& axis = problem.axes[index];
      const StagedTile::Strides staged = tile.strides[index];
      fft.axes.push_back(
          forward ? FftAxis{axis.length, direct ? axis.in_extent : axis.length, direct ? axis.in_stride : staged.points,
                            staged.bins}
                  : FftAxis{axis.length, problem.bins(index), staged.bins, direct ? axis.out_stride : staged.points});
    }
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
  Axes<LoopAxis> loops;
  for (const ConvolutionBatchAxis& axis : problem.batch) loops.push_back(problem.loop_along(axis));
  for (const ConvolutionAxis& axis : problem.axes) {
    if (axis.tiles() == 1) continue;
    loops.push_back(problem.loop_along({axis.tiles(), axis.kept * axis.in_stride, axis.kept * axis.out_stride, 0}));
  }
  number_items(loops);
  const StagedTile tile(problem);
  return plan_stages<ConvolutionStages>(problem, loops, tile.tile_bytes + tile.spectrum_bytes, planner);
}

}  // namespace sheaf::impl
