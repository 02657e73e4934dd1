#include "backends/cpu/matrix/implementations.hpp"

#include <algorithm>

#include "backends/common/matrix/composed.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {

const MatrixCrossovers& matrix_crossovers() {
  constexpr int64_t kMiB = 1 << 20;
  // A large third-level cache is shared by many cores, and one of them cannot count on all of it.
  static const int64_t in_memory = std::clamp(cache_sizes().level3 / 2, 4 * kMiB, 16 * kMiB);
  static const MatrixCrossovers crossovers{.threaded = 3 * kMiB / 4,
                                           .shared_square = 8 * kMiB,
                                           .far = 4 * kMiB,
                                           .in_memory = in_memory,
                                           .lines = in_memory * 5 / 8,
                                           .panels = 64 * kMiB};
  return crossovers;
}

template <>
Implementations<MatrixProblem> implementations() {
  static constexpr Implementation<MatrixProblem> kList[] = {
      {"matrix.single", plan_single},         {"matrix.tiny", plan_tiny},
      {"matrix.streamed", plan_streamed},     {"matrix.tiles", plan_tiles},
      {"matrix.square", plan_square},         {"matrix.buffered", plan_buffered},
      {"matrix.shifted", plan_shifted, true}, {"matrix.panels", plan_panels, true},
      {"matrix.strided", plan_strided},       kStagedMatrix};
  return kList;
}

}  // namespace sheaf::impl::cpu
