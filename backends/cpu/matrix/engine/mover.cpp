#include "backends/cpu/matrix/engine/mover.hpp"

#include <algorithm>
#include <utility>

#include "backends/common/static_vector.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int kMostShuffled = Shuffle::kMostVectors * Shuffle::kMostLanes;
using Offsets = StaticVector<int64_t, kMostShuffled>;

Offsets offsets_in(const View& view, const Extents& period) {
  Offsets offsets;
  for (int64_t item = 0; item < period.items; ++item) {
    for (int64_t row = 0; row < period.rows; ++row) {
      for (int64_t col = 0; col < period.cols; ++col)
        offsets.push_back(item * view.item_stride + row * view.row_stride + col * view.col_stride);
    }
  }
  return offsets;
}

// Finds the starts of vectors that hold all the elements, and reach no further than those do; spare ones repeat the
// last. Returns how many it takes, which is above kMostVectors if there are no such vectors.
int cover(const Offsets& offsets, int unit, int vector_bytes, std::array<int64_t, Shuffle::kMostVectors>& starts) {
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  int count = 0;
  for (int64_t first = lowest; highest + unit - lowest >= vector_bytes && count < Shuffle::kMostVectors;) {
    int64_t end = first, next = INT64_MAX;
    for (const int64_t offset : offsets) {
      if (offset + unit <= first + vector_bytes) end = std::max(end, offset + unit);
      if (offset + unit > first + vector_bytes) next = std::min(next, offset);
    }
    std::fill(starts.begin() + count++, starts.end(), std::max(end - vector_bytes, lowest));
    if (next == INT64_MAX) return count;
    first = next;
  }
  return Shuffle::kMostVectors + 1;
}

// Completes a shuffle that has its period. Returns its number of vectors, as `cover` does.
int work_out(Shuffle& shuffle, const Box& box, int unit, const Shuffle::Vectors& kind) {
  const int vector_bytes = kind.bytes, lane_bytes = kind.lane_bytes;
  const Offsets in = offsets_in(box.in[0], shuffle.period), out = offsets_in(box.out, shuffle.period);
  const int vectors =
      std::max(cover(in, unit, vector_bytes, shuffle.in_offsets), cover(out, unit, vector_bytes, shuffle.out_offsets));
  shuffle.has_gaps = false;
  const auto holds = [&](int64_t start, int64_t offset) { return offset >= start && offset < start + vector_bytes; };
  const auto pick_of = [&](int element) {
    int source = 0;
    while (!holds(shuffle.in_offsets[source], in[element])) ++source;
    return static_cast<uint8_t>(source * kind.lanes + (in[element] - shuffle.in_offsets[source]) / lane_bytes);
  };
  for (int vector = 0; vector < vectors && vectors <= Shuffle::kMostVectors; ++vector) {
    // Lanes that are not stored get an element too, since arithmetic on a gap could raise an exception.
    for (int lane = 0; lane < kind.lanes; ++lane) shuffle.picks[vector][lane] = pick_of(0) + lane % (unit / lane_bytes);
    unsigned stored = 0;
    for (int element = 0; element < out.size(); ++element) {
      if (!holds(shuffle.out_offsets[vector], out[element])) continue;
      const int64_t first_lane = (out[element] - shuffle.out_offsets[vector]) / lane_bytes;
      for (int lane = 0; lane < unit / lane_bytes; ++lane) {
        shuffle.picks[vector][first_lane + lane] = pick_of(element) + lane;
        stored |= 1U << (first_lane + lane);
      }
    }
    shuffle.has_gaps |= std::popcount(stored) < kind.lanes;
    shuffle.stored_lanes[vector] = stored;
  }
  return shuffle.has_gaps && !kind.has_masks ? Shuffle::kMostVectors + 1 : vectors;
}

}  // namespace

