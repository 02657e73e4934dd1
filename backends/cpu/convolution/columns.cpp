#include "backends/cpu/convolution/columns.hpp"

#include <algorithm>

#include "backends/common/stages.hpp"
#include "backends/cpu/convolution/panel.hpp"
#include "backends/cpu/machine/upcoming.hpp"

namespace sheaf::impl::cpu {
namespace {

class ColumnsPlan final : public ConvolutionPlan {
 public:
  ColumnsPlan(const ConvolutionProblem& problem, PanelPasses passes, const Planner& planner)
      : axis_(problem.axes[0]),
        passes_(std::move(passes)),
        element_bytes_(problem.type.bytes()),
        row_panels_(problem.batch.back().length / passes_.lanes()),
        leftover_(problem.batch.back().length % passes_.lanes()),
        shares_spectrum_(problem.batch.back().spectrum_stride == 0) {
    const std::vector<int64_t> bins = passes_.bins();
    const int64_t bin_bytes = axis_.spectrum_stride * element_bytes_;
    for (int64_t at = 0; at < axis_.length; at += passes_.innermost_radix())
      first_bins_.push_back(bins[at] * bin_bytes);
    where_ = {first_bins_.data(), bins[1] * bin_bytes, problem.conjugate};

    int64_t tasks = row_panels_ * axis_.tiles();
    for (int axis = 0; axis + 1 < problem.batch.size(); ++axis) {
      loops_.push_back(problem.loop_along(problem.batch[axis]));
      tasks *= problem.batch[axis].length;
    }
    constexpr double kNanosecondsPerByte = 0.06;
    const int64_t bytes = capped_product(tasks, passes_.buffer_bytes());
    share_ = WorkShare(planner, {tasks, kNanosecondsPerByte * static_cast<double>(bytes), bytes});
    work_ = capped_product(tasks, passes_.work());
    worker_pitch_ = thread_pitch(passes_.buffer_bytes() * (leftover_ == 0 ? 1 : 2), share_.workers());
    reserve_workspace(worker_pitch_ * share_.workers());
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    share_.run([&](int64_t first, int64_t last, int worker) {
      Prefetcher prefetcher(Prefetcher::Into::level2);
      if (context.upcoming != nullptr && share_.workers() == 1) aim(prefetcher, *context.upcoming, work_);
      for (; first < last; ++first) run_task(operands, first, context.workspace + worker * worker_pitch_, &prefetcher);
    });
  }

 private:
  // A task is one panel of one tile. A row's last task also has the columns that fill no vector. Their panel overlaps
  // its own, so in place both are loaded before either is stored.
  void run_task(const ConvolutionOperands& operands, int64_t task, std::byte* buffer, Prefetcher* prefetcher) const {
    const int64_t panel = take_digit(task, row_panels_);
    const int64_t start = take_digit(task, axis_.tiles()) * axis_.kept;
    const auto* in = static_cast<const std::byte*>(operands.in);
    const auto* spectrum = static_cast<const std::byte*>(operands.spectrum);
    auto* out = static_cast<std::byte*>(operands.out) + start * axis_.out_stride * element_bytes_;
    for (int loop = loops_.size() - 1; loop >= 0; --loop) {
      const int64_t index = take_digit(task, loops_[loop].length);
      in += index * loops_[loop].step[kInStep];
      out += index * loops_[loop].step[kOutStep];
      spectrum += index * loops_[loop].step[kSpectrumStep];
    }
    const ColumnRows in_rows{axis_.in_stride * element_bytes_, axis_.first + start, axis_.in_extent};
    const ColumnRows out_rows{axis_.out_stride * element_bytes_, -axis_.skipped,
                              std::min(axis_.kept, axis_.out_extent - start)};
    const int64_t panels = leftover_ != 0 && panel + 1 == row_panels_ ? 2 : 1;
    const auto column_of = [&](int64_t index) {
      return (panel * passes_.lanes() + index * leftover_) * element_bytes_;
    };
    for (int64_t index = 0; index < panels; ++index) {
      std::byte* own = buffer + index * passes_.buffer_bytes();
      passes_.enter(in_rows, in + column_of(index), own, prefetcher);
      passes_.convolve_inside(where_, spectrum + (shares_spectrum_ ? 0 : column_of(index)), shares_spectrum_, own,
                              prefetcher);
    }
    for (int64_t index = panels - 1; index >= 0; --index) {
      passes_.leave(out_rows, buffer + index * passes_.buffer_bytes(), out + column_of(index), prefetcher);
    }
  }

  std::string details() const override { return text(passes_.label(), ", threads ", share_.workers()); }

  ConvolutionAxis axis_;
  PanelPasses passes_;
  int64_t element_bytes_;
  int64_t row_panels_, leftover_;  // the whole vectors of columns, and the columns after them
  bool shares_spectrum_;
  Axes<LoopAxis> loops_;  // around the tiles
  std::vector<int64_t> first_bins_;
  ColumnSpectrum where_{};
  WorkShare share_;
  int64_t work_ = 0, worker_pitch_ = 0;
};

}  // namespace

Attempt<ConvolutionProblem> plan_convolution_in_columns(const ConvolutionProblem& problem, const Planner& planner) {
  if (problem.axes.size() > 1 || !problem.type.complex) return Decline{"it is not one complex axis"};
  if (planner.reproducible()) return Decline{"it rounds otherwise than a single convolution does"};
  const ConvolutionBatchAxis columns = problem.batch.empty() ? ConvolutionBatchAxis{} : problem.batch.back();
  if (columns.in_stride != 1 || columns.out_stride != 1 || columns.spectrum_stride > 1) {
    return Decline{"its items, or their spectra, are not neighbouring columns"};
  }
  if (problem.overwrites_needed_input()) return Decline{"the output would overwrite input that is still needed"};
  if (problem.wraps_around(0)) return Decline{"its tiles wrap around the ends"};
  std::optional<PanelPasses> passes = PanelPasses::for_length(problem.axes[0].length, problem.type.real, planner);
  if (!passes) return Decline{"the length is prime, too long or has a large factor"};
  if (columns.length < passes->lanes()) return Decline{"the columns do not fill a vector"};
  return planner.make<ColumnsPlan>(problem, std::move(*passes), planner);
}

}  // namespace sheaf::impl::cpu
