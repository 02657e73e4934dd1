#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "backends/common/fft/factoring.hpp"
#include "backends/cpu/fft/kernels/kernels.hpp"
#include "backends/cpu/fft/steps/fusion.hpp"

namespace sheaf::impl::cpu::fft {

// A way to run one transform, and its estimated cycles.
struct Schedule {
  enum class Way : uint8_t {
    columns,      // lanes across neighbouring columns
    short_lines,  // lanes across lines, in one butterfly
    across_lines,
    within_line,
    convolution,  // Bluestein's algorithm, at the length radices[0]
    prime,        // Rader's
    rows,         // transforms of radices[0] points down columns, and then along rows
    // Only of real lines.
    real_columns,  // the real radix, the complex ones, and the number of columns
    pairs,
    matrix,
    as_complex,
  };

  Way way = Way::columns;
  const KernelSet* set = nullptr;
  std::vector<int64_t> radices{};
  double cost = kImpossible;
};

// Then its passes may be slower than a convolution.
inline bool has_large_factor(int64_t length) { return without_factors_to(length, 13) != 1; }

class CostModel {
 public:
  CostModel(std::span<const KernelSet> sets, std::span<const KernelSet> planar_sets);

  // Strides are in bytes. The cost is for each column, and may be kImpossible.
  Schedule for_columns(int64_t length, int64_t columns, int64_t in_stride, int64_t out_stride,
                       const Fusion& fusion = {});

  // Of contiguous lines of at least two points, `count` at a time. The cost is for each line, and may be kImpossible if
  // a side is fused.
  Schedule for_lines(int64_t length, int64_t count, const Fusion& fusion = {});
  Schedule for_real_lines(int64_t length, int64_t count, bool inverse, const Fusion& fusion = {});

  // The first set with kernels for a lone line of that length, or null.
  const KernelSet* set_for_lone_line(int64_t length) const;
  // The widest set whose vectors fit in that many elements, or null.
  const KernelSet* set_within(int64_t elements) const;

 private:
  struct Passes {
    const KernelSet& set;
    std::span<const Radix> radices;  // with the cost of a middle pass in L1
    Factoring factoring;
    std::span<const double> last_costs;  // by radix
  };

  static void add_passes(std::vector<Passes>& list, const KernelSet& set);

  // For each vector.
  static Schedule column_passes(Passes& passes, int64_t length, int64_t in_stride, int64_t out_stride,
                                const Fusion& fusion = {});
  static Schedule last_passes(Passes& passes, int64_t length, int64_t out_stride, const Fusion& fusion);

  Schedule for_smooth_lines(int64_t length, int64_t count);
  Schedule within_line(Passes& passes, int64_t length, const Fusion& fusion = {}) const;

  Schedule with_large_factor(int64_t length, int64_t count);
  Schedule fused_lines(int64_t length, int64_t count, const Fusion& fusion);
  Schedule fused_pairs(int64_t length, int64_t count, const Fusion& real_side);
  Schedule by_pairs(int64_t pairs, int64_t count, double transform_cost) const;
  Schedule real_rows(int64_t length);
  Schedule real_columns(Passes& passes, int64_t length, bool inverse, const Fusion& fusion) const;
  Schedule real_through_complex(int64_t length, int64_t count, bool inverse);
  Schedule convolution(int64_t least);  // of at least that many points

  std::vector<Passes> passes_, planar_passes_;
  std::map<std::pair<int64_t, int64_t>, Schedule> known_lines_;  // by length and count
  int64_t element_bytes_;
};

}  // namespace sheaf::impl::cpu::fft
