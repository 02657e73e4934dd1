#include "backends/cpu/fft/plan/cost_model.hpp"

#include <algorithm>

#include "backends/common/arithmetic.hpp"
#include "backends/cpu/fft/plan/kernel_costs.hpp"
#include "backends/cpu/fft/plan/tuning.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// In cycles for each vector, of the kernels without butterflies.
constexpr double kUntangle = 2.8;
constexpr double kFusedUntangle = 1.2;
constexpr double kMatrixTerm = 0.55;
constexpr double kWideningCopies = 6;
constexpr double kRealRow = 0.9;
constexpr double kSpareConversion = 3.5;  // in the butterfly that an odd count of bins adds
constexpr double kRealTwiddle = 0.4;
constexpr double kRealRowCopies = 9;
constexpr double kComplexRowCopies = 5;
constexpr double kProduct = 1.8;
constexpr double kConvolutionProducts = 3.5;
// In cycles for each point of Rader's algorithm, and for each line of a kernel that takes one at a time.
constexpr double kPermutations = 2.8;
constexpr double kLine = 10;

void keep_cheaper(Schedule& best, Schedule other) {
  if (other.cost < best.cost) best = std::move(other);
}

bool can_fuse(const KernelSet& set, int points, FusedKernels RadixKernels::*kernels, std::optional<Real> stored) {
  return !stored ||
         (points <= kLargestButterfly && (set.radices[points].*kernels)[static_cast<int>(*stored)] != nullptr);
}

}  // namespace

CostModel::CostModel(std::span<const KernelSet> sets, std::span<const KernelSet> planar_sets)
    : element_bytes_(sets[0].vector_bytes / sets[0].lanes) {
  passes_.reserve(sets.size());
  planar_passes_.reserve(planar_sets.size());
  for (const KernelSet& set : sets) add_passes(passes_, set);
  for (const KernelSet& set : planar_sets) add_passes(planar_passes_, set);
}

void CostModel::add_passes(std::vector<Passes>& list, const KernelSet& set) {
  const RadixCosts& costs = radix_costs(set);
  const std::span<const Radix> radices(costs.middle.begin(), costs.middle.end());
  list.push_back({set, radices, Factoring(radices), costs.last});
}

Schedule CostModel::last_passes(Passes& passes, int64_t length, int64_t out_stride, const Fusion& fusion) {
  Schedule best{.set = &passes.set};
  int last = 0;
  for (const Radix& radix : passes.radices) {
    if (radix.points > length) break;
    if (length % radix.points != 0 || !can_fuse(passes.set, radix.points, &RadixKernels::fused_last_pass, fusion.out))
      continue;
    const int64_t rest = length / radix.points;
    double cost = passes.factoring.cost(rest) + passes.last_costs[radix.points];
    if (cost < best.cost) cost += conflict_cost(radix.points, out_stride * rest);
    if (cost >= best.cost) continue;
    best.cost = cost;
    last = radix.points;
  }
  if (last == 0) return best;
  for (const int points : passes.factoring.radices(length / last)) best.radices.push_back(points);
  // Large radices go first, which brings the blocks into cache sooner.
  std::sort(best.radices.rbegin(), best.radices.rend());
  best.radices.push_back(last);
  return best;
}

