#include "backends/common/product/portable.hpp"

#include "backends/common/planner.hpp"

namespace sheaf::impl {
namespace {

class PortableProductPlan final : public ProductPlan {
 public:
  PortableProductPlan(const ProductProblem& problem, const Planner& planner)
      : backend_(planner.backend()), problem_(problem) {}

  void execute(const ProductOperands& operands, const Context& context) const override {
    const ProductLoop loop{.type = problem_.type,
                           .places = elements_of_c(problem_),
                           .depth = problem_.depth,
                           .a = {problem_.a, problem_.type.bytes(), operands.a},
                           .b = {problem_.b, problem_.type.bytes(), operands.b},
                           .conjugate_a = problem_.conjugate_a,
                           .conjugate_b = problem_.conjugate_b,
                           .out = product_output(problem_, operands)};
    backend_.run_loop({loop}, context.stream);
  }

 private:
  const Backend& backend_;
  ProductProblem problem_;
};

}  // namespace

Attempt<ProductProblem> plan_portable_product(const ProductProblem& problem, const Planner& planner) {
  return planner.make<PortableProductPlan>(problem, planner);
}

}  // namespace sheaf::impl
