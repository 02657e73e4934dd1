#pragma once

#include <cmath>
#include <numbers>
#include <sheaf/sheaf.hpp>
#include <span>

#include "simd_exp.hpp"

struct Observation {
  double x, y, value;
};

// Two values at the distance d have the covariance variance·exp(−d/range), and each has a noise of variance `nugget`.
struct ExponentialCovariance {
  double variance, range, nugget;
};

// Vecchia's approximation of a Gaussian process's likelihood takes each value's density given a few neighbours. This
// computes those terms for `count` observations at a time. Take more in chunks of kChunk.
class VecchiaTerms {
 public:
  static constexpr int64_t kChunk = 24;

  VecchiaTerms(const sheaf::Handle& cpu, int64_t count, int64_t neighbours)
      : count_(count),
        last_(neighbours),
        places_(cpu, count, last_ + 1, 2),
        values_(cpu, count, last_ + 1, 1),
        covariances_(cpu, count, last_ + 1, last_ + 1),
        factor_(cpu, sheaf::Triangle::lower, covariances_),
        whiten_(cpu, {.a = covariances_, .b = values_}) {}

  // For the observations from `first` on, whose neighbours' indices are [count][neighbours], writes the logarithms of
  // the densities. Throws if a covariance matrix is not positive definite.
  void run(const ExponentialCovariance& kernel, std::span<const Observation> all, int64_t first,
           std::span<const int32_t> neighbours, std::span<double> terms) {
    // Each observation comes after its neighbours, so the last row of the factor is its conditional distribution.
    for (int64_t k = 0; k < count_; ++k) {
      for (int64_t i = 0; i <= last_; ++i) {
        const Observation& member = all[i < last_ ? neighbours[k * last_ + i] : first + k];
        places_(k, i, 0) = member.x;
        places_(k, i, 1) = member.y;
        values_(k, i, 0) = member.value;
      }
    }
    fill_covariances(kernel);
    factor_.factor(covariances_);
    whiten_.solve(covariances_, values_);
    for (int64_t k = 0; k < count_; ++k) {
      const double deviation = covariances_(k, last_, last_);
      const double residual = values_(k, last_, 0);
      terms[k] = -(std::log(2 * std::numbers::pi * deviation * deviation) + residual * residual) / 2;
    }
  }

  const sheaf::Plan& plan() const { return factor_; }

 private:
  // In interleaved storage the inner loop is over the matrices, so it vectorises whatever their order is.
  void fill_covariances(ExponentialCovariance kernel) {
    const double rate = -1 / kernel.range;
    for (int64_t i = 0; i <= last_; ++i) {
      for (int64_t j = 0; j < i; ++j) {
        const auto xi = places_.across(i, 0), yi = places_.across(i, 1);
        const auto xj = places_.across(j, 0), yj = places_.across(j, 1);
        const auto covariances = covariances_.across(i, j);
#pragma omp simd
        for (size_t k = 0; k < covariances.size(); ++k) {
          const double dx = xi[k] - xj[k], dy = yi[k] - yj[k];
          covariances[k] = kernel.variance * simd_exp(rate * std::sqrt(dx * dx + dy * dy));
        }
      }
      for (double& diagonal : covariances_.across(i, i)) diagonal = kernel.variance + kernel.nugget;
    }
  }

  int64_t count_, last_;
  sheaf::Interleaved<double> places_, values_, covariances_;
  sheaf::CholeskyPlan<double> factor_;
  sheaf::TriangularPlan<double> whiten_;
};