Schedule CostModel::column_passes(Passes& passes, int64_t length, int64_t in_stride, int64_t out_stride,
                                  const Fusion& fusion) {
  const KernelSet& set = passes.set;
  Schedule best;
  if (!set.planar && (is_radix(set, length) || has_butterfly_of(set, length))) {
    const auto points = static_cast<int>(length);
    const double conflicts = conflict_cost(points, in_stride) + conflict_cost(points, out_stride);
    best = {Schedule::Way::columns, &set, {length}, pass_cost(set, points, Stage::last) + conflicts};
  }
  for (const Radix& radix : passes.radices) {
    const int64_t rest = length / radix.points;
    if (length % radix.points != 0 || rest == 1 ||
        !can_fuse(set, radix.points, &RadixKernels::fused_first_pass, fusion.in))
      continue;
    Schedule schedule = last_passes(passes, rest, out_stride * radix.points, fusion);
    schedule.radices.insert(schedule.radices.begin(), radix.points);
    schedule.cost +=
        pass_cost(set, radix.points, Stage::first) + conflict_cost(radix.points, in_stride * rest) +
        beyond_level1_cost(set, length * 2 * kCacheLineBytes) * static_cast<double>(schedule.radices.size());
    keep_cheaper(best, std::move(schedule));
  }
  return best;
}

Schedule CostModel::for_columns(int64_t length, int64_t columns, int64_t in_stride, int64_t out_stride,
                                const Fusion& fusion) {
  Schedule best;
  for (std::vector<Passes>* list : {&passes_, &planar_passes_}) {
    for (Passes& passes : *list) {
      const int lanes = passes.set.lanes;
      if (columns < lanes || (fusion.sides() > 0 && !passes.set.planar)) continue;
      Schedule schedule = column_passes(passes, length, in_stride, out_stride, fusion);
      schedule.cost *= static_cast<double>(length * ceil_div(columns, lanes)) / static_cast<double>(columns);
      keep_cheaper(best, std::move(schedule));
      if (columns % lanes == 0 || columns > 2 * lanes) break;  // narrower vectors cannot win
    }
  }
  return best;
}

Schedule CostModel::within_line(Passes& passes, int64_t length, const Fusion& fusion) const {
  const KernelSet& set = passes.set;
  Schedule best;
  for (int points = set.lanes; points <= kLargestButterfly; ++points) {
    const int64_t rest = length / points;
    if (set.radices[points].transposing_pass == nullptr || length % points != 0 || rest < std::max(set.line_lanes(), 2))
      continue;
    if (!can_fuse(set, points, &RadixKernels::fused_transposing_pass, fusion.in)) continue;
    Schedule schedule = last_passes(passes, rest, points * element_bytes_, fusion);
    const double beyond = beyond_level1_cost(set, 2 * length * element_bytes_);
    const auto vectors = static_cast<double>(rest * ceil_div(points, set.lanes));
    const auto butterflies = static_cast<double>(ceil_div(rest, set.line_lanes()));
    schedule.cost = vectors * (schedule.cost + beyond * static_cast<double>(schedule.radices.size() + 1)) +
                    butterflies * transposing_pass_cost(set, points, rest * element_bytes_);
    schedule.radices.insert(schedule.radices.begin(), points);
    schedule.way = Schedule::Way::within_line;
    keep_cheaper(best, std::move(schedule));
  }
  return best;
}

Schedule CostModel::for_smooth_lines(int64_t length, int64_t count) {
  Schedule best;
  const auto consider = [&](Schedule schedule, size_t calls) {
    schedule.cost += call_cost(calls, count);
    keep_cheaper(best, std::move(schedule));
  };
  for (Passes& passes : planar_passes_) {
    Schedule within = within_line(passes, length);
    const size_t calls = within.radices.size();
    const bool fills_lanes = within.cost < kImpossible && length >= 4 * passes.set.lanes * passes.set.lanes;
    consider(std::move(within), calls);
    if (fills_lanes) break;
  }
  // Only planar passes run in tiles.
  const bool is_long = length * element_bytes_ >= tuning::long_line_bytes(true);
  if (is_long && best.cost < kImpossible) return best;
  for (Passes& passes : passes_) {
    const KernelSet& set = passes.set;
    if (length < set.lanes) continue;
    Schedule within = within_line(passes, length);
    const bool fills_lanes = within.cost < kImpossible && length >= 4 * set.lanes * set.lanes;
    const size_t within_calls = within.radices.size();
    consider(std::move(within), within_calls);
    if (is_long) continue;

    const double vectors = static_cast<double>(length * ceil_div(count, set.lanes)) / static_cast<double>(count);
    const double transpositions =
        2 * transposition_cost(set) * static_cast<double>(round_up(length, set.lanes)) / static_cast<double>(length);
    if (has_butterfly_of(set, length)) {
      const double cost = pass_cost(set, static_cast<int>(length), Stage::last) + transpositions;
      consider({Schedule::Way::short_lines, &set, {length}, vectors * cost}, 1);
    }
    Schedule across =
        has_butterfly_of(set, length) ? Schedule{} : column_passes(passes, length, set.vector_bytes, set.vector_bytes);
    across.way = Schedule::Way::across_lines;
    across.cost = vectors * (across.cost + transpositions +
                             2 * (set.slowness + beyond_level1_cost(set, 2 * length * set.vector_bytes)));
    const size_t across_calls = across.radices.size() + 2;
    consider(std::move(across), across_calls);
    if (fills_lanes) break;
  }
  return best;
}