void Mover::choose(Method method, ElementType type, int sources, int isa, BoxKernel computing_rows) {
  method_ = method;
  type_ = type;
  sources_ = sources;
  if (method == Method::rows) {
    kernels_ = {computing_rows, row_kernels(isa).copy.store};
    return;
  }
  const MovingKernels& kernels = method == Method::elements ? element_kernels()
                                 : method == Method::strips ? strip_kernels(isa)
                                                            : small_square_kernels(isa);
  kernels_ = {sources > 0 ? kernels.computing(type, sources) : nullptr, kernels.keeping(type.bytes())};
}

// Without a shuffle, for data in the second-level cache.
double Mover::cycles_per_element(const Box& box, const MatrixCosts& costs) const {
  const int unit = type_.bytes();
  const Extents& size = box.size;
  const auto elements = static_cast<double>(size.rows * size.cols);
  const double in_vectors = costs.vector_cycles * unit / kCacheLineBytes;
  const double gathered = std::max(in_vectors, costs.element_cycles);
  if (method_ == Method::elements) return 1.5 * gathered;
  if (method_ == Method::small_squares) {
    // They walk through memory in order, with aligned stores as often as not, which makes them faster than strips.
    const bool moves_vectors = unit == 16 || (unit == 4 && size.rows <= 3) ||
                               (std::has_single_bit<uint64_t>(size.rows) && size.rows * unit >= 16);
    return moves_vectors ? std::max(0.7 * in_vectors, 1.4 / elements) : 0.85 * gathered;
  }
  const int64_t side = 16 / unit;  // of the smallest register tile
  const bool has_tiles = box.in[0].row_stride == unit && std::min(size.rows, size.cols) >= side;
  const auto covered = static_cast<double>(round_up(size.rows, side) * round_up(size.cols, side));
  constexpr double kItemCycles = 5;
  return (has_tiles ? in_vectors * covered / elements : gathered) + kItemCycles / elements;
}

void Mover::plan_shuffle(const Box& typical, bool in_place, const Machine& machine) {
  const int unit = type_.bytes();
  if (method_ == Method::none || method_ == Method::rows || shuffle_kernels(machine.isa, 1).keeping(unit) == nullptr)
    return;
  const MatrixCosts& costs = machine.matrix;
  const Shuffle::Vectors kind(machine.vector_bytes, unit);
  if (unit == kind.bytes) return;
  double best = cycles_per_element(typical, costs);

  // `across` is one step of the period along its axis. The periods that are worth a try just fill some vectors.
  const auto try_along = [&](BoxAxis along, const Extents& across) {
    const int64_t length = typical.size.*along.length;
    const int64_t step = std::max(magnitude(typical.in[0].*along.stride), magnitude(typical.out.*along.stride));
    Shuffle shuffle;
    shuffle.along = along;
    shuffle.period = across;
    for (int64_t spanned = 1, tried = 0; spanned <= kind.most && step > 0; ++spanned) {
      const int64_t steps = shuffle.period.*along.length = std::clamp<int64_t>(spanned * kind.bytes / step, 1, length);
      shuffle.period_bytes = shuffle.period.count() * unit;
      if (std::exchange(tried, steps) == steps || shuffle.period_bytes > kind.most * kind.bytes) continue;
      const auto cycles_with = [&](int64_t vectors, bool has_gaps) {
        const double permutations = static_cast<double>(ceil_div(vectors, kind.sources_at_once));
        const double moving =
            (has_gaps ? costs.masked_vector_cycles : costs.vector_cycles) * kind.bytes / kCacheLineBytes;
        constexpr double kPeriodCycles = 0.3, kSeriesCycles = 4;
        const double period =
            static_cast<double>(vectors) * std::max(permutations * costs.permutation_cycles, moving) + kPeriodCycles;
        return (static_cast<double>(ceil_div(length, steps)) * period + kSeriesCycles) /
               static_cast<double>(length * across.count());
      };
      if (cycles_with(ceil_div(shuffle.period_bytes, kind.bytes), false) >= best) continue;
      const int vectors = work_out(shuffle, typical, unit, kind);
      if (vectors > kind.most || cycles_with(vectors, shuffle.has_gaps) >= best) continue;
      best = cycles_with(vectors, shuffle.has_gaps);
      shuffle_ = shuffle;
      const KernelsByType<ShuffleKernel>& kernels = shuffle_kernels(machine.isa, vectors);
      shuffles_ = {can(false) ? kernels.computing(type_, sources_) : nullptr, kernels.keeping(unit)};
    }
  };
  if (!typical.has_pointer_arrays()) try_along(kItemsAxis, {1, typical.size.rows, typical.size.cols});
  if (!in_place) {
    try_along(kRowsAxis, {1, 1, typical.size.cols});
    try_along(kColsAxis, {1, typical.size.rows, 1});
    try_along(kColsAxis, {1, 1, 1});
  }
  in_place_ = in_place;
  for (size_t axis = 0; axis < kBoxAxes.size(); ++axis) {
    in_strides_[axis] = typical.in[0].*kBoxAxes[axis].stride;
    out_strides_[axis] = typical.out.*kBoxAxes[axis].stride;
  }
}

