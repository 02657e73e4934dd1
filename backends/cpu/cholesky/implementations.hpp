// The CPU's own implementations of Cholesky. Each has a folder, and implementations.cpp lists them in order.
#pragma once

#include <cstdint>
#include <string>

#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl::cpu {

Attempt<CholeskyProblem> plan_tiny_cholesky(const CholeskyProblem& problem, const Planner& planner);
Attempt<CholeskyProblem> plan_lanes_cholesky(const CholeskyProblem& problem, const Planner& planner);
Attempt<CholeskyProblem> plan_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner);
Attempt<CholeskyProblem> plan_lapack_cholesky(const CholeskyProblem& problem, const Planner& planner);

// The part of cholesky.blocked that takes inverses.
Attempt<CholeskyProblem> plan_blocked_inverse(const CholeskyProblem& problem, const Planner& planner);

// cholesky.blocked, also where it would decline.
PlanPtr<CholeskyProblem> make_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner);

// The words that each puts into a plan's description.
std::string describe_run(int isa, int64_t matrices_at_a_time, int threads);

}  // namespace sheaf::impl::cpu
