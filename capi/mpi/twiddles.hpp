// The multiplication between the two transforms of a split axis; see split.hpp.
#pragma once

#include "actions.hpp"

namespace sheaf::distributed {

std::unique_ptr<const Action> plan_twiddles(ActionPlanner& planner, const Step& step);

}  // namespace sheaf::distributed
