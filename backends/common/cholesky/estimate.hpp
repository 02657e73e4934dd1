#pragma once

#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl {

// About how long a fast core with vectors of `vector_bytes` takes, for sharing the work between threads. The weights
// are nanoseconds for one vector of multiply-adds, of elements that are packed, and of square roots or divisions.
inline double estimated_nanoseconds(const CholeskyProblem& problem, int vector_bytes) {
  const auto order = static_cast<double>(problem.order);
  const auto rhs_count = static_cast<double>(problem.rhs_count);
  // A solve has two substitutions, and an inverse a third of their work.
  const double task = problem.task == CholeskyTask::solve ? 1 : problem.task == CholeskyTask::inverse ? 1.0 / 3 : 0.5;
  const double products = order * order * ((problem.factors() ? order / 6 : 0) + task * rhs_count);
  const double moves = order * (order * 0.6 + rhs_count);
  const double pivots = order * (problem.factors() ? 10 : 3) * (problem.type.complex ? 0.25 : 1);
  const double vectors = static_cast<double>(problem.count) * problem.type.bytes() / vector_bytes;
  return vectors * (products * (problem.type.complex ? 0.35 : 0.175) + moves + pivots);
}

}  // namespace sheaf::impl