Schedule CostModel::fused_lines(int64_t length, int64_t count, const Fusion& fusion) {
  Schedule best;
  for (Passes& passes : planar_passes_) {
    Schedule within = within_line(passes, length, fusion);
    within.cost += call_cost(within.radices.size(), count);
    keep_cheaper(best, std::move(within));
  }
  return best;
}

Schedule CostModel::fused_pairs(int64_t length, int64_t count, const Fusion& real_side) {
  const int64_t pairs = length / 2;
  if (length % 2 != 0 || set_within(pairs - 1) == nullptr) return {};
  return by_pairs(pairs, count, for_lines(pairs, count, real_side).cost);
}

Schedule CostModel::by_pairs(int64_t pairs, int64_t count, double transform_cost) const {
  const KernelSet* set = set_within(pairs - 1);
  const double untangling = kUntangle * set->slowness * static_cast<double>(ceil_div(pairs + 1, set->lanes));
  return {Schedule::Way::pairs, set, {}, transform_cost + untangling + call_cost(1, count)};
}

const KernelSet* CostModel::set_for_lone_line(int64_t length) const {
  for (const Passes& passes : passes_) {
    if (length <= kLargestButterfly && passes.set.radices[length].lone_line != nullptr) return &passes.set;
  }
  return nullptr;
}

Schedule CostModel::convolution(int64_t least) {
  const KernelSet& set = passes_[0].set;
  Schedule best;
  // Each odd part gives one candidate: its least multiple by a power of two that is long enough.
  for (const int64_t odd_part : {1, 3, 5, 7, 9, 15, 25, 27, 45}) {
    int64_t padded = odd_part * 8;
    while (padded < least) padded *= 2;
    if (padded > 2 * least && odd_part > 1) continue;
    const double pointwise = set.slowness *
                             (kConvolutionProducts + 2 * beyond_level1_cost(set, 3 * padded * element_bytes_)) *
                             static_cast<double>(padded) / set.lanes;
    keep_cheaper(best, {Schedule::Way::convolution, &set, {padded}, 2 * for_lines(padded, 1).cost + pointwise});
  }
  return best;
}

const KernelSet* CostModel::set_within(int64_t elements) const {
  for (const Passes& passes : passes_) {
    if (passes.set.lanes <= elements) return &passes.set;
  }
  return nullptr;
}

