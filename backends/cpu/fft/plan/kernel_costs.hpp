#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/common/fft/factoring.hpp"
#include "backends/common/static_vector.hpp"
#include "backends/cpu/fft/kernels/kernels.hpp"
#include "backends/cpu/fft/steps/fusion.hpp"

// The cycles that each kernel takes, fitted to one core of a Zen 3.
namespace sheaf::impl::cpu::fft {

// Whether a set can run this many points as any of several passes, and as a whole transform in one butterfly.
bool is_radix(const KernelSet& set, int64_t points);
bool has_butterfly_of(const KernelSet& set, int64_t points);
bool is_real_radix(const KernelSet& set, int points, bool twiddled);

// For each vector. A pass that is a whole transform counts as a last one.
double pass_cost(const KernelSet& set, int points, Stage stage);
// More points in one set of L1 than it has ways: each line is fetched again for each vector in it.
double conflict_cost(int points, int64_t stride);
// What a pass over this much memory adds.
double beyond_level1_cost(const KernelSet& set, int64_t bytes);

// Those of every radix of a set, worked out once: a small plan would spend most of its time on them.
struct RadixCosts {
  StaticVector<Radix, kLargestOddRadix / 2> middle;
  std::array<double, kLargestOddRadix + 1> last{};  // by radix
};
const RadixCosts& radix_costs(const KernelSet& set);

// For one butterfly of a transposing pass.
double transposing_pass_cost(const KernelSet& set, int points, int64_t in_stride);

// For one butterfly of a joining or a parting pass.
double joining_pass_cost(const KernelSet& set, int points);

// For each register.
double copy_cost(bool strided, Real stored, bool stores);
double fusion_cost(const Fusion& fusion);
double transposition_cost(const KernelSet& set);
double plain_item_pass_cost(const KernelSet& set, int points);
double real_item_pass_cost(const KernelSet& set, int points);
double item_transposition_cost(const KernelSet& set);

// For each of `count` items that go through that many kernels.
double call_cost(size_t calls, int64_t count);

}  // namespace sheaf::impl::cpu::fft
