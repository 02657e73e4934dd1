#pragma once

#include <cstdint>
#include <string>

#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl::cpu {

// Whole matrices in registers, with no scratch memory.
Attempt<CholeskyProblem> plan_tiny_cholesky(const CholeskyProblem& problem, const Planner& planner);

// Another matrix in each lane of a vector.
Attempt<CholeskyProblem> plan_lanes_cholesky(const CholeskyProblem& problem, const Planner& planner);

// Vectors inside one matrix.
Attempt<CholeskyProblem> plan_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner);
PlanPtr<CholeskyProblem> make_blocked_cholesky(const CholeskyProblem& problem, const Planner& planner);  // at any size

// OpenBLAS.
Attempt<CholeskyProblem> plan_lapack_cholesky(const CholeskyProblem& problem, const Planner& planner);
bool lapack_can_take_packed(const CholeskyProblem& problem);

// Whether an implementation is faster than those listed after it.
bool tiny_pays_off(const CholeskyProblem& problem, bool in_groups);
bool lanes_pay_off(const CholeskyProblem& problem, int lanes, int threads);
bool blocked_pays_off(const CholeskyProblem& problem, int threads);

// Whether working on batch-interleaved storage where it lies is faster than copying it.
bool in_place_pays_off(const CholeskyProblem& problem);

// For Plan::details.
std::string describe_run(int isa, int64_t matrices_at_a_time, int threads);

}  // namespace sheaf::impl::cpu
