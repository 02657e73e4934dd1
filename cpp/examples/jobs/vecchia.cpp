// On a line, an exponential covariance is that of a Markov process. So given any neighbours to its left, a value has
// the density that its nearest one alone gives it.

#include "vecchia.hpp"

#include <cstdio>
#include <vector>

int main() try {
  constexpr int kNeighbours = 5, kCount = VecchiaTerms::kChunk;
  std::vector<Observation> observations;
  std::vector<int32_t> neighbours;
  for (int point = 0; point < kNeighbours + kCount; ++point) {
    observations.push_back({1.0 * point, 0, std::sin(point)});
    for (int back = 1; back <= kNeighbours && point >= kNeighbours; ++back) neighbours.push_back(point - back);
  }

  std::vector<double> terms(kCount);
  VecchiaTerms vecchia(sheaf::Handle(), kCount, kNeighbours);
  vecchia.run({.variance = 1, .range = 2, .nugget = 0}, observations, kNeighbours, neighbours, terms);

  const double correlation = std::exp(-0.5), variance = 1 - correlation * correlation;
  double likelihood = 0, expected = 0;
  for (int point = kNeighbours; point < kNeighbours + kCount; ++point) {
    const double residual = std::sin(point) - correlation * std::sin(point - 1);
    expected -= (std::log(2 * std::numbers::pi * variance) + residual * residual / variance) / 2;
    likelihood += terms[point - kNeighbours];
  }
  std::printf("the log-likelihood is %.9f, and should be %.9f\n", likelihood, expected);
  return std::abs(likelihood - expected) < 1e-10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
