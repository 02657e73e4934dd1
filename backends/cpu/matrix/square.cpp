// Square matrices transposed in place, by pairs of tiles that mirror each other.

#include <algorithm>
#include <cmath>

#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/matrix/in_place.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {
namespace {

class SquarePlan final : public MatrixPlan {
 public:
  SquarePlan(const MatrixProblem& problem, const KernelAxes& axes, const Planner& planner)
      : pipeline_(problem, axes, planner, true), size_(axes.extents()), by_pointer_(problem.has_pointer_arrays()) {
    // A tile and its mirror image would share one set of the cache, and need more lines than it has.
    const bool crowded = pipeline_.out_bytes() < 16 && crowds_cache(axes.rows.out_stride * pipeline_.out_bytes(), 4096);
    if (!crowded && problem.sources.size() == 1 && problem.sources[0].type == problem.out_type) {
      const MovingKernels& kernels = swapping_kernels(planner.isa());
      swap_keep_ = kernels.keeping(pipeline_.out_bytes());
      swap_compute_ = kernels.computing(problem.out_type, 1);
    }
    const int64_t element_bytes = pipeline_.out_bytes();
    const int64_t item_bytes = size_.rows * size_.cols * element_bytes;
    const int64_t buffered = pipeline_.buffered_element_bytes();
    prefetches_ = size_.items * item_bytes >= matrix_crossovers().in_memory;
    while (2 * box_side_ * box_side_ * buffered > kBoxBytes) box_side_ /= 2;
    if (size_.rows * size_.cols * buffered <= kBoxBytes) {
      box_side_ = tile_side_ = size_.rows;
      tile_items_ = size_.items == 1 ? 1 : kBoxBytes / (size_.rows * size_.cols * buffered);
    } else {
      tile_side_ = crowded ? 64 : (prefetches_ ? 64 : 128) * (element_bytes <= 4 ? 2 : 1);
    }
    const int64_t tiles = size_.rows <= tile_side_ ? 1 : ceil_div(size_.rows, tile_side_);
    pairs_ = tiles * (tiles + 1) / 2;
    tasks_ = size_.items == 1 ? pairs_ : ceil_div(size_.items, tile_items_) * pairs_;
    const int64_t bytes = size_.items * item_bytes;
    if (bytes >= (size_.items == 1 ? matrix_crossovers().shared_square : matrix_crossovers().threaded)) {
      threads_ = useful_threads(planner.threads(), tasks_, static_cast<double>(bytes) / 40);
    }
  }

  void execute(const MatrixOperands& operands, const Context& /*context*/) const override {
    if (tasks_ == 1 && pipeline_.try_whole(operands)) return;
    const Factors factors = pipeline_.factors_of(operands);
    const BoxKernel kernel = pipeline_.keeps_bits(factors) ? swap_keep_ : swap_compute_;
    if (tasks_ > 1 || kernel == nullptr || by_pointer_) return run_on_benches(operands);
    const View out = pipeline_.box_of(operands).out;
    Lookahead idle;
    kernel({size_, out, {out, View{}}}, factors, idle);
  }

 private:
  [[gnu::noinline]] void run_on_benches(const MatrixOperands& operands) const {
    parallel_for(tasks_, threads_, [&](int64_t first, int64_t last, int /*worker*/) {
      Workbench bench;
      const Box whole = pipeline_.start(operands, bench);
      if (tasks_ == 1) return run_pair(whole, {{0, 0, 0}, size_}, bench);
      Tile next = tile_at(first);
      for (int64_t task = first; task < last; ++task) {
        const Tile tile = next;
        bench.ahead.clear();
        if (task + 1 < last) {
          next = tile_at(task + 1);
          if (prefetches_) look_at(whole, next, tile, bench);
        }
        run_pair(whole, tile, bench);
      }
    });
  }

  // On or above the diagonal.
  struct Tile {
    Extents corner, size;

    bool on_diagonal() const { return corner.rows == corner.cols; }
    Tile mirrored() const { return {{corner.items, corner.cols, corner.rows}, {size.items, size.cols, size.rows}}; }
    Box in(const Box& whole) const { return whole.part(corner, size); }
  };

  Tile tile_at(int64_t task) const {
    const int64_t pair = task % pairs_;
    // Exact: a matrix that fits any memory has far fewer than 2^50 pairs.
    const auto col = static_cast<int64_t>((std::sqrt(8 * static_cast<double>(pair) + 1.5) - 1) / 2);
    const Extents corner{task / pairs_ * tile_items_, (pair - col * (col + 1) / 2) * tile_side_, col * tile_side_};
    return {corner,
            {std::min(tile_items_, size_.items - corner.items), std::min(tile_side_, size_.rows - corner.rows),
             std::min(tile_side_, size_.cols - corner.cols)}};
  }

