#pragma once

#include "backends/common/convolution/kernel.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kConvolutionKind{"a convolution"};

class ConvolutionOperation final : public ArrayOperation<ConvolutionProblem> {
 public:
  ConvolutionOperation(std::shared_ptr<const Backend> backend, const Settings& settings,
                       const ConvolutionRequest& request);
  ~ConvolutionOperation() override;

  const ByteRange* operand_range(int32_t operand) const override;

  void execute(const void* in, const void* kernel, void* out, const sheaf_launch* given) const;
  void prepare_kernel(const void* kernel, void* prepared, const sheaf_launch* given) const;
  void execute_prepared(const void* in, const void* prepared, void* out, const sheaf_launch* given) const;

 private:
  class WithKernelPlan;

  void check_prepared(const void* prepared) const;
  Layout prepared_layout() const { return {1, {{prepared_range_.end, 1}}}; }

  Layout kernel_layout_;
  ByteRange kernel_range_, prepared_range_;
  std::unique_ptr<KernelPlan> kernel_plan_;
  std::unique_ptr<WithKernelPlan> with_kernel_;
};

}  // namespace sheaf::impl
