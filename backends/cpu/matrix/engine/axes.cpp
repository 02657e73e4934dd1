#include "backends/cpu/matrix/engine/axes.hpp"

#include "backends/common/matrix/composed.hpp"

namespace sheaf::impl::cpu {
namespace {

template <class StrideOf>
View view_of(const KernelAxes& axes, int64_t unit, bool by_pointer, StrideOf stride_of) {
  return {nullptr,
          by_pointer ? static_cast<int64_t>(sizeof(void*)) : stride_of(axes.items) * unit,
          stride_of(axes.rows) * unit,
          axes.cols.length == 1 ? unit : stride_of(axes.cols) * unit,
          stride_of(axes.origin) * unit,
          by_pointer};
}

}  // namespace

View KernelAxes::source_view(const MatrixProblem& problem, int source) const {
  return view_of(*this, problem.sources[source].type.bytes(), problem.sources[source].by_pointer,
                 [source](const MatrixAxis& axis) { return axis.in_stride[source]; });
}

View KernelAxes::output_view(const MatrixProblem& problem) const {
  return view_of(*this, problem.out_type.bytes(), problem.out_by_pointer,
                 [](const MatrixAxis& axis) { return axis.out_stride; });
}

AxisChoice::AxisChoice(const MatrixProblem& problem, const Machine& machine) {
  const Axes<MatrixAxis>& axes = problem.axes;
  if (problem.lower_triangle) {
    items = 0;
    rows = magnitude(axes[2].out_stride) <= magnitude(axes[1].out_stride) ? 1 : 2;
    cols = 3 - rows;
    return;
  }
  const int first = problem.has_pointer_arrays() ? 1 : 0;
  if (first == 1) items = 0;
  if (axes.size() == first) return;
  cols = axes.size() - 1;
  // Of the axes that have no part yet: the first, from the inside, with the least positive measure.
  const auto least = [&](const auto& measure) {
    int best = -1;
    for (int axis = cols - 1; axis >= first; --axis) {
      if (axis == rows || axis == layers || measure(axis) <= 0) continue;
      if (best < 0 || measure(axis) < measure(best)) best = axis;
    }
    return best;
  };
  const auto innermost = [&] { return least([](int /*axis*/) { return 1; }); };
  const auto step = [&](int axis, int source = 0) { return magnitude(axes[axis].in_stride[source]); };

  for (int source = 0; source < problem.sources.size() && !transposes; ++source) {
    const int fastest = least([&](int axis) { return step(axis, source); });
    transposes = fastest >= 0 && step(fastest, source) < step(cols, source);
    if (transposes) rows = fastest;
  }
  if (!transposes) rows = innermost();
  if (first == 1 || rows < 0) return;

  const int unit = problem.out_type.bytes();
  const int64_t run = transposes ? axes[rows].length * step(rows) : axes[cols].length * step(cols);
  const int next = least(step);
  if (next >= 0 && !problem.overlaps() && problem.element_count() * unit > machine.level2.bytes &&
      run * unit < machine.matrix.output_run_bytes && step(next) <= 2 * run &&
      (transposes ? next != innermost() : step(next) < step(rows))) {
    layers = next;
  }
  items = innermost();
  // A box of three short axes would be over before its kernel has got going.
  constexpr int64_t kLeastElements = 256;
  if (items >= 0 && axes[items].length * axes[rows].length * axes[cols].length < kLeastElements)
    items = least([&](int axis) { return INT64_MAX - axes[axis].length; });
}

KernelAxes AxisChoice::of(const MatrixProblem& problem) const {
  const auto axis = [&](int index) { return index < 0 ? KernelAxes::kNone : problem.axes[index]; };
  KernelAxes axes{axis(items), axis(rows), axis(cols)};
  if (problem.lower_triangle) return axes;
  // Kernels want strides of +1, which a mirror image or a quarter turn has only if it is walked backwards.
  const auto reverse = [&origin = axes.origin](MatrixAxis& turned) {
    origin.out_stride += turned.out_stride * (turned.length - 1);
    for (const int source : {0, 1}) origin.in_stride[source] += turned.in_stride[source] * (turned.length - 1);
    turned = {turned.length, -turned.out_stride, {-turned.in_stride[0], -turned.in_stride[1]}};
  };
  if (axes.cols.out_stride == -1) reverse(axes.cols);
  if (transposes && (axes.rows.in_stride[0] == -1 || axes.rows.in_stride[1] == -1)) reverse(axes.rows);
  return axes;
}

std::optional<KernelAxes> separate_matrices(const MatrixProblem& problem) {
  const Axes<MatrixAxis>& axes = problem.axes;
  if (problem.lower_triangle) return std::nullopt;
  if (axes.size() == 2 && !problem.has_pointer_arrays()) return KernelAxes{KernelAxes::kNone, axes[0], axes[1]};
  if (axes.size() == 3 && items_are_separate(problem, 0)) return KernelAxes{axes[0], axes[1], axes[2]};
  return std::nullopt;
}

std::optional<KernelAxes> one_source_in_place(const MatrixProblem& problem) {
  if (problem.sources.size() != 1 || problem.sources[0].overlap != Overlap::in_place ||
      problem.sources[0].type.bytes() != problem.out_type.bytes()) {
    return std::nullopt;
  }
  const std::optional<KernelAxes> axes = separate_matrices(problem);
  return axes && axes->cols.out_stride == 1 && axes->rows.out_stride > 0 ? axes : std::nullopt;
}

}  // namespace sheaf::impl::cpu
