// The CPU's implementations of the product, which implementations.cpp lists in order.
#pragma once

#include "backends/common/product/problem.hpp"

namespace sheaf::impl::cpu {

Attempt<ProductProblem> plan_blas_product(const ProductProblem& problem, const Planner& planner);
Attempt<ProductProblem> plan_lanes_product(const ProductProblem& problem, const Planner& planner);
Attempt<ProductProblem> plan_blocked_product(const ProductProblem& problem, const Planner& planner);

inline constexpr Decline kNoProduct{"C is only scaled"};

}  // namespace sheaf::impl::cpu