bool Mover::shuffle_serves(const Box& box) const {
  for (size_t index = 0; index < kBoxAxes.size(); ++index) {
    const auto [length, stride] = kBoxAxes[index];
    const bool is_along = length == shuffle_.along.length;
    if (!is_along && (length == &Extents::items || (length == &Extents::rows && shuffle_.period.rows == 1 &&
                                                    shuffle_.along.length == &Extents::cols)))
      continue;  // a loop takes it
    if (is_along ? box.size.*length < shuffle_.period.*length : box.size.*length != shuffle_.period.*length)
      return false;
    if (box.in[0].*stride != in_strides_[index] || box.out.*stride != out_strides_[index]) return false;
    if (sources_ == 2 && box.in[1].*stride != out_strides_[index]) return false;
  }
  return true;
}

void Mover::run_shuffle(const Box& box, const KernelContext& context, bool keep_bits) const {
  // Rows that are no part of a period are given to the kernel as items.
  if (box.size.rows > 1 && shuffle_.period.rows == 1 && shuffle_.along.length != &Extents::rows) {
    for (int64_t item = 0; item < box.size.items; ++item) {
      const auto rows_of = [&](const View& view) { return View{view.item(item), view.row_stride, 0, view.col_stride}; };
      run_shuffle({{box.size.rows, 1, box.size.cols}, rows_of(box.out), {rows_of(box.in[0]), rows_of(box.in[1])}},
                  context, keep_bits);
    }
    return;
  }
  // A source may be the output, and then the last period must not overlap the one before it.
  const bool may_reread =
      in_place_ || box.may_add_to_output() || (!keep_bits && box.in[0].col_stride == box.out.col_stride);
  const auto length = shuffle_.along.length;
  const int64_t left_over = may_reread ? box.size.*length % shuffle_.period.*length : 0;
  if (left_over == 0) return shuffles_[keep_bits](box, context, shuffle_);
  Extents corner{}, whole_periods = box.size, rest = box.size;
  corner.*length = whole_periods.*length -= rest.*length = left_over;
  shuffles_[keep_bits](box.part({}, whole_periods), context, shuffle_);
  kernels_[keep_bits](box.part(corner, rest), context);
}

// Long rows go in two parts, so that the stores of the second are aligned.
void Mover::run_rows(Box box, const KernelContext& context, BoxKernel kernel) {
  constexpr int64_t kLongRowBytes = 16 * kCacheLineBytes;
  box.fuse();
  const Extents& size = box.size;
  const int64_t head = size.cols * box.out.col_stride >= kLongRowBytes ? cols_before_line(box.out, size) : 0;
  if (head == 0) return kernel(box, context);
  kernel(box.part({}, {size.items, size.rows, head}), context);
  kernel(box.part({0, 0, head}, {size.items, size.rows, size.cols - head}), context);
}

const char* Mover::name() const {
  constexpr const char* kNames[] = {"", "rows", "elements", "strips", "small squares"};
  return shuffles_[1] != nullptr ? "shuffles" : kNames[static_cast<int>(method_)];
}

}  // namespace sheaf::impl::cpu
