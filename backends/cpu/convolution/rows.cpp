// A "row" here is all that a tile has at one index of its first axis.
#include "backends/cpu/convolution/rows.hpp"

#include "backends/common/convolution/staged_tile.hpp"
#include "backends/cpu/convolution/columns.hpp"
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {
namespace {

int64_t bins_in_row(const ConvolutionProblem& problem) { return problem.bins(1) * problem.axes[1].spectrum_stride; }

// If not, the array's own rows are staged, and the columns add the padding.
bool stages_whole_tiles(const ConvolutionProblem& problem) {
  return problem.axes[0].tiles() > 1 || problem.wraps_around(0);
}

// For cutting and pasting, a tile may begin at any row. This is how many beginnings there are.
int64_t row_starts(const ConvolutionProblem& problem) { return problem.axes[0].out_extent + problem.axes[0].length; }

int64_t rows_in_group(const ConvolutionProblem& problem, bool direct, const Machine& machine) {
  // Whole rows of the array stream through the cache beside their spectra, and memory likes them in short bursts.
  const bool streams = direct && problem.axes.back().length == problem.axes.back().in_extent;
  const int64_t row_bytes = bins_in_row(problem) * 2 * bytes_of(problem.type.real);
  const int64_t rows = std::max<int64_t>(machine.level1.bytes / (streams ? 5 : 2) / row_bytes, 1);
  // Short rows may be transformed with one in each lane.
  const int64_t lanes = machine.vector_bytes / bytes_of(problem.type.real);
  return rows > lanes ? rows - rows % lanes : rows;
}

// The FFTs of a tile's rows in one direction, in groups that stay in the first-level cache.
class RowGroups {
 public:
  RowGroups(const ConvolutionProblem& problem, const StagedTile& tile, bool forward, bool is_cold,
            const Planner& planner)
      : forward_(forward), bins_step_(tile.strides[0].bins * 2 * bytes_of(problem.type.real)) {
    const ConvolutionAxis& axis = problem.axes[0];
    const bool whole = stages_whole_tiles(problem);
    const int64_t stride = forward ? axis.in_stride : axis.out_stride;
    array_step_ = stride * problem.type.bytes();
    rows_ = !forward ? axis.kept : whole ? axis.length : axis.in_extent;
    const bool direct = !whole && is_direct(problem, forward, 1);
    group_ = std::min(rows_in_group(problem, direct, machine_of(planner)), rows_);
    constexpr double kNanosecondsPerByte = 0.05;
    const int64_t bytes = rows_ * bins_step_;
    share_ = WorkShare(planner, {ceil_div(rows_, group_), kNanosecondsPerByte * static_cast<double>(bytes), bytes});
    const Planner inner = share_.workers() > 1 ? planner.with_threads(1) : planner;

    FftProblem fft = tile_fft(problem, tile, forward, direct, 1);
    const int64_t points = direct ? stride : tile.strides[0].points;
    fft.batch.push_back({group_, forward ? points : tile.strides[0].bins, forward ? tile.strides[0].bins : points});
    // The last group shares rows with the one before it.
    fft.destroy_input &= forward || rows_ % group_ == 0;
    fft.complex_aligned = false;
    if (!forward) fft.scale = 1 / static_cast<double>(fft.size());
    fft.normalize();
    fft_ = inner.plan_child(fft);
    if (!direct) plan_move(problem, tile, inner);
    pitch_ = thread_pitch(points_bytes_ + fft_->workspace_bytes(), share_.workers());

    Footprint footprint = footprint_of(problem, forward);
    footprint.layout.dimensions[0].length = group_;
    if (is_cold && group_ * bins_step_ <= planner.backend().traits().chunk_bytes) {
      next_ = upcoming_runs(footprint.layout, footprint.offset, group_ * array_step_);
    }
  }

  int64_t rows() const { return rows_; }
  int64_t workspace_bytes() const { return pitch_ * share_.workers(); }
  std::string describe() const { return fft_->describe(); }

  // The tile lies `offset` bytes into the array, and `item` is its number for a cut or a paste. The rows from `fetched`
  // on are fetched in step with its own.
  void run(void* array, int64_t offset, int64_t item, std::byte* spectra, const void* fetched,
           const Context& context) const {
    // Threads must not write the rows that the last two groups share at the same time, so one task has both.
    const int64_t groups = ceil_div(rows_, group_);
    const int64_t tasks = rows_ / group_;
    share_.run(tasks, [&](int64_t first, int64_t last, int worker) {
      std::byte* points = context.workspace + worker * pitch_;
      const Context children = context.from(worker * pitch_ + points_bytes_);
      for (; first < (last == tasks ? groups : last); ++first) {
        const int64_t row = std::min(first * group_, rows_ - group_);
        void* real_side = move_ ? points : advanced(array, offset + row * array_step_);
        void* bins = spectra + row * bins_step_;
        const int64_t number = item + row * tiles_in_row_;
        const Upcoming upcoming{next_.at(advanced(fetched, row * array_step_))};
        if (forward_) {
          if (move_) move_->execute({array, points, nullptr, number, 1}, children);
          fft_->execute({{real_side, nullptr}, {bins, nullptr}}, children.before(upcoming));
        } else {
          fft_->execute({{bins, nullptr}, {real_side, nullptr}}, children.before(upcoming));
          if (move_) move_->execute({points + skipped_bytes_, array, nullptr, number, 1}, children);
        }
      }
    });
  }

 private:
  void plan_move(const ConvolutionProblem& problem, const StagedTile& tile, const Planner& planner) {
    const Tiling tiles = tiling_of(problem, tile, forward_);
    Tiling groups{.parts = tiles.parts};
    for (int index = 0; index < tiles.axis_count; ++index) {
      TileAxis axis = tiles.axes[index];
      if (index == problem.batch.size()) {
        axis = {axis.extent, axis.stride, row_starts(problem), stages_whole_tiles(problem) ? axis.first : 0,
                1,           group_,      axis.tile_stride};
      }
      groups.add(axis);
    }
    ElementwiseProblem move{problem.type.real, PasteTiles{groups}, 1};
    if (forward_) move.step = CutTiles{groups, problem.periodic ? Beyond::periodic : Beyond::zeros};
    move_ = planner.plan_child(move);
    points_bytes_ = round_up(group_ * tile.strides[0].points * problem.type.bytes(), kWorkspaceAlignment);
    skipped_bytes_ = skipped_bytes(problem, tile, 1);
    tiles_in_row_ = problem.tile_count() / problem.axes[0].tiles();
  }

  bool forward_;
  int64_t bins_step_, array_step_ = 0;  // in bytes, between rows
  int64_t rows_ = 0, group_ = 0;
  WorkShare share_;
  PlanPtr<FftProblem> fft_;
  PlanPtr<ElementwiseProblem> move_;  // a cut or a paste, unless the FFT reaches the array itself
  int64_t points_bytes_ = 0, skipped_bytes_ = 0, tiles_in_row_ = 0;
  int64_t pitch_ = 0;  // between the workspaces of two workers
  UpcomingRuns next_;
};

// In place, on the spectra of the staged rows.
ConvolutionProblem columns_of(const ConvolutionProblem& problem, const StagedTile& tile) {
  const ConvolutionAxis& axis = problem.axes[0];
  const bool whole = stages_whole_tiles(problem);
  const int64_t stride = tile.strides[0].bins;
  ConvolutionProblem columns;
  columns.type = {problem.type.real, true};
  columns.conjugate = problem.conjugate;
  columns.overlap = Overlap::in_place;
  columns.axes.push_back({whole ? axis.length : axis.in_extent, stride, axis.kept, stride, axis.length,
                          whole ? 0 : axis.first, axis.skipped, axis.kept, axis.spectrum_stride});
  columns.batch.push_back({bins_in_row(problem), 1, 1, 1});
  return columns;
}

class RowsPlan final : public ConvolutionPlan {
 public:
  RowsPlan(const ConvolutionProblem& problem, const StagedTile& tile, PlanPtr<ConvolutionProblem> columns,
           const OperandOffsets& to_next, bool is_cold, const Planner& planner)
      : forward_(problem, tile, true, is_cold, planner),
        inverse_(problem, tile, false, is_cold, planner),
        columns_(std::move(columns)),
        in_place_(problem.overlap != Overlap::none),
        to_next_in_(to_next[kInStep]) {
    const int64_t row_bytes = tile.spectrum_bytes / problem.axes[0].length;
    reserve_workspace(std::max(forward_.rows(), inverse_.rows()) * row_bytes);
    children_offset_ = reserve_workspace(
        std::max({forward_.workspace_bytes(), inverse_.workspace_bytes(), columns_->workspace_bytes()}));
    if (is_cold) next_spectrum_ = {.offset = to_next[kSpectrumStep], .bytes = to_next[kSpectrumStep]};
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    const OperandOffsets& at = operands.chunk;
    std::byte* spectra = context.workspace;
    const Context children = context.from(children_offset_);
    const void* in = advanced(operands.in, at[kInStep]);
    const void* spectrum = advanced(operands.spectrum, at[kSpectrumStep]);
    forward_.run(const_cast<void*>(operands.in), at[kInStep], at[kItemStep], spectra, in, children);
    columns_->execute({spectra, spectra, spectrum}, children.before({next_spectrum_.at(spectrum)}));
    // In place the output is in the cache already, which leaves time for the next input.
    const void* fetched = in_place_ ? advanced(in, to_next_in_) : advanced(operands.out, at[kOutStep]);
    inverse_.run(operands.out, at[kOutStep], at[kItemStep], spectra, fetched, children);
  }

 private:
  std::string details() const override {
    return text(forward_.describe(), " -> columns(", columns_->describe(), ") -> ", inverse_.describe());
  }

  RowGroups forward_, inverse_;
  PlanPtr<ConvolutionProblem> columns_;
  bool in_place_;
  int64_t to_next_in_;
  UpcomingRuns next_spectrum_;
  int64_t children_offset_ = 0;
};

}  // namespace

Attempt<ConvolutionProblem> plan_convolution_by_rows(const ConvolutionProblem& problem, const Planner& planner) {
  if (problem.axes.size() == 1) return Decline{"there is one axis"};
  if (planner.reproducible()) return Decline{"it rounds otherwise than the FFT of a whole tile does"};
  if (problem.overwrites_needed_input()) return Decline{"the output would overwrite input that is still needed"};
  const StagedTile tile(problem, problem.axes.size() > 2);
  planner.backend().require_memory(tile.spectrum_bytes);
  const int64_t lanes = machine_of(planner).vector_bytes / bytes_of(problem.type.real);
  if (!planner.named() && std::min(bins_in_row(problem), 2 * problem.axes[0].length - 1) < 2 * lanes) {
    return Decline{"its rows are short or few"};
  }

  Axes<LoopAxis> loops = tile_loops(problem);
  LoopAxis& down = loops[problem.batch.size()];
  down.length = row_starts(problem);
  number_items(loops);
  down.length = problem.axes[0].tiles();
  down.step[kItemStep] *= problem.axes[0].kept;
  const Chunks tiles(loops, tile.spectrum_bytes, planner, tile.spectrum_bytes);
  const Planner inner = tiles.workers() > 1 ? planner.with_threads(1) : planner;
  Attempt<ConvolutionProblem> columns = plan_convolution_in_columns(columns_of(problem, tile), inner);
  if (!columns.plan) return columns;
  const bool is_cold = capped_product(tiles.count(), tile.spectrum_bytes) > machine_of(planner).level2.bytes;
  return plan_in_chunks<ConvolutionProblem>(tiles, planner, [&](bool /*is_short*/, const Planner& /*same_as_inner*/) {
    const OperandOffsets to_next = tiles.place(std::min<int64_t>(tiles.count() - 1, 1)).offsets;
    return inner.make<RowsPlan>(problem, tile, std::move(columns.plan), to_next, is_cold, inner);
  });
}

}  // namespace sheaf::impl::cpu
