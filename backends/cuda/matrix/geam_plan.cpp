// matrix.geam: one matrix by cuBLAS, in the calls for which that gives the promised bits, and by the own kernel in
// others.

#include <cmath>
#include <numeric>

#include "backends/common/error.hpp"
#include "backends/cuda/crossovers.hpp"
#include "backends/cuda/implementations.hpp"
#include "backends/cuda/runtime/blas.hpp"
#include "backends/cuda/runtime/device.hpp"

namespace sheaf::impl::cuda {
namespace {

// A grid's second extent times 16: cuBLAS does not say how it covers longer sides.
constexpr int64_t kLongestSide = 65535 * 16;
// Contiguous operands have one axis. They are folded into columns whose length divides this.
constexpr int64_t kFoldedRows = 48000;
constexpr int64_t kFewestFoldedRows = 32;

// Fills in `call`, or gives the reason why one call cannot do the problem.
const char* describe_call(const MatrixProblem& problem, GeamCall& call) {
  if (problem.overlaps()) return "a source overlaps the output";
  if (problem.has_pointer_arrays() || problem.lower_triangle || problem.axes.size() > 2) return "geam takes no batch";
  if (problem.sources.empty() || problem.axes.empty()) return "there is no matrix to read";
  if (problem.out_type.real != widened(problem.out_type.real)) return "geam takes no 16-bit type";

  MatrixAxis rows = problem.axes.back();
  MatrixAxis cols = problem.axes[0];
  if (problem.axes.size() == 1) {
    rows.length = std::gcd(rows.length, kFoldedRows);
    if (rows.length < kFewestFoldedRows) return "the one axis does not fold into a matrix";
    cols = {cols.length / rows.length, rows.length, {rows.length, rows.length}};
  }
  if (rows.out_stride != 1 || cols.out_stride < rows.length) return "the output is neither row- nor column-major";
  if (std::max(rows.length, cols.length) > kLongestSide) return "a side is too long to trust to geam";

  call = {problem.out_type, rows.length, cols.length, cols.out_stride, 0, {}, {cols.out_stride, cols.out_stride}};
  for (const MatrixSource& source : problem.sources) {
    const int index = call.sources++;
    if (source.type != problem.out_type) return "geam does not convert";
    if (rows.in_stride[index] == 1 && cols.in_stride[index] >= rows.length) {
      if (source.conjugate) return "geam conjugates only what it transposes";
      call.leading[index] = cols.in_stride[index];
    } else if (cols.in_stride[index] == 1 && rows.in_stride[index] >= cols.length) {
      call.op[index] = source.conjugate ? BlasOp::conjugate_transpose : BlasOp::transpose;
      call.leading[index] = rows.in_stride[index];
    } else {
      return "a source is neither row- nor column-major";
    }
  }
  return nullptr;
}

class GeamPlan final : public MatrixPlan {
 public:
  GeamPlan(const MatrixProblem& problem, const GeamCall& call, const Planner& planner)
      : blas_(Device::of(planner).blas()), call_(call), own_(plan_own_matrix(problem, planner)) {}

  void execute(const MatrixOperands& operands, const Context& context) const override {
    if (geam_is_exact(operands)) return blas_.geam(call_, operands, context.stream);
    own_->execute(operands, context);
  }

 private:
  // geam multiplies by whatever it is given. That may change the bits of a plain copy, and a complex product with a
  // real number turns (Inf, 0) into (Inf, NaN). In an add it may fuse one product with the sum and round the other, so
  // there it gets only the factors 1 and -1.
  bool geam_is_exact(const MatrixOperands& operands) const {
    const auto [alpha, beta] = operands.alpha;
    if (call_.sources == 2) return !call_.type.complex && std::abs(alpha.re) == 1 && std::abs(beta.re) == 1;
    if (!call_.type.complex) return alpha.re != 1;
    return alpha.im != 0 && is_aligned(operands.out, call_.type.bytes()) &&
           is_aligned(operands.in[0], call_.type.bytes());
  }

  std::string details() const override {
    const char* of_add = call_.type.complex ? "all" : "scalars but 1 and -1";
    const char* of_copy = call_.type.complex ? "real scalars" : "alpha 1";
    return text(call_.sources == 2 ? of_add : of_copy, " by own kernel: ", own_->describe());
  }

  const Blas& blas_;
  GeamCall call_;
  PlanPtr<MatrixProblem> own_;
};

}  // namespace

Attempt<MatrixProblem> plan_geam(const MatrixProblem& problem, const Planner& planner) {
  GeamCall call;
  if (const char* reason = describe_call(problem, call)) return Decline{reason};
  if (call.type.complex && call.sources == 2 && !planner.named())
    return Decline{"geam may round the terms of an add differently"};
  const bool transposes = call.op[0] != BlasOp::none || call.op[1] != BlasOp::none;
  const Candidate own{transposes ? "matrix.tiled" : "matrix.strided", type_word(call.type), call.rows * call.cols,
                      INT64_MAX};
  if (!planner.named() && goes_first(own, planner)) return Decline{"the own kernel is faster"};
  return planner.make<GeamPlan>(problem, call, planner);
}

}  // namespace sheaf::impl::cuda
