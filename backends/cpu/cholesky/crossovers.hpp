// The rules by which a plan is chosen for speed. Their numbers are in the machine's CholeskyCosts.
#pragma once

#include "backends/common/cholesky/problem.hpp"
#include "backends/common/planner.hpp"
#include "backends/cpu/machine/machine.hpp"

namespace sheaf::impl::cpu {

// Each says whether an implementation is to be preferred to those listed after it. They round differently, so for a
// reproducible plan the answers depend on nothing but the order and the type.
bool tiny_pays_off(const CholeskyProblem& problem, const Planner& planner, bool in_groups);
bool lanes_pay_off(const CholeskyProblem& problem, const Planner& planner, int lanes, int threads);
bool blocked_pays_off(const CholeskyProblem& problem, const Planner& planner);

// The instruction set for cholesky.lanes, which may have narrower vectors than the machine.
int isa_for_lanes(const CholeskyProblem& problem, const Planner& planner);

// Whether working on batch-interleaved storage where it lies is faster than copying it.
bool in_place_pays_off(const CholeskyProblem& problem, const Planner& planner);

// Whether the batch is too large to be in cache already, while one system is small enough to be fetched ahead.
bool prefetching_pays_off(const CholeskyProblem& problem, const Machine& machine);

// The whole problem, as so many tasks for a WorkShare.
Work work_of(const CholeskyProblem& problem, const Machine& machine, int64_t tasks);

}  // namespace sheaf::impl::cpu
