// The potential between a source on one wall of a channel and a sink on the other.

#include "poisson.hpp"

#include <cstdio>
#include <numeric>

int main() try {
  constexpr int64_t kNz = 24, kNy = 20, kNx = 32, kPlane = kNy * kNx;
  std::vector<double> f(kNz * kPlane), u(f.size());
  f.front() = 1;
  f.back() = -1;
  ChannelSolver(sheaf::Handle(), kNz, kNy, kNx).solve(f, u);

  // All that leaves the source passes between any two planes.
  const auto plane = u.begin() + kNz / 2 * kPlane;
  const double flux = std::accumulate(plane, plane + kPlane, 0.0) - std::accumulate(plane - kPlane, plane, 0.0);
  std::printf("the flux through the middle is %.12f, of 1 expected\n", flux);
  return std::abs(flux - 1) < 1e-10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
