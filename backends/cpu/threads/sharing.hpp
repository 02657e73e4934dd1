#pragma once

#include "backends/common/work_share.hpp"

namespace sheaf::impl::cpu {

// The CPU's side of a WorkShare: decides how many threads the work repays, and has them ready.
ShareTerms terms_for(const Planner& planner, const Work& work);

}  // namespace sheaf::impl::cpu
