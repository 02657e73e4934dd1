#include "backends/common/elementwise/problem.hpp"

#include "backends/common/fft/roots.hpp"

namespace sheaf::impl {
namespace {

template <class T>
void write_twiddles(const LineMap& map, T* cosines) {
  const PairRun& run = map.runs[0];
  const int64_t period = run.angles.period;
  const Roots roots(period, true);
  T* sines = cosines + map.sine_offset();
  for (int64_t k = 0; k < run.count; ++k) {
    const std::complex<double> root = roots[run.angles.at(k)];
    cosines[k] = static_cast<T>(root.real());
    sines[k] = static_cast<T>(root.imag());
  }
}

}  // namespace

int64_t table_bytes(const ElementwiseProblem& problem) {
  const auto* map = std::get_if<LineMap>(&problem.step);
  return map == nullptr || map->runs[0].angles.period == 0 ? 0 : 2 * map->sine_offset() * bytes_of(problem.real);
}

void write_table(const ElementwiseProblem& problem, void* table) {
  const auto& map = std::get<LineMap>(problem.step);
  problem.real == Real::f32 ? write_twiddles(map, static_cast<float*>(table))
                            : write_twiddles(map, static_cast<double*>(table));
}

}  // namespace sheaf::impl
