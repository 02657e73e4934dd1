// Cuts a problem into tiles, which are the tasks of threads and the units of prefetching, and those into boxes that
// fit the first-level cache.

#include <algorithm>

#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/matrix/in_place.hpp"
#include "backends/cpu/matrix/pipeline.hpp"
#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kCachedTileBytes = 128 << 10;
constexpr int64_t kWholeBytes = 512 << 10;  // up to here, a kernel that needs no buffer needs no tiles either
constexpr int64_t kPrefetchedBoxes = 4;     // of whole items, in one tile
// Memory is fast for runs of about these lengths, at any stride.
constexpr int64_t kOutputRunBytes = 1024;
constexpr int64_t kSourceRunBytes = 256;
// Few enough output rows for their pages to stay in the TLB, and enough to use a source page several times.
constexpr int64_t kBandRows = 256;

// The hardware prefetches a batch of items up to this size by itself, if one kernel walks it from end to end.
constexpr int64_t kSmallItemBytes = 4096;

enum class Method : uint8_t {
  strided,
  tiles,
  streamed,
  buffered,  // every box is whole items, which may be in place
};

// Which axes of a problem the kernels get.
struct AxisChoice {
  explicit AxisChoice(const MatrixProblem& problem) {
    const Axes<MatrixAxis>& axes = problem.axes;
    const int first = problem.has_pointer_arrays() ? 1 : 0;
    if (problem.lower_triangle) {
      const bool along_rows = magnitude(axes[2].out_stride) <= magnitude(axes[1].out_stride);
      items = 0;
      rows = along_rows ? 1 : 2;
      cols = along_rows ? 2 : 1;
      return;
    }
    if (axes.size() > first) cols = axes.size() - 1;
    for (int source = 0; source < problem.sources.size() && rows < 0 && cols > first; ++source) {
      int fastest = cols;
      for (int axis = cols - 1; axis >= first; --axis) {
        const int64_t stride = magnitude(axes[axis].in_stride[source]);
        if (stride != 0 && stride < magnitude(axes[fastest].in_stride[source])) fastest = axis;
      }
      if (fastest != cols) rows = fastest;
    }
    transposes = rows >= 0;
    if (!transposes && cols > first) rows = cols - 1;
    items = first == 1 ? 0 : rows == cols - 1 ? cols - 2 : cols - 1;
  }

  KernelAxes of(const MatrixProblem& problem) const {
    const auto axis = [&](int index) { return index < 0 ? KernelAxes::kNone : problem.axes[index]; };
    KernelAxes axes{axis(items), axis(rows), axis(cols)};
    if (problem.lower_triangle) return axes;
    // Kernels want strides of +1, which a quarter turn has only if it is walked backwards.
    if (axes.cols.out_stride == -1 && axes.cols.in_stride[0] != 1) axes.reverse(axes.cols);
    if (transposes && (axes.rows.in_stride[0] == -1 || axes.rows.in_stride[1] == -1)) axes.reverse(axes.rows);
    return axes;
  }

  int items = -1, rows = -1, cols = -1;
  bool transposes = false;  // a source is fastest along the rows axis
};

bool has_contiguous_output(const KernelAxes& axes) { return axes.cols.length == 1 || axes.cols.out_stride == 1; }

bool is_batch_of_small_transpositions(const MatrixProblem& problem, const AxisChoice& choice) {
  const KernelAxes axes = choice.of(problem);
  return choice.transposes && axes.rows.length * axes.cols.length * problem.out_type.bytes() <= kSmallItemBytes;
}

class TiledPlan final : public MatrixPlan {
 public:
  TiledPlan(const MatrixProblem& problem, const AxisChoice& choice, Method method, const Planner& planner)
      : pipeline_(problem, choice.of(problem), planner, method != Method::strided),
        size_(choice.of(problem).extents()),
        streams_(method == Method::streamed),
        triangle_(!problem.lower_triangle ? Triangle::whole
                  : choice.cols == 2      ? Triangle::right
                                          : Triangle::left) {
    for (int axis = 0; axis < problem.axes.size(); ++axis) {
      if (axis == choice.items || axis == choice.rows || axis == choice.cols) continue;
      outer_.push_back(problem.axes[axis]);
      tasks_ *= problem.axes[axis].length;
    }
    const int64_t bytes = tasks_ * size_.count() * std::max(pipeline_.in_bytes(), pipeline_.out_bytes());
    box_ = tile_ = size_;
    is_small_ = bytes <= (method == Method::strided ? kBoxBytes : kWholeBytes) && !streams_ && tasks_ == 1 &&
                !problem.lower_triangle;
    if (bytes <= kBoxBytes / 2 && !streams_ && tasks_ == 1) return;

    prefetches_ = bytes >= matrix_crossovers().in_memory && pipeline_.buffered_element_bytes() > 0 &&
                  (streams_ || method == Method::strided || !is_batch_of_small_transpositions(problem, choice));
    is_far_ = !prefetches_ && bytes * (pipeline_.sources() + 1) >= matrix_crossovers().far;
    choose_tiles(choice.transposes, method == Method::buffered);
    tiles_ = {ceil_div(size_.items, tile_.items), ceil_div(size_.rows, tile_.rows), ceil_div(size_.cols, tile_.cols)};
    tasks_ *= tiles_.count();
    if (bytes < matrix_crossovers().threaded && method != Method::strided) return;
    const double bytes_per_nanosecond = method == Method::strided ? 8 : 32;
    threads_ = useful_threads(planner.threads(), tasks_, static_cast<double>(bytes) / bytes_per_nanosecond);
  }

