// matrix.staged: the fallback for any overlap, on both backends. It copies the sources aside, a chunk at a time.

#include "backends/common/chunks.hpp"
#include "backends/common/matrix/composed.hpp"

namespace sheaf::impl {

static MatrixOperands advanced(const MatrixOperands& operands, const OperandOffsets& offsets) {
  return {operands.alpha,
          {advanced(operands.in[0], offsets[0]), advanced(operands.in[1], offsets[1])},
          advanced(operands.out, offsets[2])};
}

namespace {

// Makes one source dense, in its own order so that the copy is a plain one. Returns its size in bytes.
int64_t make_dense(MatrixProblem& problem, int source) {
  const int first = problem.has_pointer_arrays() ? 1 : 0;
  Axes<MatrixAxis*> order;
  for (MatrixAxis& axis : problem.axes) order.push_back(&axis);
  insertion_sort(order.begin() + first, order.end(), [source](const MatrixAxis* a, const MatrixAxis* b) {
    return magnitude(a->in_stride[source]) > magnitude(b->in_stride[source]);
  });
  int64_t elements = 1;
  for (int index = order.size() - 1; index >= 0; --index) {
    order[index]->in_stride[source] = elements;
    elements = capped_product(elements, order[index]->length);
  }
  problem.sources[source].by_pointer = false;
  problem.sources[source].overlap = Overlap::none;
  return elements * problem.sources[source].type.bytes();
}

class StagedMatrixPlan final : public ComposedPlan<MatrixProblem> {
 public:
  StagedMatrixPlan(const MatrixProblem& problem, const Planner& planner) {
    MatrixProblem rest = problem;
    for (int source = 0; source < problem.sources.size(); ++source) {
      const MatrixSource& original = problem.sources[source];
      if (original.overlap == Overlap::none) continue;
      const int64_t bytes = make_dense(rest, source);
      planner.backend().require_memory(bytes);
      offsets_[source] = reserve_workspace(bytes);
      MatrixProblem copy;
      copy.sources.push_back({original.type, false, original.by_pointer});
      copy.out_type = original.type;
      for (int axis = 0; axis < problem.axes.size(); ++axis) {
        copy.axes.push_back(
            {problem.axes[axis].length, rest.axes[axis].in_stride[source], {problem.axes[axis].in_stride[source], 0}});
      }
      copy.normalize();
      copies_[source] = planner.plan_child(copy);
    }
    rest.normalize();
    rest_ = planner.plan_child(rest);
    children_offset_ = reserve_for({copies_[0].get(), copies_[1].get(), rest_.get()});
  }

  void execute(const MatrixOperands& operands, const Context& context) const override {
    MatrixOperands staged = operands;
    for (size_t source = 0; source < copies_.size(); ++source) {
      if (!copies_[source]) continue;
      std::byte* copy = context.workspace + offsets_[source];
      copies_[source]->execute(copy_operands(operands.in[source], copy), context.from(children_offset_));
      staged.in[source] = copy;
    }
    rest_->execute(staged, context.from(children_offset_));
  }

 private:
  std::string details() const override { return in_order({copies_[0].get(), copies_[1].get(), rest_.get()}); }

  std::array<PlanPtr<MatrixProblem>, 2> copies_;
  PlanPtr<MatrixProblem> rest_;
  std::array<int64_t, 2> offsets_{};
  int64_t children_offset_ = 0;
};

}  // namespace

bool items_are_separate(const MatrixProblem& problem, int axis) {
  for (int index = 0; index < problem.sources.size() && axis >= 0; ++index) {
    const MatrixSource& source = problem.sources[index];
    if (source.overlap == Overlap::any) return false;
    if (source.overlap == Overlap::in_place && !source.by_pointer && !problem.out_by_pointer &&
        !separates(problem.in_layout(index), problem.out_layout(), axis)) {
      return false;
    }
  }
  return true;
}

Attempt<MatrixProblem> plan_staged_matrix(const MatrixProblem& problem, const Planner& planner) {
  if (!problem.overlaps()) return Decline{"no source overlaps the output"};
  int64_t item_bytes = 0;
  for (const MatrixSource& source : problem.sources)
    item_bytes += source.overlap == Overlap::none ? 0 : source.type.bytes();
  Axes<LoopAxis> loops;
  Axes<int> looped;
  for (int index = 0; index < problem.axes.size(); ++index) {
    const MatrixAxis& axis = problem.axes[index];
    // In a pointer array an item meets no output but its own, and nothing more is known of where it lies.
    if ((problem.has_pointer_arrays() && index != 0) || !items_are_separate(problem, index)) {
      item_bytes = capped_product(item_bytes, axis.length);
      continue;
    }
    LoopAxis loop{axis.length, {0, 0, byte_step(problem.out_by_pointer, axis.out_stride, problem.out_type)}};
    for (int source = 0; source < problem.sources.size(); ++source) {
      loop.step[source] =
          byte_step(problem.sources[source].by_pointer, axis.in_stride[source], problem.sources[source].type);
    }
    loops.push_back(loop);
    looped.push_back(index);
  }
  const Chunks chunks(loops, item_bytes, planner);
  return plan_in_chunks<MatrixProblem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    MatrixProblem chunk = problem;
    for (int loop = 0; loop < loops.size(); ++loop) chunk.axes[looped[loop]].length = chunks.length(loop, is_short);
    return inner.make<StagedMatrixPlan>(chunk, inner);
  });
}

}  // namespace sheaf::impl
