// Batches of small transpositions whose output is one run beyond the caches. A kernel computes some items, or some rows
// of one, into a buffer; another streams that and prefetches. They take turns every few dozen lines, which is as long
// as the prefetches under way keep the memory busy.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/matrix/pipeline.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kTurnBytes = 2048;  // of all sources
constexpr int64_t kLeadBytes = 6144;
constexpr int64_t kMostItemBytes = 64 << 10, kMostRowBytes = 1024;
constexpr int64_t kTaskBytes = 256 << 10;

// Writes one run of the output, whose pieces arrive in a buffer. Only whole lines can be streamed, so the rest of a
// piece waits just before the buffer.
class Drain {
 public:
  Drain(DrainKernel kernel, const Box& run, int64_t lead_bytes, Workbench& bench)
      : kernel_(kernel),
        // A store that straddles two pages takes as long as a whole turn.
        buffer_(bench.buffer.data() + -reinterpret_cast<uintptr_t>(bench.buffer.data()) % kPageBytes + kCacheLineBytes),
        out_(run.out.item(0)),
        ahead_{run.in[0].base + lead_bytes, run.in[run.in[1].base != nullptr ? 1 : 0].base + lead_bytes} {}

  std::byte* buffer() const { return buffer_; }

  [[gnu::always_inline]] void take(int64_t bytes) {
    const std::byte* from = buffer_ - waiting_;
    waiting_ += bytes;
    if (bytes_to_line(out_) != 0) [[unlikely]] {
      const int64_t head = std::min(bytes_to_line(out_), waiting_);
      std::memcpy(out_, from, head);
      from += head;
      wrote(head);
    }
    const int64_t lines = waiting_ & -kCacheLineBytes;
    taken_ += bytes;
    kernel_(lines, out_, from, ahead_[0] + taken_, ahead_[1] + taken_);
    wrote(lines);
    if (waiting_ == 0) return;
    std::array<std::byte, kCacheLineBytes> last;
    std::memcpy(&last, buffer_ + bytes - kCacheLineBytes, kCacheLineBytes);
    std::memcpy(buffer_ - kCacheLineBytes, &last, kCacheLineBytes);
  }

  void finish() const { std::memcpy(out_, buffer_ - waiting_, waiting_); }

 private:
  static constexpr int64_t kPageBytes = 4096;
  static_assert(kPageBytes + 16 * kMostRowBytes <
                Workbench::kBufferBytes);  // a box has no more rows, or is a few turns

  void wrote(int64_t bytes) {
    out_ += bytes;
    waiting_ -= bytes;
  }

  DrainKernel kernel_;
  std::byte *buffer_, *out_;
  std::array<const std::byte*, 2> ahead_;
  int64_t taken_ = 0, waiting_ = 0;
};

class BatchPlan final : public MatrixPlan {
 public:
  BatchPlan(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner)
      : pipeline_(problem, axes, planner, true),
        kernels_(row_kernels(planner.isa())),
        box_(axes.extents()),
        row_bytes_(box_.cols * pipeline_.out_bytes()),
        item_bytes_(box_.rows * row_bytes_) {
    const int unit = pipeline_.out_bytes();
    const int64_t turn = kTurnBytes / pipeline_.sources();
    const int64_t items = std::exchange(box_.items, std::max<int64_t>(turn / item_bytes_, 1));
    if (item_bytes_ > turn + turn / 2) {
      least_rows_ = 4 * row_bytes_ <= turn ? Listing::tile_rows(unit) : Listing::kNarrowBytes / unit;
      box_.rows =
          std::min(box_.rows, std::max<int64_t>((turn / row_bytes_ + least_rows_ / 2) / least_rows_, 1) * least_rows_);
    }
    listing_.choose({std::max<int64_t>(box_.items, 2), box_.rows, box_.cols},
                    source_view(problem, axes, pipeline_.source_in(0)), unit, row_bytes_, pipeline_.sources());
    lead_bytes_ = kLeadBytes + (box_.rows < axes.rows.length ? item_bytes_ : 0);
    task_items_ = round_up(ceil_div(kTaskBytes, item_bytes_), box_.items);
    tasks_ = ceil_div(items, task_items_);
    threads_ = useful_threads(planner.threads(), tasks_, static_cast<double>(items * item_bytes_) / 16);
  }

