// product.blas hands large general products to OpenBLAS's gemm.

#include <algorithm>
#include <string>

#include "backends/common/planner.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/lapack/openblas.hpp"
#include "backends/cpu/machine/machine.hpp"
#include "backends/cpu/product/implementations.hpp"

namespace sheaf::impl::cpu {
namespace {

struct Layouts {
  FortranLayout a, b, c;
};

class BlasProductPlan final : public ProductPlan {
 public:
  BlasProductPlan(const OpenBlas& library, const ProductProblem& problem, const Layouts& layouts,
                  const Planner& planner)
      : library_(library), problem_(problem), layouts_(layouts) {
    constexpr double kNanosecondsPerTerm = 0.02;
    const double terms = static_cast<double>(problem.count) * static_cast<double>(problem.rows * problem.cols) *
                         static_cast<double>(problem.depth);
    share_ = library.share(planner, {problem.count, terms * kNanosecondsPerTerm, kTooLarge});
  }

  void execute(const ProductOperands& operands, const Context& /*context*/) const override {
    library_.for_each_item(share_, problem_.count, [&](int64_t index) {
      if (operands.info != nullptr && operands.info[index] != 0) return;
      problem_.type.real == Real::f32 ? multiply<float>(operands, index) : multiply<double>(operands, index);
    });
  }

 private:
  struct Argument {
    const char* op;
    const void* data;
    int pitch, length;
  };

  template <class T>
  void multiply(const ProductOperands& operands, int64_t index) const {
    const ProductProblem& p = problem_;
    // If C is row-major, Fortran computes Cᵀ = Bᵀ·Aᵀ. "R" is OpenBLAS's conjugation without transposition.
    const auto argument = [&](const void* data, const BatchStrides& strides, FortranLayout layout, bool conjugate,
                              int64_t length) {
      const bool transposes = layout.transposed != layouts_.c.transposed;
      const char* op = transposes ? (conjugate ? "C" : "T") : (conjugate ? "R" : "N");
      return Argument{op, item_of(data, strides, p.type, index), layout.pitch, static_cast<int>(length)};
    };
    Argument left = argument(operands.a, p.a, layouts_.a, p.conjugate_a, p.rows);
    Argument right = argument(operands.b, p.b, layouts_.b, p.conjugate_b, p.cols);
    if (layouts_.c.transposed) std::swap(left, right);
    const auto depth = static_cast<int>(p.depth);
    const T alpha[2] = {static_cast<T>(operands.alpha.re), static_cast<T>(operands.alpha.im)};
    const T beta[2] = {static_cast<T>(operands.beta.re), static_cast<T>(operands.beta.im)};
    library_.routines(p.type).gemm(left.op, right.op, &left.length, &right.length, &depth, alpha, left.data,
                                   &left.pitch, right.data, &right.pitch, beta, item_of(operands.c, p.c, p.type, index),
                                   &layouts_.c.pitch);
  }

  std::string details() const override { return "OpenBLAS"; }

  const OpenBlas& library_;
  ProductProblem problem_;
  Layouts layouts_;
  WorkShare share_;
};

}  // namespace

Attempt<ProductProblem> plan_blas_product(const ProductProblem& problem, const Planner& planner) {
  if (problem.depth == 0) return kNoProduct;
  if (problem.shape != ProductShape::general) return Decline{"it takes no triangles"};
  constexpr Decline kSlower{"Sheaf's own kernels are faster"};
  const bool is_large =
      std::min({problem.rows, problem.cols, problem.depth}) >= machine_of(planner).cholesky.product_blas_side;
  if (!planner.named() && (!is_large || planner.reproducible())) return kSlower;
  const auto a = fortran_layout(problem.rows, problem.depth, problem.a);
  const auto b = fortran_layout(problem.depth, problem.cols, problem.b);
  const auto c = fortran_layout(problem.rows, problem.cols, problem.c);
  if (!a || !b || !c) return Decline{"BLAS needs one unit stride, and offsets that fit in 32 bits"};
  const char* missing = nullptr;
  const OpenBlas* library = OpenBlas::open(&missing);
  if (library == nullptr) return Decline{missing};
  if (!planner.named() && library->threads_for(problem.count, planner.threads()) < planner.threads()) return kSlower;
  return planner.make<BlasProductPlan>(*library, problem, Layouts{*a, *b, *c}, planner);
}

}  // namespace sheaf::impl::cpu
