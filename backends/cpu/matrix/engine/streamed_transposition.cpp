// Large matrices that are transposed straight into the cache lines of their output, or through a stage where their
// rows would evict each other.

#include <algorithm>

#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/engine/pipeline.hpp"
#include "backends/cpu/matrix/engine/streamed.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {
namespace {

class StreamedTransposition final : public MatrixPlan {
 public:
  StreamedTransposition(const MatrixProblem& problem, const KernelAxes& axes, bool stages, const Planner& planner)
      : pipeline_(problem, axes, machine_of(planner)),
        size_(axes.extents()),
        type_(problem.out_type),
        isa_(planner.isa()),
        stages_(stages) {
    // A task reads about a page of each source row. More would take more output pages than a TLB holds.
    constexpr int64_t kBandBytes = 4096;
    const int unit = type_.bytes();
    const int64_t line = kCacheLineBytes / unit;
    const int64_t bands = std::max<int64_t>(1, (size_.rows * unit + kBandBytes / 2) / kBandBytes);
    task_.rows = stages ? kBandBytes / unit : round_up(ceil_div(size_.rows, bands), line);
    task_.cols =
        round_up(std::max(2 * machine_of(planner).level2.bytes / (task_.rows * unit), 2 * StageLayout::kLines * line),
                 StageLayout::kLines * line);
    tasks_ = {size_.items, stages ? std::max<int64_t>(1, size_.rows / task_.rows) : ceil_div(size_.rows, task_.rows),
              std::max<int64_t>(1, size_.cols / task_.cols)};
    share_ = {planner, matrix_work(machine_of(planner), tasks_.count(), size_.count() * unit, 2)};
    if (stages) stage_pitch_ = thread_pitch(StageLayout::bytes(unit), share_.workers());
    reserve_workspace(stage_pitch_ * share_.workers());
  }

  void execute(const MatrixOperands& operands, const Context& launch) const override {
    const KernelContext context = pipeline_.context_of(operands);
    share_.run([&](int64_t first, int64_t last, int worker) {
      Box whole = pipeline_.box_of(operands);
      whole.in[1].base = launch.workspace + worker * stage_pitch_;
      for (int64_t task = first; task < last; ++task) {
        const int64_t band = task / tasks_.cols;
        const int64_t row = band % tasks_.rows * task_.rows;
        const Extents size{1, band % tasks_.rows + 1 < tasks_.rows ? task_.rows : size_.rows - row, size_.cols};
        run_task(whole.part({band / tasks_.rows, row, 0}, size), task % tasks_.cols, context);
      }
      streaming_kernels(isa_).finish();
    });
  }

 private:
  // One part of a band's lines. The first and the last part also take the ends of the rows, through the cache, and may
  // write some lines twice.
  void run_task(const Box& band, int64_t part, const KernelContext& context) const {
    const int unit = type_.bytes();
    const auto run = [&](const MovingKernels& kernels, int64_t begin, int64_t end) {
      const BoxKernel kernel = pipeline_.keeps_bits(context) ? kernels.keeping(unit) : kernels.computing(type_, 1);
      if (begin < end) kernel(band.part({0, 0, begin}, {1, band.size.rows, end - begin}), context);
    };
    const MovingKernels& cached = strip_kernels(isa_);
    const bool is_last = part + 1 == tasks_.cols;
    const int64_t line = kCacheLineBytes / unit, head_bytes = bytes_to_line(band.out.item(0));
    int64_t begin = part * task_.cols;
    if (head_bytes % unit != 0) {  // its elements straddle lines
      return run(cached, begin, is_last ? size_.cols : begin + task_.cols);
    }
    const bool alike = band.out.row_stride % kCacheLineBytes == 0;  // all rows start at one place in a line
    const int64_t skipped = alike ? head_bytes / unit : 0;
    const int64_t overrun = alike ? 0 : line - 1;
    begin += skipped;
    const int64_t end = begin + (is_last ? (size_.cols - overrun - begin) & -line : task_.cols);
    if (part == 0) run(cached, 0, skipped + overrun);
    if (is_last) run(cached, end, size_.cols);
    run(stages_ ? streaming_kernels(isa_).transpose_staged : streaming_kernels(isa_).transpose, begin, end);
  }

  std::string details() const override {
    return text(isa_names()[isa_], stages_ ? ", transposed in stages, " : ", transposed into lines, ", task_.rows,
                " x ", task_.cols, " at a time");
  }

  Pipeline pipeline_;
  Extents size_, task_{1, 0, 0}, tasks_{};
  ElementType type_;
  int isa_;
  bool stages_;
  int64_t stage_pitch_ = 0;  // between the threads' stages
  WorkShare share_;
};

}  // namespace

PlanPtr<MatrixProblem> try_streamed_transposition(const MatrixProblem& problem, const KernelAxes& axes,
                                                  const Planner& planner) {
  const Machine& machine = machine_of(planner);
  const int unit = problem.out_type.bytes();
  if (problem.sources.size() != 1 || problem.sources[0].type != problem.out_type || axes.rows.in_stride[0] != 1 ||
      axes.rows.length * unit < machine.matrix.source_run_bytes ||
      axes.cols.length * unit <= machine.matrix.output_run_bytes * 5 / 4 ||
      axes.extents().count() != problem.element_count() ||
      streaming_kernels(machine.isa).transpose.keeping(unit) == nullptr) {
    return nullptr;
  }
  // The source's lines must not evict each other. Streamed lines wait for each other if they are a multiple of 1 KiB
  // apart, as if they passed through a cache of that period; some waiting is better than a stage.
  const CacheSets level1(machine.level1.bytes, machine.level1.ways), writes(1024, 1);
  const int64_t out_stride = axes.rows.out_stride * unit;
  const bool alike = out_stride % kCacheLineBytes == 0, spaced = writes.most_in_one_set(out_stride, 4) == 1;
  const int source_rows = static_cast<int>(kCacheLineBytes / unit) * (alike ? 1 : 2);
  const bool stages = level1.most_in_one_set(axes.cols.in_stride[0] * unit, source_rows) > std::min(level1.ways(), 8) ||
                      writes.most_in_one_set(out_stride, 16) > (spaced && (!alike || axes.rows.length <= 256) ? 4 : 2);
  // Staged tiles overlap at the edges, which must not be much of the work.
  constexpr int64_t kTileBytes = StageLayout::kLines * kCacheLineBytes;
  const int64_t run_bytes = axes.rows.length * unit;
  if (stages && (!alike || run_bytes < kTileBytes || round_up(run_bytes, kTileBytes) > run_bytes + run_bytes / 4))
    return nullptr;
  return planner.make<StreamedTransposition>(problem, axes, stages, planner);
}

}  // namespace sheaf::impl::cpu