  bool has_kernel() const { return pipeline_.direct(false) != nullptr && !pipeline_.buffers_source(1); }

  void execute(const MatrixOperands& operands, const Context& /*context*/) const override {
    parallel_for(tasks_, threads_, [&](int64_t first, int64_t last, int /*worker*/) {
      Workbench bench;
      Box share = pipeline_.start(operands, bench);
      const int64_t items = std::min(last * task_items_, share.size.items) - first * task_items_;
      share = share.part({first * task_items_, 0, 0}, {items, share.size.rows, share.size.cols});
      // An output that is read anyway is in the cache already, and the hardware prefetches small items.
      if (share.out.base == share.in[1].base && item_bytes_ <= kTurnBytes) return pipeline_.run(share, bench);
      stream(share, bench);
      kernels_.finish_streaming();
    });
  }

 private:
  void stream(const Box& share, Workbench& bench) const {
    const BoxKernel kernel = pipeline_.direct(bench.keeps_bits);
    Drain drain(kernels_.drain[pipeline_.sources() - 1], share, lead_bytes_, bench);
    Box box{box_, {drain.buffer(), item_bytes_, row_bytes_, share.out.col_stride}, share.in};
    const int64_t second_item_bytes = pipeline_.sources() == 2 ? item_bytes_ : 0;
    const auto take_turns = [&](const Extents& size, const Extents& step, int64_t count)
        __attribute__((always_inline)) {
      box.size = size;
      box.listing = listing_.serves(box) ? &listing_ : nullptr;
      const int64_t first_step = step.items * item_bytes_ + step.rows * share.in[0].row_stride;
      const int64_t second_step = step.items * second_item_bytes + step.rows * share.in[1].row_stride;
      for (; count > 0; --count, box.in[0].base += first_step, box.in[1].base += second_step) {
        kernel(box, bench.factors, bench.ahead);
        drain.take(size.items * size.rows * row_bytes_);
      }
    };
    if (box_.rows == share.size.rows) {
      const Extents rest{share.size.items % box_.items, box_.rows, box_.cols};
      take_turns(box_, {box_.items, 0, 0}, share.size.items / box_.items);
      take_turns(rest, {}, rest.items > 0 ? 1 : 0);
    } else {
      const int64_t bands = (share.size.rows - least_rows_) / box_.rows;
      for (int64_t item = 0; item < share.size.items; ++item) {
        box.in[0].base = share.in[0].base + item * item_bytes_;
        box.in[1].base = share.in[1].base + item * second_item_bytes;
        take_turns(box_, {0, box_.rows, 0}, bands);
        take_turns({1, share.size.rows - bands * box_.rows, box_.cols}, {}, 1);
      }
    }
    drain.finish();
  }

  std::string details() const override {
    return text(pipeline_.describe(), ", in turns of ", box_.items, " x ", box_.rows, " x ", box_.cols);
  }

  Pipeline pipeline_;
  const RowKernels& kernels_;
  Extents box_;
  int64_t row_bytes_, item_bytes_;
  int64_t least_rows_ = 1;  // fewer go with the box above them
  int64_t lead_bytes_, task_items_, tasks_;
  Threads threads_;
  Listing listing_;  // for a box
};

}  // namespace

PlanPtr<MatrixProblem> try_batch(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner) {
  const int64_t unit = problem.out_type.bytes();
  const int64_t item = axes.rows.length * axes.cols.length;
  bool dense = !problem.has_pointer_arrays() && axes.extents().count() == problem.element_count() &&
               axes.rows.out_stride == axes.cols.length && axes.items.out_stride == item;
  for (int source = 0; source < problem.sources.size(); ++source) dense &= axes.items.in_stride[source] == item;
  if (!dense || item * unit > kMostItemBytes || axes.cols.length * unit > kMostRowBytes) return nullptr;
  auto plan = planner.make<BatchPlan>(problem, axes, planner);
  if (!plan->has_kernel()) return nullptr;
  return plan;
}

}  // namespace sheaf::impl::cpu
