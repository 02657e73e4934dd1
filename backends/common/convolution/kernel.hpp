#pragma once

#include "backends/common/convolution/request.hpp"
#include "backends/common/matrix/problem.hpp"

namespace sheaf::impl {

// From the kernel as the caller has it to the spectra that a ConvolutionProblem takes.
struct KernelProblem {
  struct Operands {
    const void* kernel;
    void* spectra;
  };
};

class KernelPlan final : public ComposedPlan<KernelProblem> {
 public:
  KernelPlan(const ConvolutionRequest& request, const ConvolutionProblem& problem, const Planner& planner);

  int64_t spectra_bytes() const { return spectra_bytes_; }
  // The caller's kernel is those spectra already, so this plan would only copy it.
  bool changes_nothing() const { return changes_nothing_; }

  void execute(const KernelProblem::Operands& operands, const Context& context) const override;

 private:
  std::string details() const override { return in_order({copy_.get(), to_samples_.get(), forward_.get()}); }

  int64_t spectra_bytes_ = 0;
  bool changes_nothing_ = false;
  PlanPtr<MatrixProblem> copy_;
  PlanPtr<FftProblem> to_samples_, forward_;
  int64_t children_offset_ = 0;
};

}  // namespace sheaf::impl