Schedule CostModel::with_large_factor(int64_t length, int64_t count) {
  const KernelSet& set = passes_[0].set;
  const auto points = static_cast<double>(length);
  const double vectors = set.slowness * points / set.lanes;
  if (const int64_t columns = without_factors_to(length, kLargestOddRadix); columns != length && columns != 1) {
    const int64_t rows = length / columns;
    constexpr int64_t kMostRows = 1024;  // each has a step and a table of twiddles
    if (rows > kMostRows) return {};
    const double down = for_columns(rows, columns, element_bytes_, element_bytes_).cost * static_cast<double>(columns);
    const double along = (for_lines(columns, rows).cost + call_cost(1, 1)) * static_cast<double>(rows);
    return {Schedule::Way::rows, &set, {rows}, down + along + kComplexRowCopies * vectors + call_cost(4, 1)};
  }
  // The points of a longer line, taken in that order, would each miss the cache.
  if (length * element_bytes_ > tuning::cold_bytes() || without_factors_to(length - 1, kLargestOddRadix) != 1)
    return {};
  for (int64_t factor = 2; factor * factor <= length; ++factor) {
    if (length % factor == 0) return {};
  }
  const int64_t block = std::clamp<int64_t>(tuning::block_bytes() / (2 * length * element_bytes_), 1, count);
  const double transforms = 2 * for_smooth_lines(length - 1, block).cost;
  return {
      Schedule::Way::prime, &set, {}, transforms + kProduct * vectors + kPermutations * points + call_cost(3, block)};
}

Schedule CostModel::real_rows(int64_t length) {
  const KernelSet& set = planar_passes_[0].set;
  Schedule best;
  for (int points = 3; points <= kLargestOddRadix && points * int64_t{set.lanes} <= length; points += 2) {
    if (length % points != 0 || !is_real_radix(set, points, false)) continue;
    const int64_t columns = length / points;
    const int64_t rows = points / 2 + 1;
    const auto registers = static_cast<double>(ceil_div(columns, set.lanes));
    const double cost =
        registers * (points * real_item_pass_cost(set, points) + set.slowness * kRealRowCopies * (points + 1)) +
        static_cast<double>(rows) * (for_lines(columns, rows).cost + call_cost(1, 1)) + call_cost(8, 1);
    keep_cheaper(best, {Schedule::Way::rows, &set, {points}, cost});
  }
  return best;
}

Schedule CostModel::real_columns(Passes& passes, int64_t length, bool inverse, const Fusion& fusion) const {
  const KernelSet& set = passes.set;
  const bool converts_spectrum = !inverse && fusion.out;
  Schedule best{Schedule::Way::real_columns, &set};
  for (int columns = set.lanes; columns <= kLargestButterfly; ++columns) {
    const int64_t rows = length / columns;
    const int64_t groups = ceil_div(columns, set.lanes);
    const int64_t bytes = rows * groups * set.vector_bytes / 2;
    if (set.radices[columns].joining_pass == nullptr || length % columns != 0 || rows / 2 + 1 < set.line_lanes() ||
        bytes > tuning::across_items_bytes()) {
      continue;
    }
    if (!(inverse ? can_fuse(set, columns, &RadixKernels::fused_parting_pass, fusion.in)
                  : can_fuse(set, columns, &RadixKernels::fused_joining_pass, fusion.out)))
      continue;
    const double beyond = beyond_level1_cost(set, 2 * bytes) * (inverse ? 0.9 : 0.5);
    const double joining =
        static_cast<double>(ceil_div(rows / 2 + 1, set.line_lanes())) *
            (joining_pass_cost(set, columns) + conflict_cost(columns, rows * element_bytes_) * columns) +
        (converts_spectrum ? kSpareConversion * columns : 0);
    for (int points = 2; points <= std::min<int64_t>(rows, kLargestOddRadix); ++points) {
      const int64_t rest = rows / points;
      if (rows % points != 0 || !is_real_radix(set, points, inverse && rest > 1)) continue;
      const auto last_pass =
          rest > 1 ? &RadixKernels::fused_twiddled_real_last_pass : &RadixKernels::fused_real_last_pass;
      if (!(inverse ? can_fuse(set, points, last_pass, fusion.out)
                    : can_fuse(set, points, &RadixKernels::fused_real_first_pass, fusion.in)))
        continue;
      const int64_t bins = points / 2 + 1;
      const auto vectors = static_cast<double>(groups * rest * bins);
      const double real_pass = real_item_pass_cost(set, points) +
                               conflict_cost(points, length / points * element_bytes_ / 2) +
                               set.slowness * (kRealRow + (inverse && rest > 1 ? kRealTwiddle : 0));
      double cost = joining + static_cast<double>(groups * rows) * real_pass + vectors * passes.factoring.cost(rest);
      if (cost >= best.cost) continue;
      const std::vector<int> middle = passes.factoring.radices(rest);
      cost += vectors * beyond * static_cast<double>(middle.size() + 2);
      if (cost >= best.cost) continue;
      best.cost = cost;
      best.radices = {points};
      best.radices.insert(best.radices.end(), middle.begin(), middle.end());
      best.radices.push_back(columns);
    }
  }
  return best;
}