  void look_at(const Box& whole, const Tile& next, const Tile& current, Workbench& bench) const {
    const int bytes = pipeline_.out_bytes();
    if (!next.on_diagonal()) bench.ahead.add(whole.out.from(next.mirrored().corner), next.mirrored().size, bytes);
    bench.ahead.add(whole.out.from(next.corner), next.size, bytes);
    bench.ahead.start(current.size.count() * (current.on_diagonal() ? 1 : 2) *
                      (swap(bench) != nullptr ? bytes : pipeline_.work_bytes(bench, false)));
  }

  BoxKernel swap(const Workbench& bench) const { return bench.keeps_bits ? swap_keep_ : swap_compute_; }

  // An item of a pointer array may lie apart from its output.
  static bool all_in_place(const View& in, const View& out, int64_t items) {
    if (in.base == out.base && in.by_pointer == out.by_pointer) return true;
    for (int64_t item = 0; item < items; ++item) {
      if (in.item(item) != out.item(item)) return false;
    }
    return true;
  }

  void run_pair(const Box& whole, const Tile& tile, Workbench& bench) const {
    const Extents items{tile.corner.items, 0, 0};
    if (pipeline_.runs_unbuffered(bench)) {
      Box small_squares = tile.in(whole);
      return pipeline_.run(small_squares, bench);
    }
    const BoxKernel kernel = swap(bench);
    if (kernel != nullptr && all_in_place(whole.in[0].from(items), whole.out.from(items), tile.size.items)) {
      Box pair{tile.size, whole.out.from(tile.corner), {whole.out.from(tile.mirrored().corner), View{}}};
      pair.stride_if_evenly_spaced();
      return kernel(pair, bench.factors, bench.ahead);
    }
    for (int64_t row = 0; row < tile.size.rows; row += box_side_) {
      for (int64_t col = tile.on_diagonal() ? row : 0; col < tile.size.cols; col += box_side_) {
        const Tile part{
            {tile.corner.items, tile.corner.rows + row, tile.corner.cols + col},
            {tile.size.items, std::min(box_side_, tile.size.rows - row), std::min(box_side_, tile.size.cols - col)}};
        Box box = part.in(whole);
        pipeline_.gather(box, bench);
        if (!part.on_diagonal()) {
          Box mirror = part.mirrored().in(whole);
          pipeline_.gather(mirror, bench, kMirrorOffset);
          pipeline_.emit(mirror, bench);
        }
        pipeline_.emit(box, bench);
      }
    }
  }

  std::string details() const override { return text(pipeline_.describe(), ", tiles of ", tile_side_); }

  static constexpr int64_t kMirrorOffset = 10 << 10;

  Pipeline pipeline_;
  Extents size_;
  bool by_pointer_;
  BoxKernel swap_keep_ = nullptr, swap_compute_ = nullptr;
  int64_t box_side_ = 64, tile_side_ = 0, tile_items_ = 1;
  int64_t pairs_ = 1, tasks_ = 1;
  Threads threads_;
  bool prefetches_ = false;
};

}  // namespace

Attempt<MatrixProblem> plan_square(const MatrixProblem& problem, const Planner& planner) {
  if (!problem.overlaps()) return Decline{"no source overlaps the output"};
  const std::optional<KernelAxes> axes = separate_matrices(problem);
  if (!axes || axes->rows.length != axes->cols.length || axes->cols.out_stride != 1) {
    return Decline{"it is not a batch of separate square matrices with an axis of stride 1"};
  }
  for (int index = 0; index < problem.sources.size(); ++index) {
    const MatrixSource& source = problem.sources[index];
    const bool mirrors = source.overlap == Overlap::in_place && source.type.bytes() == problem.out_type.bytes() &&
                         axes->rows.in_stride[index] == 1 && axes->cols.in_stride[index] == axes->rows.out_stride;
    if (source.overlap != Overlap::none && !mirrors) return Decline{"a source is not the output's transpose"};
  }
  const int64_t side = axes->rows.length;
  if (problem.out_type.bytes() == 2 && side > 8 && side <= 64 && side % 8 > 1 && !planner.named()) {
    return Decline{"the edges of 2-byte tiles move faster through a buffer"};
  }
  return planner.make<SquarePlan>(problem, *axes, planner);
}

}  // namespace sheaf::impl::cpu
