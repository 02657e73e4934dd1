#include "backends/common/planner.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/elementwise/kernels.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {
namespace {

// Finding a line takes as long as moving a short one.
template <class Step>
void lengthen_lines(Step& step) {
  constexpr int64_t kParts = 128;
  if constexpr (std::is_base_of_v<Tiling, Step>) step.line_rows = kParts;
  if constexpr (std::is_same_v<Step, OverlapAdd>) step.line_cells = kParts;
}

class SimdElementwisePlan final : public ElementwisePlan {
 public:
  SimdElementwisePlan(const ElementwiseProblem& problem, const Planner& planner)
      : problem_(problem), kernel_(step_kernel(planner.isa())) {
    if (const int64_t bytes = table_bytes(problem); bytes > 0) {
      table_ = allocate_array<std::byte>(bytes);
      write_table(problem, table_.get());
    }
    constexpr int64_t kSliceWidth = 8192;
    constexpr double kNanosecondsPerByte = 0.02;
    const int64_t width = problem.width();
    const int64_t slices = ceil_div(width, kSliceWidth);
    const StepOperands usual{.items = problem.items, .group = {.cells = 1}};
    const int64_t bytes = capped_product(capped_product(problem.lines_of(usual), width), 2 * bytes_of(problem.real));
    std::visit([](auto& step) { lengthen_lines(step); }, problem_.step);
    share_ = WorkShare(planner,
                       {problem_.lines_of(usual) * slices, kNanosecondsPerByte * static_cast<double>(bytes), bytes});
    if (share_.workers() > 1) slices_ = slices;
  }

  void execute(const StepOperands& given, const Context& /*context*/) const override {
    StepOperands operands = given;
    if (table_) operands.factors = table_.get();
    share_.run(problem_.lines_of(operands) * slices_, [&](int64_t first, int64_t last, int /*worker*/) {
      if (slices_ == 1) return kernel_(problem_, operands, first, last, {});
      for (; first < last; ++first) {
        kernel_(problem_, operands, first / slices_, first / slices_ + 1, {first % slices_, slices_});
      }
    });
  }

 private:
  std::string details() const override { return problem_.step_name(); }

  ElementwiseProblem problem_;
  StepKernel kernel_;
  AlignedArray<std::byte> table_;
  WorkShare share_;
  int64_t slices_ = 1;
};

Attempt<ElementwiseProblem> plan_simd_elementwise(const ElementwiseProblem& problem, const Planner& planner) {
  return planner.make<SimdElementwisePlan>(problem, planner);
}

}  // namespace

template <>
Implementations<ElementwiseProblem> implementations() {
  static constexpr Implementation<ElementwiseProblem> kList[] = {{"elementwise.simd", plan_simd_elementwise}};
  return kList;
}

}  // namespace sheaf::impl::cpu
