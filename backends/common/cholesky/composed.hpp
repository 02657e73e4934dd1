#pragma once

#include "backends/common/cholesky/problem.hpp"

// The implementations that every backend can list. Between them they reduce any problem to the three that a backend
// must take itself: a stored factorization, a solve, and a triangular solve.
namespace sheaf::impl {

// Takes one matrix that is factored for a whole batch: factors a copy once, and leaves the rest to a child plan.
Attempt<CholeskyProblem> plan_shared_cholesky(const CholeskyProblem& problem, const Planner& planner);
inline constexpr Implementation<CholeskyProblem> kSharedCholesky{"cholesky.shared", plan_shared_cholesky, true};

// Takes a problem that asks for several things, and does them one after the other on each chunk: the shift, the
// factorization, the log-determinant, and the task with that factor given.
Attempt<CholeskyProblem> plan_cholesky_in_steps(const CholeskyProblem& problem, const Planner& planner);
inline constexpr Implementation<CholeskyProblem> kCholeskyInSteps{"cholesky.steps", plan_cholesky_in_steps, true};

// Takes the quadratic forms of a given factor: a forward substitution in a copy of B, and its columns' norms.
Attempt<CholeskyProblem> plan_quadratic_form(const CholeskyProblem& problem, const Planner& planner);
inline constexpr Implementation<CholeskyProblem> kQuadraticForm{"cholesky.quadratic_form", plan_quadratic_form, true};

// Takes the inverse from a given factor: a backward substitution in an identity matrix, and its Gram matrix.
Attempt<CholeskyProblem> plan_inverse(const CholeskyProblem& problem, const Planner& planner);
inline constexpr Implementation<CholeskyProblem> kInverse{"cholesky.inverse", plan_inverse, true};

// Takes every plain problem and triangular solve: packs chunks of A, of B or of both, runs a child plan on them, and
// unpacks. A packed operand is dense, column-major, strided and aligned. A packed B is never `conjugate`, and a packed
// A that is factored is Factor::stored; its upper triangle holds anything. The backend must take directly every such
// problem with both packed.
Attempt<CholeskyProblem> plan_general_cholesky(const CholeskyProblem& problem, const Planner& planner);
inline constexpr Implementation<CholeskyProblem> kGeneralCholesky{"cholesky.general", plan_general_cholesky, true};

// For matrices of order zero, which no implementation is offered. All succeed, and all their sums are zero.
PlanPtr<CholeskyProblem> plan_empty_cholesky(const CholeskyProblem& problem, const Planner& planner);

}  // namespace sheaf::impl