  void execute(const MatrixOperands& operands, const Context& /*context*/) const override {
    if (!is_small_ || !pipeline_.try_whole(operands)) run_on_benches(operands);
  }

 private:
  [[gnu::noinline]] void run_on_benches(const MatrixOperands& operands) const {
    parallel_for(tasks_, threads_, [&](int64_t first, int64_t last, int /*worker*/) {
      Workbench bench;
      Box whole = pipeline_.start(operands, bench);
      if (tasks_ == 1 && box_.rows == size_.rows && box_.items == size_.items && !streams_ &&
          triangle_ == Triangle::whole) {
        return pipeline_.run(whole, bench);
      }
      run_tiles(whole, bench, first, last);
    });
  }

  // Which side of the diagonal takes part, with the diagonal.
  enum class Triangle : uint8_t { whole, left, right };

  struct Tile {
    Box box;
    Extents corner;
  };

  void choose_tiles(bool transposes, bool whole_items) {
    const int64_t element_bytes = std::max(pipeline_.in_bytes(), pipeline_.out_bytes());
    const int64_t buffered = pipeline_.buffered_element_bytes();
    const int64_t elements =
        buffered > 0 ? kBoxBytes / std::max(buffered, element_bytes) : kCachedTileBytes / element_bytes;
    const int64_t line = kCacheLineBytes / std::max(pipeline_.in_bytes(), 2);
    if (!whole_items) {
      // At least a line of each source row, if it has that much.
      const int64_t least_rows = transposes ? std::min(size_.rows, line) : 1;
      int64_t most_cols = elements / least_rows;
      if (least_rows == line)
        most_cols = std::min(most_cols,
                             (pipeline_.is_crowded() ? kOutputRunBytes / 2 : kOutputRunBytes) / pipeline_.out_bytes());
      // A little more rather than a sliver.
      if (size_.cols > most_cols + most_cols / 4) box_.cols = most_cols & -(kCacheLineBytes / pipeline_.out_bytes());
      const int64_t most_rows = std::max(elements / box_.cols, least_rows);
      if (size_.rows > most_rows + most_rows / 4) {
        box_.rows = transposes ? std::max(most_rows & -line, least_rows) : most_rows;
      }
    }
    const bool covers_item = box_.rows == size_.rows && box_.cols == size_.cols;
    box_.items = covers_item ? std::clamp<int64_t>(elements / (size_.rows * size_.cols), 1, size_.items) : 1;
    tile_ = box_;
    if (!prefetches_ && buffered > 0) {
      constexpr int64_t kBoxes = kCachedTileBytes / kBoxBytes;
      tile_.rows = std::min(size_.rows, kBoxes * box_.rows);
      if (covers_item) tile_.items = std::min(size_.items, kBoxes * box_.items);
    } else if (covers_item && prefetches_) {
      tile_.items = std::min(size_.items, kPrefetchedBoxes * box_.items);
    } else if (transposes) {
      const int64_t boxes = ceil_div(kSourceRunBytes, box_.rows * pipeline_.in_bytes());
      tile_.rows = size_.rows < 2 * boxes * box_.rows ? size_.rows : boxes * box_.rows;
      band_ = ceil_div(kBandRows, tile_.rows);
    }
  }

