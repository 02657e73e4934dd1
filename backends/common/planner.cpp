#include "backends/common/planner.hpp"

#include <cstdio>

#include "backends/common/axes.hpp"
#include "backends/common/error.hpp"

namespace sheaf::impl {

static_assert(kWorkspaceAlignment == SHEAF_WORKSPACE_ALIGNMENT && kMaxAxes == SHEAF_MAX_RANK);

std::string PlanBase::describe() const {
  std::string inside = details();
  if (*name_ == '\0') return inside;
  return inside.empty() ? name_ : text(name_, "(", inside, ")");
}

void Planner::report(const char* implementation, const PlanBase* plan, const char* reason) {
  if (plan != nullptr) {
    std::fprintf(stderr, "sheaf: chose %s\n", plan->describe().c_str());
  } else {
    std::fprintf(stderr, "sheaf: %s declined: %s\n", implementation, reason);
  }
}

void Planner::fail_to_plan(bool only_named, const char* reason) {
  fail(SHEAF_UNSUPPORTED, only_named ? "none of the named implementations" : "no implementation in this build",
       " takes this problem: ", reason);
}

}  // namespace sheaf::impl
