#pragma once

#include "backends/common/dct/problem.hpp"

namespace sheaf::impl::cpu {

// Takes batches of small items, and columns, with one in each lane.
Attempt<DctProblem> plan_dct_in_lanes(const DctProblem& problem, const Planner& planner);
inline constexpr Implementation<DctProblem> kDctInLanes{"dct.lanes", plan_dct_in_lanes};

}  // namespace sheaf::impl::cpu
