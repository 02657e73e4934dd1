#include "plan.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>

namespace sheaf::fftw {
namespace {

double nominal_flops(const Problem& problem) {
  double points = 1, items = 1;
  for (const Dimension& axis : problem.axes) points *= static_cast<double>(axis.length);
  for (const Dimension& loop : problem.loops) items *= static_cast<double>(loop.length);
  return (problem.complex_in() && problem.complex_out() ? 5 : 2.5) * items * points * std::log2(points);
}

}  // namespace

Plan::Plan(const Planner& planner, const Problem& problem, const Arrays& arrays)
    : root_(plan_stages(planner, problem)), arrays_(arrays), nominal_flops_(nominal_flops(problem)) {}

Plan* Plan::copy(Plan* plan) {
  if (plan != nullptr) ++checked(plan).references_;
  return plan;
}

void Plan::destroy(Plan* plan) {
  if (plan != nullptr && --checked(plan).references_ == 0) delete plan;
}

void Plan::count_flops(double& adds, double& multiplies, double& fused) const {
  adds = std::round(0.6 * nominal_flops_);
  multiplies = std::round(0.4 * nominal_flops_);
  fused = 0;
}

char* Plan::description() const noexcept {
  try {
    return strdup(("(sheaf " + root_->describe() + ")").c_str());
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void Plan::print(FILE* file) const {
  char* text = description();
  if (text != nullptr) std::fputs(text, file);
  std::free(text);
}

void Plan::refuse(const Plan* plan) {
  give_up(plan == nullptr ? "the plan is null"
                          : "the plan was made by another library; FFTW's MPI interface cannot be used with this one");
}

}  // namespace sheaf::fftw
