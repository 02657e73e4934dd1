// matrix.single: one small transposition, with as little as possible to plan and to do before its kernel.

#include <cstring>

#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/matrix/kernels/kernels.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kMostSingleBytes = 8 << 10;

class SinglePlan final : public MatrixPlan {
 public:
  // `first` is the source that is transposed.
  SinglePlan(const MatrixProblem& problem, int first, int isa)
      : isa_(isa), swaps_(first == 1), overlaps_(problem.overlaps()) {
    const MatrixAxis &rows = problem.axes[0], &cols = problem.axes[1];
    const int unit = problem.out_type.bytes();
    const bool adds = problem.sources.size() == 2;
    matrix_ = {rows.length,
               cols.length,
               cols.in_stride[first] * unit,
               rows.in_stride[1 - first] * unit,
               {problem.sources[first].conjugate, adds && problem.sources[1 - first].conjugate}};
    out_row_stride_ = rows.out_stride * unit;
    row_bytes_ = cols.length * unit;
    is_ragged_ = row_bytes_ % 32 != 0 || rows.length % (unit == 16 ? 2 : 4) != 0;
    const KernelsByType<SingleKernel>& kernels = single_kernels(isa);
    compute_ = kernels.computing(problem.out_type, problem.sources.size());
    keep_ = adds || matrix_.conjugate[0] ? compute_ : kernels.keeping(unit);
  }

  void execute(const MatrixOperands& operands, const Context& /*context*/) const override {
    if (swaps_) [[unlikely]]
      return run_swapped(operands);
    run(operands);
  }

 private:
  SHEAF_ALWAYS_INLINE void run(const MatrixOperands& operands) const {
    const SingleKernel kernel = operands.alpha[0].re == 1 && operands.alpha[0].im == 0 ? keep_ : compute_;
    if (overlaps_ || (operands.in[1] == operands.out && is_ragged_)) return run_aside(kernel, operands);
    kernel(matrix_, operands, static_cast<std::byte*>(operands.out), out_row_stride_);
  }

  [[gnu::noinline]] void run_swapped(const MatrixOperands& operands) const {
    run({{operands.alpha[1], operands.alpha[0]}, {operands.in[1], operands.in[0]}, operands.out});
  }

  // Reads everything before it writes.
  [[gnu::noinline]] void run_aside(SingleKernel kernel, const MatrixOperands& operands) const {
    alignas(kCacheLineBytes) std::byte aside[kMostSingleBytes];
    kernel(matrix_, operands, aside, row_bytes_);
    const int64_t run = out_row_stride_ == row_bytes_ ? matrix_.rows : 1;
    for (int64_t row = 0; row < matrix_.rows; row += run)
      std::memcpy(advanced(operands.out, row * out_row_stride_), aside + row * row_bytes_, run * row_bytes_);
  }

  std::string details() const override { return isa_names()[isa_]; }

  SingleMatrix matrix_;
  int64_t row_bytes_, out_row_stride_;
  SingleKernel keep_, compute_;
  int isa_;
  bool swaps_, overlaps_;
  bool is_ragged_;  // register tiles may overlap, and would add the output to itself twice
};

}  // namespace

Attempt<MatrixProblem> plan_single(const MatrixProblem& problem, const Planner& planner) {
  constexpr Decline kOther{"it is not one small transposition without 16-bit types or conversion"};
  if (problem.axes.size() != 2 || problem.sources.empty() || problem.has_pointer_arrays()) return kOther;
  const MatrixAxis &rows = problem.axes[0], &cols = problem.axes[1];
  const int first = problem.sources.size() == 2 && cols.in_stride[0] == 1 ? 1 : 0;
  if (cols.out_stride != 1 || rows.in_stride[first] != 1 ||
      (problem.sources.size() == 2 && cols.in_stride[1 - first] != 1) || problem.sources[0].type != problem.out_type) {
    return kOther;
  }
  const int unit = problem.out_type.bytes();
  const int64_t bytes = rows.length * cols.length * unit;
  if (unit == 2 || std::min(rows.length, cols.length) * unit < 16 || bytes > kMostSingleBytes) return kOther;
  constexpr int64_t kMostSquareBytes = 1600;
  if (problem.overlaps() && problem.sources.size() == 1 && rows.length == cols.length && !planner.named() &&
      (planner.runs_once() ? bytes > 2 * kMostSquareBytes
                           : bytes > kMostSquareBytes || rows.length <= (unit == 4 ? 5 : 8))) {
    return Decline{"this square is faster without a buffer"};
  }
  return planner.make<SinglePlan>(problem, first, planner.isa());
}

}  // namespace sheaf::impl::cpu
