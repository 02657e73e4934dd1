// Tracks bodies that move along a line, each at a speed of its own, from measurements of their positions alone.

#include "kalman.hpp"

#include <cmath>
#include <cstdio>

int main() try {
  constexpr int64_t kCount = KalmanFilters::kChunk;
  const sheaf::Handle cpu;
  // A state is {position, speed}.
  KalmanFilters filters(cpu, kCount, {2, 1, {1, 1, 0, 1}, {1e-4, 0, 0, 1e-4}, {1, 0}, {0.01}});
  std::vector<double> states(kCount * 2), covariances, positions(kCount);
  for (int body = 0; body < kCount; ++body) covariances.insert(covariances.end(), {100, 0, 0, 100});

  filters.load(states, covariances);
  for (int time = 1; time <= 20; ++time) {
    for (int body = 0; body < kCount; ++body) positions[body] = body * time;
    filters.step(positions);
  }
  filters.store(states, covariances);

  int found = 0;
  for (int64_t body = 0; body < kCount; ++body)
    found += std::abs(states[2 * body + 1] - static_cast<double>(body)) < 1e-3;
  std::printf("%d speeds are found, of %td\n", found, kCount);
  return found == kCount ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
