#include "bench/workloads/spot_check.hpp"

#include <algorithm>

#include "bench/workloads/workload.hpp"

namespace bench {

Exact element(Type type, const void* array, int64_t index) {
  return with_blas_type(type, [&]<class T>(T) { return Exact(static_cast<const T*>(array)[index]); });
}

Extents indices_of(int64_t index, const Extents& extents) {
  Extents indices(extents.size());
  for (size_t axis = extents.size(); axis-- > 0; index /= extents[axis]) indices[axis] = index % extents[axis];
  return indices;
}

bool passes_spot_check(Type type, const void* result, int64_t count, const std::function<Exact(int64_t)>& expected) {
  const bool finite = with_real_type(type, [&]<class Scalar>(Scalar) {
    const std::span scalars(static_cast<const Scalar*>(result), count * (is_complex(type) ? 2 : 1));
    return std::ranges::all_of(scalars, [](Scalar scalar) { return std::isfinite(+scalar); });
  });
  constexpr int kSpots = 24;
  Dice dice(count);
  double largest = 0, error = 0;
  for (int spot = 0; spot < kSpots; ++spot) {
    const int64_t index = spot == 0 ? 0 : spot == 1 ? count - 1 : dice.below(count);
    const Exact exact = expected(index);
    largest = std::max(largest, std::abs(exact));
    error = std::max(error, std::abs(element(type, result, index) - exact));
  }
  return finite && error <= largest * (real_part(type) == Type::f64 ? 1e-11 : 1e-4);
}

}  // namespace bench
