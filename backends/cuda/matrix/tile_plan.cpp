// matrix.tiled, matrix.strided and matrix.in_place: each is one launch of the tile kernel, with another tiling.

#include "backends/common/error.hpp"
#include "backends/cuda/implementations.hpp"
#include "backends/cuda/matrix/tiling.hpp"
#include "backends/cuda/runtime/device.hpp"

namespace sheaf::impl::cuda {
namespace {

class TilePlan final : public MatrixPlan {
 public:
  TilePlan(const Tiling& tiling, const Planner& planner)
      : device_(Device::of(planner)), tiling_(tiling), kernel_(tile_kernel(tiling.variant)) {}

  void execute(const MatrixOperands& operands, const Context& context) const override {
    TileArguments arguments = tiling_.arguments;
    TileOperand& out = arguments.operands[kTileOut];
    out.data = operands.out;
    for (int source = 0; source < arguments.term_count; ++source) {
      const auto [re, im] = operands.alpha[source];
      arguments.operands[source].data = operands.in[source];
      TileTerm& term = arguments.terms[source];
      term.re = re;
      term.im = im;
      term.scaling = im != 0 ? Scaling::complex : re != 1 ? Scaling::real : Scaling::none;
    }
    // Converting f16 there and back would change a NaN. As bf16, any 16 bits come through.
    TileOperand& in = arguments.operands[0];
    const bool moves_bits = arguments.term_count == 1 && arguments.terms[0].scaling == Scaling::none;
    if (moves_bits && in.real == Real::f16 && out.real == Real::f16) in.real = out.real = Real::bf16;
    device_.launch(kernel_, tiling_.shape(), arguments, context.stream);
  }

 private:
  std::string details() const override {
    const int* extent = tiling_.arguments.extent;
    return text("tiles of ", extent[kZ], "x", extent[kY], "x", extent[kX], ", runs of ", tiling_.variant.run());
  }

  const Device& device_;
  Tiling tiling_;
  Kernel<TileArguments> kernel_;
};

constexpr Decline kOverlaps{"a source overlaps the output"};

// Whether each source at the output's address passes through shared memory, and meets the output only within one
// matrix of the tile's x and y. With `mirrored` it must also be that matrix, transposed.
bool stays_in_matrices(const MatrixProblem& problem, const Tiling& tiling, bool mirrored) {
  for (int source = 0; source < problem.sources.size(); ++source) {
    const MatrixSource& each = problem.sources[source];
    if (each.overlap == Overlap::none) continue;
    if (each.overlap == Overlap::any || !tiling.arguments.terms[source].transposed) return false;
    const MatrixAxis& x = problem.axes[tiling.axes[kX]];
    const MatrixAxis& y = problem.axes[tiling.axes[kY]];
    if (mirrored && (x.length != y.length || x.in_stride[source] != y.out_stride ||
                     y.in_stride[source] != x.out_stride || each.type.bytes() != problem.out_type.bytes())) {
      return false;
    }
    // In a pointer array, an item meets no output but its own.
    for (int axis = each.by_pointer || problem.out_by_pointer ? 1 : 0; axis < problem.axes.size(); ++axis) {
      if (axis == tiling.axes[kX] || axis == tiling.axes[kY]) continue;
      if (!separates(problem.in_layout(source), problem.out_layout(), axis)) return false;
    }
  }
  return true;
}

}  // namespace

Attempt<MatrixProblem> plan_tiled(const MatrixProblem& problem, const Planner& planner) {
  if (problem.overlaps()) return kOverlaps;
  const Tiling tiling(problem, true);
  if (!tiling.arguments.transposes) return Decline{"no source is transposed"};
  if (!planner.named() && tiling.holds_whole_matrices() && tiling.variant.has_vectors() && !tiling.variant.vectors) {
    return Decline{"small matrices that allow no 16-byte accesses are gathered faster through the cache"};
  }
  return planner.make<TilePlan>(tiling, planner);
}

Attempt<MatrixProblem> plan_strided(const MatrixProblem& problem, const Planner& planner) {
  if (problem.overlaps()) return kOverlaps;
  return planner.make<TilePlan>(Tiling(problem, false), planner);
}

Attempt<MatrixProblem> plan_in_place(const MatrixProblem& problem, const Planner& planner) {
  if (!problem.overlaps()) return Decline{"no source overlaps the output"};
  const Tiling whole(problem, true);
  const bool mirrors = !whole.holds_whole_matrices();
  if (!stays_in_matrices(problem, whole, mirrors)) return Decline{"it is no transposition of square or small matrices"};
  return planner.make<TilePlan>(mirrors ? Tiling(problem, true, true) : whole, planner);
}

PlanPtr<MatrixProblem> plan_own_matrix(const MatrixProblem& problem, const Planner& planner) {
  return planner.make<TilePlan>(Tiling(problem, true), planner);
}

}  // namespace sheaf::impl::cuda
