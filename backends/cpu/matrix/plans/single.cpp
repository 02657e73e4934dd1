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
      : isa_(isa), first_(first), overlaps_(problem.overlaps()) {
    const MatrixAxis &rows = problem.axes[0], &cols = problem.axes[1];
    const int unit = problem.out_type.bytes();
    const bool adds = problem.sources.size() == 2;
    matrix_ = {rows.length, cols.length, cols.in_stride[first] * unit, rows.in_stride[1 - first] * unit,
               rows.out_stride * unit};
    conjugate_ = {problem.sources[first].conjugate, adds && problem.sources[1 - first].conjugate};
    row_bytes_ = cols.length * unit;
    is_ragged_ = row_bytes_ % 32 != 0 || rows.length % (unit == 16 ? 2 : 4) != 0;
    const KernelsByType<SingleKernel>& kernels = single_kernels(isa);
    compute_ = kernels.computing(problem.out_type, problem.sources.size());
    keep_ = adds || conjugate_[0] ? compute_ : kernels.keeping(unit);
  }

  void execute(const MatrixOperands& operands, const Context& /*context*/) const override {
    const sheaf_scalar &alpha = operands.alpha[first_], &beta = operands.alpha[1 - first_];
    const Factors factors{{{alpha.re, alpha.im, conjugate_[0]}, {beta.re, beta.im, conjugate_[1]}}};
    const SingleKernel kernel = factors[0].is_one() ? keep_ : compute_;
    const void *in = operands.in[first_], *second = operands.in[1 - first_];
    if (overlaps_ || (second == operands.out && is_ragged_))
      return run_aside(kernel, factors, in, second, operands.out);
    kernel(matrix_, factors, in, second, operands.out);
  }

 private:
  // Reads everything before it writes.
  [[gnu::noinline]] void run_aside(SingleKernel kernel, const Factors& factors, const void* in, const void* second,
                                   void* out) const {
    alignas(kCacheLineBytes) std::byte aside[kMostSingleBytes];
    SingleMatrix dense = matrix_;
    dense.out_row_stride = row_bytes_;
    kernel(dense, factors, in, second, aside);
    const int64_t run = matrix_.out_row_stride == row_bytes_ ? matrix_.rows : 1;
    for (int64_t row = 0; row < matrix_.rows; row += run)
      std::memcpy(advanced(out, row * matrix_.out_row_stride), aside + row * row_bytes_, run * row_bytes_);
  }

  std::string details() const override { return isa_names()[isa_]; }

  SingleMatrix matrix_;
  int64_t row_bytes_;
  SingleKernel keep_, compute_;
  int isa_, first_;
  std::array<bool, 2> conjugate_;
  bool overlaps_;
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
