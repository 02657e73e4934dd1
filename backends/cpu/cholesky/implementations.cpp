#include "backends/cpu/cholesky/implementations.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "backends/common/cholesky/composed.hpp"
#include "backends/common/error.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {
namespace {

// Measured with AVX2. Each is the order at which an implementation stops being faster than the next.
struct Crossovers {
  // With every lane in use. A solve is narrow if it has fewer right-hand sides than there are lanes.
  int lanes_factor, lanes_narrow_solve, lanes_wide_solve;
  // On one thread. This is set short: past it the panels leave the second-level cache, and the lead is small.
  int blocked;
};

constexpr Crossovers kCrossovers[2][2] = {
    {{114, 122, 52, 720}, {76, 58, 36, 512}},  // f32, f64
    {{72, 92, 38, 512}, {54, 44, 30, 384}},    // complex f32, complex f64
};

// The rows of a whole batch, weighted by their work, up to which setting up vectors costs more than it saves.
constexpr double kScalarRows = 22;

const Crossovers& crossovers(ElementType type) { return kCrossovers[type.complex][type.real == Real::f64]; }

// Over how many sets of the first-level cache the elements of one batch-interleaved matrix are spread. Zero is for
// those that almost share a set: loads then also wait for unrelated stores.
int64_t cache_sets(const BatchStrides& strides, ElementType type) {
  constexpr int64_t kWayBytes = 4096;
  const auto [shorter, longer] = std::minmax({std::abs(strides.row), std::abs(strides.col)});
  const int64_t stride = (shorter != 0 ? shorter : longer) * type.bytes();
  if (stride == 0) return kWayBytes / kCacheLineBytes;
  const int64_t offset = stride % kWayBytes;
  if (offset != 0 && std::min(offset, kWayBytes - offset) <= 8) return 0;
  return kWayBytes / std::max(std::gcd(offset, kWayBytes), kCacheLineBytes);
}

int64_t cache_sets(const CholeskyProblem& problem) {
  return std::min(cache_sets(problem.a, problem.type), cache_sets(problem.b, problem.type));
}

// The elements of a system that are in use together. Those of B count twice, since both substitutions write them.
int64_t live_elements(const CholeskyProblem& problem) {
  return problem.order * ((problem.order + 1) + 4 * std::min<int64_t>(problem.rhs_count, 12)) / 2;
}

bool crowds_cache(const CholeskyProblem& problem) {
  return live_elements(problem) > std::max<int64_t>(24 * cache_sets(problem) - 8, 9);
}

}  // namespace

bool tiny_pays_off(const CholeskyProblem& problem, bool in_groups) {
  if (problem.count == 1 && problem.rhs_count <= 16) return true;
  if (in_groups) {
    if (is_interleaved(problem)) {
      // Long rounds overlap more pivots, and come back to a crowded cache line sooner.
      if (problem.count < 128) return true;
      return !crowds_cache(problem) && (problem.order == 2 || (!problem.type.complex && problem.rhs_count > 0));
    }
    // Packing moves many right-hand sides, and the short lines of single precision, in fewer pieces.
    if (problem.type.real == Real::f64 || problem.order == 2) return problem.rhs_count <= 8;
    return problem.rhs_count > 0 && problem.rhs_count <= (problem.order == 3 ? 2 : 8);
  }
  const double weight = (1 + static_cast<double>(problem.rhs_count) / 8) * (problem.type.complex ? 1.5 : 1);
  return static_cast<double>(problem.count) * static_cast<double>(problem.order) * weight <= kScalarRows;
}

bool lanes_pay_off(const CholeskyProblem& problem, int lanes, int threads) {
  if (problem.count == 1) return false;
  const Crossovers& limits = crossovers(problem.type);
  const bool narrow = problem.rhs_count < lanes;
  const bool mostly_factors = problem.factors() && (narrow || 6 * problem.rhs_count <= problem.order);
  // The blocked kernel fills its vectors with the right-hand sides of all who share a matrix.
  const bool fills_strips = !narrow || problem.shares_matrix();
  const double crossover = mostly_factors ? limits.lanes_factor
                           : fills_strips ? limits.lanes_wide_solve
                                          : limits.lanes_narrow_solve;
  double lead = 1 + 0.45 * (crossover / static_cast<double>(problem.order) - 1);
  // The blocked kernel gathers interleaved elements one by one.
  if (problem.a.batch == 1) lead = std::max(lead + 0.3, mostly_factors ? 1.1 : fills_strips ? 1.3 : 2);
  const int64_t per_thread = ceil_div(problem.count, threads);
  return lead * static_cast<double>(per_thread) >= static_cast<double>(round_up(per_thread, lanes));
}

bool in_place_pays_off(const CholeskyProblem& problem) {
  // A narrow solve reads each element too seldom to repay a copy.
  const bool narrow = problem.rhs_count <= 4;
  if (narrow && !problem.factors() && cache_sets(problem) >= 32) return true;
  // In place, complex numbers are taken apart at each use.
  const bool keeps = problem.factors() && !problem.stores_factor();
  const int most_complex = problem.rhs_count == 0 ? 480 : keeps ? 120 : 240;
  return !crowds_cache(problem) && live_elements(problem) <= (problem.type.complex ? most_complex
                                                              : narrow             ? 1200
                                                                                   : 800);
}

// OpenBLAS has threads inside one factorization, but gains less from them than a batch does from ours.
bool blocked_pays_off(const CholeskyProblem& problem, int threads) {
  const int limit = crossovers(problem.type).blocked;
  if (!problem.factors()) return problem.rhs_count <= 8 || problem.order <= 2 * limit;
  if (threads > 1 && problem.count >= threads) return problem.order <= 2 * limit;
  return problem.order <= (threads <= 2 ? limit : 2 * limit / 3);
}

std::string describe_run(int isa, int64_t matrices_at_a_time, int threads) {
  return text(isa_names()[isa], ", ", matrices_at_a_time, " at a time, ", threads,
              threads == 1 ? " thread" : " threads");
}

template <>
Implementations<CholeskyProblem> implementations() {
  static constexpr Implementation<CholeskyProblem> kList[] = {
      kSharedCholesky,
      {"cholesky.tiny", plan_tiny_cholesky},
      {"cholesky.lanes", plan_lanes_cholesky},
      {"cholesky.blocked", plan_blocked_cholesky},
      {"cholesky.lapack", plan_lapack_cholesky},
      kCholeskyInSteps,
      kQuadraticForm,
      kInverse,
      kPortableSubstitution,
      kGeneralCholesky,
  };
  return kList;
}

}  // namespace sheaf::impl::cpu
