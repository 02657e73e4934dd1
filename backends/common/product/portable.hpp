#pragma once

#include "backends/common/loops/loops.hpp"
#include "backends/common/product/problem.hpp"

namespace sheaf::impl {

// Takes any product, as a plain loop over the elements of C.
Attempt<ProductProblem> plan_portable_product(const ProductProblem& problem, const Planner& planner);
inline constexpr Implementation<ProductProblem> kPortableProduct{"product.portable", plan_portable_product};

inline Places elements_of_c(const ProductProblem& problem) {
  return {problem.count, problem.rows, problem.cols, problem.c};
}

inline ProductOutput product_output(const ProductProblem& problem, const ProductOperands& operands) {
  return {{problem.c, problem.type.bytes(), operands.c}, problem.shape, operands.alpha, operands.beta, operands.info};
}

}  // namespace sheaf::impl
