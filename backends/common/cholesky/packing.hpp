#pragma once

#include "backends/common/batch_copy.hpp"
#include "backends/common/cholesky/problem.hpp"
#include "backends/common/chunks.hpp"
#include "backends/common/planner.hpp"

namespace sheaf::impl {

inline CholeskyOperands advanced(const CholeskyOperands& operands, const OperandOffsets& offsets) {
  return {advanced(operands.a, offsets[0]),
          advanced(operands.b, offsets[1]),
          static_cast<int32_t*>(advanced(operands.info, offsets[2])),
          advanced(operands.shift, offsets[3]),
          advanced(operands.mean, offsets[4]),
          advanced(operands.log_determinant, offsets[5]),
          advanced(operands.quadratic_form, offsets[6])};
}

// The type of a shift, a log-determinant and a quadratic form.
inline ElementType real_type(const CholeskyProblem& problem) { return {problem.type.real, false}; }

// The loop over the matrices of a problem, with its steps in the order of CholeskyOperands.
inline LoopAxis item_loop(const CholeskyProblem& problem) {
  const auto step = [](const std::optional<BatchStrides>& strides, ElementType type) {
    return strides ? byte_step(strides->by_pointer, strides->batch, type) : 0;
  };
  const ElementType real = real_type(problem);
  return {problem.count,
          {step(problem.a, problem.type), step(problem.b, problem.type), sizeof(int32_t), step(problem.shift, real),
           step(problem.mean, problem.type), step(problem.log_determinant, real), step(problem.quadratic_form, real)}};
}

// The same problem with fewer matrices or right-hand sides.
inline CholeskyProblem part_of(CholeskyProblem problem, int64_t count, int64_t rhs_count) {
  problem.count = count;
  problem.rhs_count = rhs_count;
  if (rhs_count == 1) problem.b.col = problem.quadratic_form.col = 0;
  if (count > 1) return problem;
  problem.a.batch = problem.b.batch = problem.quadratic_form.batch = 0;
  for (std::optional<BatchStrides>* strides : {&problem.shift, &problem.mean, &problem.log_determinant}) {
    if (*strides) (*strides)->batch = 0;
  }
  return problem;
}

// What is left to do once the factor lies in memory with these strides.
inline CholeskyProblem with_given_factor(CholeskyProblem problem, const BatchStrides& factor) {
  problem.factor = Factor::given;
  problem.a = factor;
  problem.shift.reset();
  return problem;
}

inline CholeskyOperands with_given_factor(CholeskyOperands operands, void* factor) {
  operands.a = factor;
  operands.shift = nullptr;
  return operands;
}

// Cuts the batch by the bytes that an item stages, and makes a ChunkPlan(chunk, planner) for each size of chunk.
template <class ChunkPlan>
PlanPtr<CholeskyProblem> plan_in_chunks(const CholeskyProblem& problem, int64_t item_bytes, const Planner& planner) {
  const Chunks chunks({item_loop(problem)}, item_bytes, planner);
  return plan_in_chunks<CholeskyProblem>(chunks, planner, [&](bool is_short, const Planner& inner) {
    return inner.make<ChunkPlan>(part_of(problem, chunks.length(0, is_short), problem.rhs_count), inner);
  });
}

inline int64_t packed_bytes(const CholeskyProblem& problem, int64_t count, int64_t cols) {
  return capped_product(count * problem.order * cols, problem.type.bytes());
}

enum class CholeskyPart : uint8_t { triangle_of_a, b };

// Copies one operand of the problem between two layouts. B is conjugated on the way if the problem says so.
inline MatrixProblem copy_problem(const CholeskyProblem& problem, CholeskyPart part, const BatchStrides& from,
                                  const BatchStrides& to) {
  const bool is_b = part == CholeskyPart::b;
  return BatchCopy{.type = problem.type,
                   .count = problem.count,
                   .rows = problem.order,
                   .cols = is_b ? problem.rhs_count : problem.order,
                   .from = from,
                   .to = to,
                   .conjugate = is_b && problem.conjugate,
                   .lower_triangle = !is_b}
      .problem();
}

inline PlanPtr<MatrixProblem> plan_copy(const Planner& planner, const CholeskyProblem& problem, CholeskyPart part,
                                        const BatchStrides& from, const BatchStrides& to) {
  return planner.plan_child(copy_problem(problem, part, from, to));
}

}  // namespace sheaf::impl