  Tile tile_at(const Box& whole, int64_t task) const {
    const auto take = [&task](int64_t count) { return count == 1 ? 0 : std::exchange(task, task / count) % count; };
    const int64_t in_item = take(tiles_.rows * tiles_.cols);
    const int64_t band_start = in_item / (band_ * tiles_.cols) * band_;
    const int64_t in_band = in_item - band_start * tiles_.cols;
    const int64_t height = std::min(band_, tiles_.rows - band_start);
    Extents corner{0, (band_start + in_band % height) * tile_.rows, in_band / height * tile_.cols};
    corner.items = take(tiles_.items) * tile_.items;
    Box box = whole.part(
        corner, {std::min(tile_.items, size_.items - corner.items), std::min(tile_.rows, size_.rows - corner.rows),
                 std::min(tile_.cols, size_.cols - corner.cols)});
    for (int axis = outer_.size() - 1; axis >= 0; --axis) {
      const int64_t index = take(outer_[axis].length);
      box.out.offset += index * outer_[axis].out_stride * pipeline_.out_bytes();
      for (int source = 0; source < pipeline_.sources(); ++source) {
        box.in[source].offset += index * outer_[axis].in_stride[pipeline_.source_in(source)] * pipeline_.in_bytes();
      }
    }
    if (prefetches_) box.stride_if_evenly_spaced();
    return {box, corner};
  }

  // The columns past its own that a streamed tile needs to finish its last lines.
  int64_t overhang(const Tile& tile) const {
    return std::min(kCacheLineBytes / pipeline_.out_bytes(), size_.cols - tile.corner.cols - tile.box.size.cols);
  }

  void run_tiles(const Box& whole, Workbench& bench, int64_t first, int64_t last) const {
    // An output that is read anyway is in the cache already, and streaming would only evict it early.
    const bool streams = streams_ && whole.out.base != whole.in[0].base && whole.out.base != whole.in[1].base;
    Tile next = tile_at(whole, first);
    for (int64_t task = first; task < last; ++task) {
      const Tile tile = next;
      bench.ahead.clear();
      if (task + 1 < last) {
        next = tile_at(whole, task + 1);
        if (prefetches_) {
          look_at(next, streams, bench.ahead);
          bench.ahead.start(tile.box.size.count() * pipeline_.work_bytes(bench, streams));
        }
      }
      run_tile(tile, streams, bench);
    }
    if (streams) pipeline_.finish_streaming();
  }

  void look_at(const Tile& tile, bool streams, Lookahead& ahead) const {
    Extents size = tile.box.size;
    if (streams) size.cols += overhang(tile);
    if (!streams) ahead.add(tile.box.out, size, pipeline_.out_bytes());
    for (int source = 0; source < pipeline_.sources(); ++source) {
      ahead.add(tile.box.in[source], size, pipeline_.in_bytes());
    }
  }

  void run_tile(const Tile& tile, bool streams, Workbench& bench) const {
    const Extents& size = tile.box.size;
    const int64_t extra = streams ? overhang(tile) : 0;
    const Extents& step = !streams && pipeline_.runs_unbuffered(bench) ? size : box_;
    for (int64_t item = 0; item < size.items; item += step.items) {
      for (int64_t row = 0; row < size.rows; row += step.rows) {
        Box box = tile.box.part({item, row, 0}, {std::min(step.items, size.items - item),
                                                 std::min(step.rows, size.rows - row), size.cols + extra});
        if (streams) {
          pipeline_.stream(box, bench, tile.corner.cols > 0, extra);
        } else if (triangle_ == Triangle::whole) {
          box.is_far = is_far_;
          pipeline_.run(box, bench);
        } else {
          run_triangle(box, tile.corner.rows + row - tile.corner.cols, bench);
        }
      }
    }
  }

  // The diagonal meets the box's first row at that column.
  void run_triangle(const Box& box, int64_t diagonal, Workbench& bench) const {
    const bool right = triangle_ == Triangle::right;
    const auto edge = [&](int64_t row) {
      return std::clamp<int64_t>(diagonal + row + (right ? 0 : 1), 0, box.size.cols);
    };
    const auto run = [&](int64_t row, int64_t rows, int64_t begin, int64_t end) {
      if (begin >= end) return;
      Box part = box.part({0, row, begin}, {box.size.items, rows, end - begin});
      pipeline_.run(part, bench);
    };
    // A transposition takes what the rows of a band have in common by tiles.
    const int64_t band = pipeline_.buffers_source(0) ? 8 : 1;
    for (int64_t first = 0; first < box.size.rows; first += band) {
      const int64_t rows = std::min(band, box.size.rows - first);
      const int64_t common = edge(right ? first + rows - 1 : first);
      run(first, rows, right ? common : 0, right ? box.size.cols : common);
      for (int64_t row = first; row < first + rows; ++row)
        run(row, 1, right ? edge(row) : common, right ? common : edge(row));
    }
  }

