// Whether a task is cheapest with an item in each lane, and by which radices.

#include <algorithm>
#include <numeric>

#include "backends/cpu/fft/items/across_items.hpp"
#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/plan/kernel_costs.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// In cycles for each register.
constexpr double kItemsBeyondLevel1 = 0.6;
constexpr double kMisalignedRows = 0.7;
constexpr double kMisalignedStore = 1.5;

struct Factors {
  std::vector<int64_t> radices;
  double cost = kImpossible;  // for each register of the buffer
};

// The radices of the last `rest` points of one length. A pass needs twiddles only if the passes before it share a
// factor with those from it on.
class FactorSearch {
 public:
  FactorSearch(const KernelSet& set, int64_t length, double each_pass)
      : set_(set), length_(length), each_pass_(each_pass) {}

  Factors cheapest(int64_t rest) {
    if (rest == 1) return {{}, 0};
    if (const auto found = known_.find(rest); found != known_.end()) return found->second;
    Factors best;
    const bool twiddled = std::gcd(length_ / rest, rest) > 1;
    for (int points = 2; points <= std::min<int64_t>(rest, kLargestOddRadix); ++points) {
      if (rest % points != 0 || !is_radix(set_, points)) continue;
      Factors factors = cheapest(rest / points);
      factors.cost +=
          (twiddled ? pass_cost(set_, points, Stage::middle) / 2 : plain_item_pass_cost(set_, points)) + each_pass_;
      if (factors.cost >= best.cost) continue;
      best = std::move(factors);
      best.radices.insert(best.radices.begin(), points);
    }
    return known_[rest] = best;
  }

 private:
  const KernelSet& set_;
  int64_t length_;
  double each_pass_;
  std::map<int64_t, Factors> known_;
};

class Estimator {
 public:
  Estimator(Builder& builder, const Task& task) : builder_(builder), task_(task) {}

  // Of the axes from `first` on.
  ItemSchedule across_items(size_t first, int64_t count) const {
    ItemSchedule best;
    for (const KernelSet& set : builder_.planar_sets) {
      ItemSchedule schedule = across_items(set, first);
      if (schedule.cost == kImpossible) continue;
      schedule.cost *= static_cast<double>(ceil_div(count, set.lanes)) / static_cast<double>(count);
      size_t calls = 2;
      for (const std::vector<int64_t>& radices : schedule.radices) calls += radices.size();
      schedule.cost += call_cost(1, count) * static_cast<double>(calls);
      if (schedule.cost < best.cost) best = std::move(schedule);
      if (count >= 2 * set.lanes) break;  // narrower vectors cannot win
    }
    return best;
  }

  double axis_by_axis(size_t first, int64_t count) const {
    const FftAxis& axis = task_.axes[first];
    int64_t columns = columns_of_item(task_);
    if (first + 1 == task_.axes.size())
      return std::min(line_cost(builder_, task_, count * columns), as_columns(columns)) * static_cast<double>(columns);
    for (size_t inner = first + 1; inner < task_.axes.size(); ++inner) columns *= complex_extent(inner);
    const int lanes = builder_.sets[0].lanes;
    const int64_t stride = columns * builder_.element_bytes;
    const double misaligned_share = 1 - static_cast<double>(std::gcd<int64_t>(columns, lanes)) / lanes;
    const double column = builder_.costs.for_columns(axis.length, columns, uncongested(stride), stride).cost +
                          kMisalignedStore * misaligned_share * static_cast<double>(axis.length) / lanes;
    const int64_t rows = axis.length * block_of({count, 0, 0}, axis.length * stride);
    const double inner = std::min(across_items(first + 1, rows).cost, axis_by_axis(first + 1, rows));
    return call_cost(1, count) + column * static_cast<double>(columns) +
           inner * static_cast<double>(task_.kind == FftKind::real_inverse ? axis.length : axis.in_extent);
  }

 private:
  int64_t complex_extent(size_t axis) const { return std::min(task_.padded_in_extent(axis), task_.out_extent(axis)); }

  double as_columns(int64_t columns) const {
    const int64_t stride = columns * builder_.element_bytes;
    return task_.has_columns() ? builder_.costs.for_columns(task_.axes.back().length, columns, stride, stride).cost
                               : kImpossible;
  }

