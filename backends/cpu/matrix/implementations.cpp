// The order in which the planner offers a copy or an add to the implementations.
#include "backends/cpu/matrix/implementations.hpp"

#include "backends/common/matrix/composed.hpp"
#include "backends/cpu/cpu_backend.hpp"

namespace sheaf::impl::cpu {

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
