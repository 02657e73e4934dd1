#pragma once

#include <variant>

#include "backends/common/element.hpp"
#include "backends/common/elementwise/steps.hpp"
#include "backends/common/plan.hpp"

namespace sheaf::impl {

// One element-wise step. It is only ever a child of another problem, and every backend takes all of them. The plan of a
// LineMap has its own twiddle factors, so its caller gives no `factors`.
struct ElementwiseProblem {
  using Operands = StepOperands;

  Real real;  // f32 or f64
  std::variant<LineMap, CutTiles, PasteTiles, MultiplySpectra, OverlapAdd> step;
  int64_t items;  // of an execution

  int64_t lines_of(const StepOperands& operands) const {
    return std::visit([&](const auto& each) { return each.lines(operands); }, step);
  }
  // About how many indices a line has.
  int64_t width() const {
    return std::visit([](const auto& each) { return each.width(); }, step);
  }
  const char* step_name() const {
    constexpr const char* kNames[] = {"map", "cut", "paste", "multiply", "overlap-add"};
    return kNames[step.index()];
  }
};

using ElementwisePlan = Plan<ElementwiseProblem>;

// The table that a step takes as its `factors`, if it has one of its own. `table` is on the host.
int64_t table_bytes(const ElementwiseProblem& problem);
void write_table(const ElementwiseProblem& problem, void* table);

}  // namespace sheaf::impl