Schedule CostModel::for_real_lines(int64_t length, int64_t count, bool inverse, const Fusion& fusion) {
  Schedule best = fusion.sides() > 0 ? fused_pairs(length, count, fusion.of_real_side(inverse))
                                     : real_through_complex(length, count, inverse);
  for (Passes& passes : planar_passes_) {
    Schedule columns = real_columns(passes, length, inverse, fusion);
    const bool fills_lanes = columns.cost < kImpossible && length >= 4 * passes.set.lanes * passes.set.lanes;
    columns.cost += call_cost(columns.radices.size(), count);
    keep_cheaper(best, std::move(columns));
    if (fills_lanes) break;
  }
  return best;
}

Schedule CostModel::real_through_complex(int64_t length, int64_t count, bool inverse) {
  using Way = Schedule::Way;
  const int64_t pairs = length / 2;
  const auto spectrum = [&](const KernelSet* set) {
    return set->slowness * static_cast<double>(ceil_div(pairs + 1, set->lanes));
  };
  if (length % 2 == 0) {
    if (const KernelSet* set = set_within(pairs);
        set != nullptr && pairs <= kLargestButterfly && set->radices[pairs].short_real_forward != nullptr) {
      const double vectors = static_cast<double>(pairs * ceil_div(count, set->lanes)) / static_cast<double>(count);
      const double each =
          pass_cost(*set, static_cast<int>(pairs), Stage::last) + 2 * transposition_cost(*set) + kFusedUntangle;
      return {Way::short_lines, set, {}, vectors * each + call_cost(1, count)};
    }
    if (set_within(pairs - 1) != nullptr) return by_pairs(pairs, count, for_lines(pairs, count).cost);
  }
  if (const KernelSet* set = set_within(inverse ? pairs : pairs + 1); set != nullptr && length <= kLongestMatrixLine) {
    const double terms = static_cast<double>(length) * spectrum(set);
    return {Way::matrix, set, {}, kMatrixTerm * terms + kLine + call_cost(1, count)};
  }
  const KernelSet* set = &passes_[0].set;
  Schedule best{Way::as_complex, set, {}, length > 1 ? for_lines(length, count).cost : 0};
  if (has_large_factor(length)) keep_cheaper(best, convolution(length + pairs));
  best.cost += kWideningCopies * spectrum(set) + 3 * kLine;
  if (length % 2 == 1) keep_cheaper(best, real_rows(length));
  return best;
}

Schedule CostModel::for_lines(int64_t length, int64_t count, const Fusion& fusion) {
  if (fusion.sides() > 0) return fused_lines(length, count, fusion);
  if (const auto known = known_lines_.find({length, count}); known != known_lines_.end()) return known->second;
  Schedule best;
  if (without_factors_to(length, kLargestOddRadix) == 1) best = for_smooth_lines(length, count);
  if (best.cost == kImpossible || has_large_factor(length)) keep_cheaper(best, convolution(2 * length - 1));
  if (has_large_factor(length)) keep_cheaper(best, with_large_factor(length, count));
  return known_lines_[{length, count}] = best;
}

}  // namespace sheaf::impl::cpu::fft
