// Large matrices that are transposed straight into the cache lines of their output.

#include <algorithm>
#include <array>

#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/matrix/pipeline.hpp"
#include "backends/cpu/simd/isa.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {
namespace {

// A task reads about a page of each source row. More would take more output pages than a TLB holds.
constexpr int64_t kBandBytes = 4096;
constexpr int64_t kTaskBytes = 2 << 20;
constexpr int64_t kLeastSourceRunBytes = 256, kLeastOutputRunBytes = 1280;

// The most lines of so many rows that have the same place in a period.
int most_alike(int64_t stride, int rows, int64_t period) {
  std::array<uint8_t, 64> counts{};
  for (int row = 0; row < rows; ++row) ++counts[row * (stride & (period - 1)) % period / kCacheLineBytes];
  return *std::ranges::max_element(counts);
}

// Source lines that share a set of the first-level cache evict each other, and streamed lines wait for each other if
// they are a multiple of 1 KiB apart. Some waiting is better than staging few rows, or than tiles.
bool may_scatter(const Extents& size, const View& in, const View& out) {
  const auto line = static_cast<int>(kCacheLineBytes / out.col_stride);
  const bool alike = out.row_stride % kCacheLineBytes == 0;
  const bool spaced = most_alike(out.row_stride, 4, 1024) == 1;
  return most_alike(in.col_stride, alike ? line : 2 * line, 4096) <= 8 &&
         most_alike(out.row_stride, 16, 1024) <= (spaced && (!alike || size.rows <= 256) ? 4 : 2);
}

class LinesPlan final : public MatrixPlan {
 public:
  LinesPlan(const MatrixProblem& problem, const KernelAxes& axes, bool stages, const Planner& planner)
      : size_(axes.extents()),
        in_(source_view(problem, axes, 0)),
        out_(output_view(problem, axes)),
        type_(problem.out_type),
        conjugate_(problem.sources[0].conjugate),
        stages_(stages),
        isa_(planner.isa()),
        line_(kCacheLineBytes / type_.bytes()) {
    const int64_t bands = std::max<int64_t>(1, (size_.rows * type_.bytes() + kBandBytes / 2) / kBandBytes);
    const int64_t tile = LineKernels::kStagedLines * line_;
    task_.rows = stages ? kBandBytes / type_.bytes() : round_up(ceil_div(size_.rows, bands), line_);
    task_.cols = round_up(kTaskBytes / (task_.rows * type_.bytes()), tile);
    tasks_ = {size_.items, stages ? std::max<int64_t>(1, size_.rows / task_.rows) : ceil_div(size_.rows, task_.rows),
              std::max<int64_t>(1, size_.cols / task_.cols)};
    threads_ =
        useful_threads(planner.threads(), tasks_.count(), static_cast<double>(size_.count()) * type_.bytes() / 16);
    if (!stages) return;
    buffer_bytes_ = thread_pitch(LineKernels::buffer_bytes(type_.bytes()), threads_);
    reserve_workspace(buffer_bytes_ * threads_);
  }

  void execute(const MatrixOperands& operands, const Context& context) const override {
    const Factors factors{{{operands.alpha[0], conjugate_}, {}}};
    parallel_for(tasks_.count(), threads_, [&](int64_t first, int64_t last, int worker) {
      const View buffer{context.workspace + worker * buffer_bytes_, 0, 0, 0};
      const Box whole{size_, out_.at(operands.out), {in_.at(operands.in[0]), buffer}};
      for (int64_t task = first; task < last; ++task) {
        const int64_t band = task / tasks_.cols;
        const int64_t row = band % tasks_.rows * task_.rows;
        const Extents size{1, band % tasks_.rows + 1 < tasks_.rows ? task_.rows : size_.rows - row, size_.cols};
        run_task(whole.part({band / tasks_.rows, row, 0}, size), task % tasks_.cols, factors);
      }
      row_kernels(isa_).finish_streaming();
    });
  }

 private:
  // One part of a band's lines. The first and the last also take the ends of the rows, and may write some lines twice.
  void run_task(const Box& band, int64_t part, const Factors& factors) const {
    Lookahead idle;
    const auto run = [&](const MovingKernels& kernels, int64_t begin, int64_t end) {
      if (begin >= end) return;
      const bool keeps = factors[0].is_one() && !conjugate_;
      (keeps ? kernels.keeping(type_.bytes()) : kernels.computing(type_, 1))(
          band.part({0, 0, begin}, {1, band.size.rows, end - begin}), factors, idle);
    };
    const MovingKernels& cached = transposing_kernels(isa_);
    const bool is_last = part + 1 == tasks_.cols;
    const int64_t head_bytes = bytes_to_line(band.out.item(0));
    int64_t begin = part * task_.cols;
    if (head_bytes % type_.bytes() != 0) {  // its elements straddle lines
      return run(cached, begin, is_last ? size_.cols : begin + task_.cols);
    }
    const bool alike = out_.row_stride % kCacheLineBytes == 0;
    const int64_t skipped = alike ? head_bytes / type_.bytes() : 0;
    const int64_t overrun = alike ? 0 : line_ - 1;
    begin += skipped;
    const int64_t end = begin + (is_last ? (size_.cols - overrun - begin) & -line_ : task_.cols);
    if (part == 0) run(cached, 0, skipped + overrun);
    if (is_last) run(cached, end, size_.cols);
    run(stages_ ? line_kernels(isa_).staging : line_kernels(isa_).scattering, begin, end);
  }

  std::string details() const override {
    return text(isa_names()[isa_], stages_ ? ", transposed in stages, " : ", transposed into lines, ", task_.rows,
                " x ", task_.cols, " at a time");
  }

  Extents size_, task_{1, 0, 0}, tasks_{};
  View in_, out_;
  ElementType type_;
  bool conjugate_, stages_;
  int isa_;
  int64_t line_;  // in elements
  Threads threads_;
  int64_t buffer_bytes_ = 0;  // of each thread
};

}  // namespace

PlanPtr<MatrixProblem> try_lines(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner) {
  const int unit = problem.out_type.bytes();
  if (problem.sources.size() != 1 || problem.sources[0].type != problem.out_type || axes.rows.in_stride[0] != 1 ||
      axes.rows.length * unit < kLeastSourceRunBytes || axes.cols.length * unit <= kLeastOutputRunBytes ||
      axes.extents().count() != problem.element_count() ||
      line_kernels(planner.isa()).scattering.keeping(unit) == nullptr) {
    return nullptr;
  }
  const View out = output_view(problem, axes);
  const bool stages = !may_scatter(axes.extents(), source_view(problem, axes, 0), out);
  // Staged tiles overlap at the edges, which must not be much of the work.
  const int64_t run_bytes = axes.rows.length * unit;
  const int64_t covered_bytes = round_up(run_bytes, LineKernels::kStagedLines * kCacheLineBytes);
  const bool fills_tiles =
      run_bytes >= LineKernels::kStagedLines * kCacheLineBytes && covered_bytes <= run_bytes + run_bytes / 4;
  if (stages && (out.row_stride % kCacheLineBytes != 0 || !fills_tiles)) return nullptr;
  return planner.make<LinesPlan>(problem, axes, stages, planner);
}

}  // namespace sheaf::impl::cpu