  std::string details() const override {
    return text(pipeline_.describe(), ", ", tile_.items, " x ", tile_.rows, " x ", tile_.cols, " at a time");
  }

  Pipeline pipeline_;
  Extents size_, box_{}, tile_{};
  Extents tiles_{1, 1, 1};
  int64_t band_ = 1;  // tiles run down this many rows of tiles, and then move right
  int64_t tasks_ = 1;
  Threads threads_;
  bool streams_;
  bool prefetches_ = false, is_small_ = false, is_far_ = false;
  Triangle triangle_;
  Axes<MatrixAxis> outer_;
};

constexpr Decline kOverlaps{"a source overlaps the output"};
constexpr Decline kScattered{"the output has no axis of stride 1"};

}  // namespace

Attempt<MatrixProblem> plan_streamed(const MatrixProblem& problem, const Planner& planner) {
  const int64_t element_bytes = problem.out_type.bytes();
  const int64_t bytes = planner.named() ? kTooLarge : problem.element_count() * element_bytes;
  constexpr Decline kFitsCache{"the output fits the cache"};
  if (bytes < matrix_crossovers().lines) return kFitsCache;
  if (problem.overlaps()) return kOverlaps;
  if (problem.lower_triangle) return Decline{"it copies a triangle"};
  const AxisChoice choice(problem);
  const KernelAxes axes = choice.of(problem);
  if (!has_contiguous_output(axes)) return kScattered;
  if (PlanPtr<MatrixProblem> lines = try_lines(problem, axes, planner)) return lines;
  const bool fits_cache = bytes < matrix_crossovers().in_memory;
  if (choice.transposes && (!fits_cache || problem.sources.size() == 2)) {
    if (PlanPtr<MatrixProblem> batch = try_batch(problem, axes, planner)) return batch;
  }
  if (fits_cache) return kFitsCache;

  if (problem.sources.size() == 2 && is_batch_of_small_transpositions(problem, choice) && !planner.named()) {
    return Decline{"small matrices are added faster in one pass"};
  }

  // Rows that are dense can be fused if every source either is too, or is buffered.
  const auto continued_by = [&](const MatrixAxis& axis, int64_t run) {
    bool all = axis.out_stride == run;
    for (int source = 0; source < problem.sources.size(); ++source) {
      all &= axes.cols.in_stride[source] != 1 || axis.in_stride[source] == run;
    }
    return all;
  };
  int64_t run = axes.cols.length;
  if (continued_by(axes.rows, run)) {
    run *= axes.rows.length;
    if (!problem.has_pointer_arrays() && continued_by(axes.items, run)) run *= axes.items.length;
  }
  if (run * element_bytes < kOutputRunBytes && !planner.named()) return Decline{"the output's runs are short"};
  return planner.make<TiledPlan>(problem, choice, Method::streamed, planner);
}

Attempt<MatrixProblem> plan_tiles(const MatrixProblem& problem, const Planner& planner) {
  if (problem.overlaps()) return kOverlaps;
  const AxisChoice choice(problem);
  if (!has_contiguous_output(choice.of(problem))) return kScattered;
  return planner.make<TiledPlan>(problem, choice, Method::tiles, planner);
}

Attempt<MatrixProblem> plan_strided(const MatrixProblem& problem, const Planner& planner) {
  if (problem.overlaps()) return kOverlaps;
  return planner.make<TiledPlan>(problem, AxisChoice(problem), Method::strided, planner);
}

Attempt<MatrixProblem> plan_buffered(const MatrixProblem& problem, const Planner& planner) {
  if (!problem.overlaps()) return Decline{"no source overlaps the output"};
  if (problem.axes.size() > 3 || problem.lower_triangle) return Decline{"it is not a batch of whole matrices"};
  const AxisChoice choice(problem);
  const KernelAxes axes = choice.of(problem);
  // Padding adds a sixteenth at most, and an element takes room for two sources and the output.
  const int64_t elements = capped_product(axes.rows.length, axes.cols.length);
  const bool surely_fits = elements <= Workbench::kUsableBytes / (4 * 16);
  if (!surely_fits && (elements > Workbench::kBufferBytes ||
                       Pipeline(problem, axes, planner, true).buffered_bytes({1, axes.rows.length, axes.cols.length}) >
                           Workbench::kUsableBytes)) {
    return Decline{"an item does not fit the first-level cache"};
  }
  if (!items_are_separate(problem, choice.items)) return Decline{"an item may overlap another's output"};
  return planner.make<TiledPlan>(problem, choice, Method::buffered, planner);
}

}  // namespace sheaf::impl::cpu
