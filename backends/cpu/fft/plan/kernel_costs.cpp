#include "backends/cpu/fft/plan/kernel_costs.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backends/common/arithmetic.hpp"

#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// For each register.
constexpr double kOperation = 0.47;
constexpr double kTwiddle = 2;
constexpr double kShuffleRound = 0.45;
constexpr double kPlanarShuffle = 0.35;
constexpr double kPlanarTwiddle = 0.55;  // above the shuffle of a first pass
constexpr double kPlanarSpill = 0.16;    // for each point by which an odd prime exceeds a fifth of the registers
constexpr double kOddRadix = 3.3;
constexpr double kOddRadixTerm = 0.62;
constexpr double kPlanarOddRadixTerm = 0.58;
constexpr double kItemTransposition = 1.9;
constexpr double kCopy = 1.5;
constexpr double kStridedCopy = 4;
constexpr double kTestForNan = 1.5;
constexpr double kFusion = 0.5;
constexpr double kJoining = 1.05;
constexpr double kStream = 0.02;  // for each row that a transposing pass reads at once
constexpr double kFullCacheSet = 0.7;
constexpr double kCacheConflict = 3.5;
constexpr double kBeyondLevel1 = 0.3;
// For each turn of a loop, and for each call of a kernel.
constexpr double kButterfly = 1.5;
constexpr double kItemRun = 2.4;
constexpr double kItem = 2;
constexpr double kCall = 40;

constexpr double kRealToComplexButterfly = 0.7;

bool has_every_pass(const KernelSet& set, int64_t points) {
  return points <= kLargestButterfly && set.radices[points].middle_pass != nullptr;
}

double butterfly_cost(int points) { return (kOperation * butterfly_operations(points) + kButterfly) / points; }

double odd_radix_cost(const KernelSet& set, int points) {
  const auto terms = static_cast<double>(round_up(points / 2, odd_radix_outputs(set.planar)));
  return kOddRadix + terms * (set.planar ? kPlanarOddRadixTerm : kOddRadixTerm);
}

double planar_butterfly_cost(const KernelSet& set, int points) {
  if (!has_every_pass(set, points)) return odd_radix_cost(set, points);
  int prime = points;
  while (smallest_prime_factor(prime) != prime) prime /= smallest_prime_factor(prime);
  return butterfly_cost(points) + kPlanarSpill * std::max(0, prime - set.registers / 5);
}

RadixCosts costs_of_radices(const KernelSet& set) {
  RadixCosts costs;
  for (int points = 2; points <= kLargestOddRadix; ++points) {
    if (!is_radix(set, points)) continue;
    costs.middle.push_back({points, pass_cost(set, points, Stage::middle)});
    costs.last[points] = pass_cost(set, points, Stage::last);
  }
  return costs;
}

}  // namespace

bool is_radix(const KernelSet& set, int64_t points) {
  return has_every_pass(set, points) ||
         (points <= kLargestOddRadix && smallest_prime_factor(static_cast<int>(points)) == points);
}

bool has_butterfly_of(const KernelSet& set, int64_t points) {
  return points <= kLargestButterfly && set.radices[points].last_pass != nullptr;
}

bool is_real_radix(const KernelSet& set, int points, bool twiddled) {
  if (smallest_prime_factor(points) == points) return true;
  if (points > kLargestButterfly) return false;
  return (twiddled ? set.radices[points].twiddled_real_last_pass : set.radices[points].real_last_pass) != nullptr;
}

double pass_cost(const KernelSet& set, int points, Stage stage) {
  if (set.planar)
    return 2 * set.slowness * (planar_butterfly_cost(set, points) + (stage != Stage::first ? kPlanarTwiddle : 0));
  const bool compiled = stage == Stage::last ? has_butterfly_of(set, points) : has_every_pass(set, points);
  const double twiddles = stage == Stage::last ? 0 : kTwiddle * (points - 1) / points;
  return set.slowness * ((compiled ? butterfly_cost(points) : odd_radix_cost(set, points)) + twiddles);
}

double conflict_cost(int points, int64_t stride) {
  constexpr int kSets = 64;
  constexpr int kWays = 8;
  if (points < kWays || magnitude(stride) * points <= kSets * kCacheLineBytes * kWays / 2) return 0;
  std::array<uint8_t, kSets> load{};
  int most = 0;
  const auto step = static_cast<uint64_t>(magnitude(stride));
  for (int point = 0; point < points; ++point)
    most = std::max<int>(most, ++load[step * point / kCacheLineBytes % kSets]);
  return most < kWays ? 0 : most == kWays ? kFullCacheSet : kCacheConflict * most / (2 * kWays);
}

double beyond_level1_cost(const KernelSet& set, int64_t bytes) {
  return bytes > cache_sizes().level1 * 3 / 4 ? kBeyondLevel1 * (set.planar ? 2 : 1) : 0;
}

const RadixCosts& radix_costs(const KernelSet& set) {
  struct Entry {
    const KernelSet* set = nullptr;
    RadixCosts costs;
  };
  static const auto kEntries = [] {
    std::array<Entry, 16> entries;  // two types and two forms, for at most four ISAs
    size_t count = 0;
    for (const Real real : {Real::f32, Real::f64}) {
      for (const bool planar : {false, true}) {
        for (const KernelSet& each : kernel_sets(0, real, planar)) entries[count++] = {&each, costs_of_radices(each)};
      }
    }
    return entries;
  }();
  return std::find_if(kEntries.begin(), kEntries.end(), [&](const Entry& entry) { return entry.set == &set; })->costs;
}

double transposing_pass_cost(const KernelSet& set, int points, int64_t in_stride) {
  const double arithmetic = set.planar ? set.slowness * butterfly_cost(points) : pass_cost(set, points, Stage::first);
  return (arithmetic + conflict_cost(points, in_stride) + kStream * points) * points +
         transposition_cost(set) * static_cast<double>(round_up(points, set.lanes));
}

double joining_pass_cost(const KernelSet& set, int points) {
  return set.slowness * butterfly_cost(points) * points +
         (transposition_cost(set) + set.slowness * kJoining) * static_cast<double>(round_up(points, set.lanes));
}

double copy_cost(bool strided, Real stored, bool stores) {
  return (strided ? kStridedCopy : kCopy) + (stores && stored == Real::bf16 ? kTestForNan : 0);
}

double fusion_cost(const Fusion& fusion) { return kFusion * fusion.sides(); }

double transposition_cost(const KernelSet& set) {
  return set.slowness * kShuffleRound * std::countr_zero(static_cast<unsigned>(set.lanes));
}

double plain_item_pass_cost(const KernelSet& set, int points) {
  return set.slowness * (planar_butterfly_cost(set, points) - kPlanarShuffle);
}

double real_item_pass_cost(const KernelSet& set, int points) {
  const bool compiled = points <= kLargestButterfly && set.radices[points].real_first_pass != nullptr;
  return set.slowness * (compiled ? kRealToComplexButterfly * butterfly_cost(points) : odd_radix_cost(set, points));
}

double item_transposition_cost(const KernelSet& set) {
  return set.slowness * (kItemTransposition + kItemRun / set.lanes);
}

double call_cost(size_t calls, int64_t count) {
  return static_cast<double>(calls) * (kCall / static_cast<double>(count) + (calls > 1 ? kItem : 0));
}

}  // namespace sheaf::impl::cpu::fft
