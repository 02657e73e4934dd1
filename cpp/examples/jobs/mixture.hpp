#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sheaf/sheaf.hpp>
#include <span>
#include <vector>

#include "simd_exp.hpp"

// Dense: weights [components], means [components][dimensions] and covariances [components][dimensions][dimensions].
struct Mixture {
  int64_t components, dimensions;
  std::vector<double> weights, means, covariances;
};

// The E step of a Gaussian mixture, for `count` points at a time. Take more points in chunks of kChunk.
class MixtureEStep {
 public:
  static constexpr int64_t kChunk = 256;

  MixtureEStep(const sheaf::Handle& cpu, int64_t count, int64_t components, int64_t dimensions)
      : count_(count),
        factor_(cpu, {.a = sheaf::row_major(components, dimensions, dimensions),
                      .log_determinant = sheaf::row_major(components, 1, 1)}),
        // The points are the columns of one B, which all components share.
        distances_(cpu, {.a = sheaf::row_major(components, dimensions, dimensions),
                         .b = sheaf::col_major(1, dimensions, count).broadcast(components),
                         .mean = sheaf::row_major(components, dimensions, 1),
                         .quadratic_form = sheaf::row_major(components, 1, count),
                         .flags = sheaf::Flags::factored | sheaf::Flags::broadcast}),
        transpose_(cpu, sheaf::Op::transpose, sheaf::row_major(1, components, count),
                   sheaf::row_major(1, count, components)),
        offsets_(components),
        terms_(cpu, components * count),
        largest_(count),
        sums_(count) {}

  // Once for each iteration of EM. Throws if a covariance is not positive definite.
  void set(const Mixture& mixture) {
    means_ = mixture.means;
    factors_ = mixture.covariances;
    factor_.execute({.a = factors_, .log_determinant = offsets_});
    const double normalization = static_cast<double>(mixture.dimensions) * std::log(2 * std::numbers::pi);
    for (size_t k = 0; k < offsets_.size(); ++k) {
      offsets_[k] = std::log(mixture.weights[k]) - (offsets_[k] + normalization) / 2;
    }
  }

  // From points [count][dimensions] to responsibilities [count][components]. Returns the points' log-likelihood.
  double run(std::span<const double> points, std::span<double> responsibilities) {
    distances_.execute({.a = factors_, .b = points, .mean = means_, .quadratic_form = terms_});
    // The logarithm of each weighted density, and then a softmax over the components.
    std::fill(largest_.begin(), largest_.end(), -HUGE_VAL);
    std::fill(sums_.begin(), sums_.end(), 0);
    for_each_term([](double& term, double offset, double& largest, double&) {
      term = offset - term / 2;
      largest = larger(largest, term);
    });
    for_each_term([](double& term, double, double largest, double& sum) { sum += term = simd_exp(term - largest); });
    double log_likelihood = 0;
    for (int64_t i = 0; i < count_; ++i) {
      log_likelihood += largest_[i] + std::log(sums_[i]);
      sums_[i] = 1 / sums_[i];
    }
    for_each_term([](double& term, double, double, double reciprocal) { term *= reciprocal; });
    transpose_.execute(terms_, responsibilities);
    return log_likelihood;
  }

  const sheaf::Plan& plan() const { return distances_; }

 private:
  // By value: with std::max, GCC stores only if the number grows, and that does not vectorise.
  static double larger(double a, double b) { return a > b ? a : b; }

  // The inner loop is over the points, so it vectorises.
  template <class Visit>
  void for_each_term(const Visit& visit) {
    double* terms = terms_.data();
    for (const double offset : offsets_) {
      for (int64_t i = 0; i < count_; ++i) visit(terms[i], offset, largest_[i], sums_[i]);
      terms += count_;
    }
  }

  int64_t count_;
  sheaf::PosdefPlan<double> factor_, distances_;
  sheaf::CopyPlan<double> transpose_;
  std::vector<double> means_, factors_, offsets_;
  sheaf::Buffer<double> terms_;  // [components][count]
  std::vector<double> largest_, sums_;
};