  // The cost is for a vector of items.
  ItemSchedule across_items(const KernelSet& set, size_t first) const {
    const ItemScalars in(task_, true, first);
    const ItemScalars out(task_, false, first);
    const bool are_columns = first == 0 && task_.loops.empty() && task_.in_real == builder_.real &&
                             task_.out_real == builder_.real && task_.items.in_step == task_.in_type().bytes() &&
                             task_.items.out_step == task_.out_type().bytes();
    if (!are_columns && std::min(in.run, out.run) < set.lanes) return {};
    int64_t size = columns_of_item(task_);
    for (const FftAxis& axis : std::span(task_.axes).subspan(first)) size = capped_product(size, axis.length);
    const int64_t bytes = capped_product(size, set.vector_bytes) / (task_.is_real() ? 2 : 1);
    if (bytes > tuning::across_items_bytes()) return {};

    const double each_pass = bytes > cache_sizes().level1 * 3 / 4 ? kItemsBeyondLevel1 : 0;
    ItemSchedule schedule{.set = &set, .items_are_columns = are_columns};
    double other_axes = 0;
    for (size_t index = first; index + 1 < task_.axes.size(); ++index) {
      const int64_t length = task_.axes[index].length;
      Factors factors = FactorSearch(set, length, each_pass).cheapest(length);
      other_axes += factors.cost;
      schedule.radices.push_back(std::move(factors.radices));
    }
    const Factors last = last_axis(set, other_axes, each_pass);
    schedule.radices.push_back(last.radices);
    const auto transposed = [&](const ItemScalars& side) {
      return are_columns ? side.count : side.count / side.run * round_up(side.run, set.lanes);
    };
    schedule.cost =
        last.cost * static_cast<double>(2 * bytes) / set.vector_bytes +
        ((are_columns ? copy_cost(false, builder_.real, false) : item_transposition_cost(set)) + each_pass) *
            static_cast<double>(transposed(in) + transposed(out));
    if (out.run % set.lanes != 0) schedule.cost += kMisalignedRows * static_cast<double>(out.count);
    return schedule;
  }

  // With the cost of the other axes, whose share depends on the real pass.
  Factors last_axis(const KernelSet& set, double other_axes, double each_pass) const {
    const int64_t length = task_.axes.back().length;
    FactorSearch search(set, length, each_pass);
    Factors best;
    if (!task_.is_real()) {
      best = search.cheapest(length);
      best.cost += other_axes;
      return best;
    }
    for (int points = 2; points <= std::min<int64_t>(length, kLargestOddRadix); ++points) {
      if (length % points != 0) continue;
      const int64_t rest = length / points;
      // An inverse takes the same radices backwards, with as many twiddled passes.
      const bool twiddled = task_.is_inverse() && std::gcd(points, rest) > 1;
      if (!is_real_radix(set, points, twiddled)) continue;
      const int bins = points / 2 + 1;
      Factors factors = search.cheapest(rest);
      factors.cost = (factors.cost + other_axes) * 2 * bins / points + real_item_pass_cost(set, points) + each_pass;
      if (factors.cost >= best.cost) continue;
      best = std::move(factors);
      best.radices.insert(best.radices.begin(), points);
    }
    if (task_.is_inverse()) std::reverse(best.radices.begin(), best.radices.end());
    return best;
  }

  Builder& builder_;
  const Task& task_;
};

}  // namespace

ItemScalars::ItemScalars(const Task& task, bool input, size_t first) {
  const ElementType type = input ? task.in_type() : task.out_type();
  count = run = (type.complex ? 2 : 1) * columns_of_item(task);
  for (size_t index = task.axes.size(); index-- > first;) {
    const FftAxis& axis = task.axes[index];
    const int64_t extent = input ? axis.in_extent : task.out_extent(index);
    const bool continues = (input ? axis.in_stride : axis.out_stride) == run * bytes_of(type.real);
    if (run == count && continues) run *= extent;
    count *= extent;
  }
}

ItemSchedule schedule_across_items(Builder& builder, const Task& task) {
  const auto is_few_columns = [&](const Loop& loop) {
    return task.loops.size() == 1 && loop.count < 2 * builder.sets[0].lanes && loop.in_step == task.in_type().bytes() &&
           loop.out_step == task.out_type().bytes();
  };
  if (!std::all_of(task.loops.begin(), task.loops.end(), is_few_columns) || task.axes.back().length == 1) return {};
  const Estimator estimator(builder, task);
  ItemSchedule schedule = estimator.across_items(0, task.items.count);
  if (schedule.cost == kImpossible || schedule.cost >= estimator.axis_by_axis(0, task.items.count)) return {};
  return schedule;
}

}  // namespace sheaf::impl::cpu::fft
