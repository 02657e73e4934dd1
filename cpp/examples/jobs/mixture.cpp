// Shares three points out between two Gaussians in the plane: one point at each mean, and one halfway.

#include "mixture.hpp"

#include <cstdio>

int main() try {
  const Mixture mixture{2, 2, {0.25, 0.75}, {-4, 0, 4, 0}, {1, 0.5, 0.5, 1, 1, 0.5, 0.5, 1}};
  const std::vector<double> points{-4, 0, 0, 0, 4, 0};
  std::vector<double> responsibilities(6);

  MixtureEStep step(sheaf::Handle(), 3, mixture.components, mixture.dimensions);
  step.set(mixture);
  const double log_likelihood = step.run(points, responsibilities);

  std::printf("the first component takes %.3f, %.3f and %.3f; the log-likelihood is %.4f\n", responsibilities[0],
              responsibilities[2], responsibilities[4], log_likelihood);
  // Halfway, the quadratic form is 64/3 for both.
  const double expected = std::log(0.25 * 0.75) - 32.0 / 3 - 3 * std::log(2 * std::numbers::pi * std::sqrt(0.75));
  return std::abs(responsibilities[2] - 0.25) < 1e-12 && std::abs(log_likelihood - expected) < 1e-12 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
