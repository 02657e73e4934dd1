// From a problem, which has any number of axes, to the three that kernels see.
#pragma once

#include <algorithm>
#include <optional>

#include "backends/common/matrix/problem.hpp"
#include "backends/common/work_share.hpp"
#include "backends/cpu/machine/machine.hpp"
#include "backends/cpu/matrix/kernels/box.hpp"

namespace sheaf::impl::cpu {

struct KernelAxes {
  static constexpr MatrixAxis kNone{1, 0, {0, 0}};

  MatrixAxis items = kNone, rows = kNone, cols = kNone;
  MatrixAxis origin = kNone;  // its strides lead from the data pointers to the first element

  Extents extents() const { return {items.length, rows.length, cols.length}; }
  bool has_contiguous_output() const { return cols.length == 1 || cols.out_stride == 1; }

  // Views that are not `at` any data yet.
  View source_view(const MatrixProblem& problem, int source) const;
  View output_view(const MatrixProblem& problem) const;
};

// Which of a problem's axes take which part, as indices, or -1. The columns are the output's fastest axis. The rows are
// a source's fastest, if that is another, and otherwise the output's next.
struct AxisChoice {
  AxisChoice(const MatrixProblem& problem, const Machine& machine);

  KernelAxes of(const MatrixProblem& problem) const;

  int items = -1, rows = -1, cols = -1;
  // Where a large source has short runs along the kernels' axes: the axis that continues them. A tile takes several
  // steps along it, so that it uses whole lines of the source.
  int layers = -1;
  bool transposes = false;  // a source is fastest along the rows
};

// From this size of the output on, the operands are taken to lie in memory, and not in a cache.
inline int64_t in_memory_bytes(const Machine& machine) {
  return std::max(std::min(machine.level3.bytes / 2, machine.matrix.most_cached_bytes), 4 * machine.level2.bytes);
}

// For a WorkShare: `bytes` of output in so many tasks.
inline Work matrix_work(const Machine& machine, int64_t tasks, int64_t bytes, int operands) {
  const MatrixCosts& costs = machine.matrix;
  const double speed =
      bytes < in_memory_bytes(machine) ? costs.cached_bytes_per_nanosecond : costs.memory_bytes_per_nanosecond;
  return {tasks, static_cast<double>(bytes) / speed, capped_product(bytes, operands)};
}

// The axes of a problem that is one matrix or a batch of them, if no item overlaps another's output.
std::optional<KernelAxes> separate_matrices(const MatrixProblem& problem);

// The same, for one source in place with the output's element size, and output rows that are contiguous and ascending.
std::optional<KernelAxes> one_source_in_place(const MatrixProblem& problem);

}  // namespace sheaf::impl::cpu
