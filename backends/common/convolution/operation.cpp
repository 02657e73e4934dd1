#include "backends/common/convolution/operation.hpp"

namespace sheaf::impl {
namespace {

// What malloc gives, and what the widest complex number needs.
constexpr int kPreparedAlignment = 16;

}  // namespace

// Prepares the kernel in the workspace, and then convolves. The `spectrum` of its operands is the caller's kernel.
class ConvolutionOperation::WithKernelPlan final : public ConvolutionPlan {
 public:
  explicit WithKernelPlan(const ConvolutionOperation& operation) : operation_(operation) {
    reserve_workspace(operation.kernel_plan_->spectra_bytes());
    children_offset_ =
        reserve_workspace(std::max(operation.kernel_plan_->workspace_bytes(), operation.workspace_bytes()));
  }

  void execute(const ConvolutionOperands& operands, const Context& context) const override {
    const Launch children{context.from(children_offset_), workspace_bytes() - children_offset_};
    operation_.kernel_plan_->execute({operands.spectrum, context.workspace}, children.context);
    operation_.run_variant({operands.in, operands.out, context.workspace},
                           operation_.overlap_of(operands.in, operands.out), children);
  }

 private:
  const ConvolutionOperation& operation_;
  int64_t children_offset_;
};

ConvolutionOperation::ConvolutionOperation(std::shared_ptr<const Backend> backend, const Settings& settings,
                                           const ConvolutionRequest& request)
    : ArrayOperation(kConvolutionKind, std::move(backend), settings, request, request.type.real),
      kernel_layout_(request.kernel),
      kernel_range_(request.kernel.range()) {
  if (has_no_work()) return;
  // A broadcast kernel may have more samples than any memory holds, which the choice of tiles is not made for.
  for (const ConvolutionRequest::Axis& axis : request.axes) {
    this->backend().require_memory(capped_product(axis.kernel_extent, request.type.bytes()));
  }
  ConvolutionRequest sorted = request;
  if (!planner().reproducible()) sort_axes(sorted);
  const ConvolutionProblem problem = tiled_problem(sorted, planner());
  kernel_plan_ = std::make_unique<KernelPlan>(sorted, problem, planner());
  prepared_range_ = {0, kernel_plan_->spectra_bytes()};
  plan_variants(problem);
  with_kernel_ = std::make_unique<WithKernelPlan>(*this);
  cover_workspace_of(*kernel_plan_);
  if (kernel_plan_->changes_nothing()) return;
  cover_workspace_of(*with_kernel_);
  mention("kernel: ", *kernel_plan_);
}

ConvolutionOperation::~ConvolutionOperation() {
  if (with_kernel_) forget_workspace(backend(), *with_kernel_);
}

const ByteRange* ConvolutionOperation::operand_range(int32_t operand) const {
  if (operand == SHEAF_OPERAND_KERNEL) return &kernel_range_;
  return operand == SHEAF_OPERAND_PREPARED ? &prepared_range_ : ArrayOperation::operand_range(operand);
}

void ConvolutionOperation::execute(const void* in, const void* kernel, void* out, const sheaf_launch* given) const {
  const DeviceScope scope(backend());
  const Launch launch = checked_launch(backend(), given, workspace_bytes());
  if (has_no_work()) return;
  check_arrays(in, out);
  check_array("kernel", kernel);
  if (kernel_plan_->changes_nothing()) {
    if (!meets_output(out, kernel, kernel_layout_)) return run_variant({in, out, kernel}, overlap_of(in, out), launch);
    backend().refuse_during_capture(launch.context.stream, "a kernel that overlaps the output");
  }
  impl::execute(backend(), *with_kernel_, {in, out, kernel}, launch, Workspace::kept);
}

void ConvolutionOperation::check_prepared(const void* prepared) const {
  check_pointer(backend(), "prepared", prepared, kPreparedAlignment);
}

void ConvolutionOperation::prepare_kernel(const void* kernel, void* prepared, const sheaf_launch* given) const {
  const DeviceScope scope(backend());
  const Launch launch = checked_launch(backend(), given, workspace_bytes());
  if (has_no_work()) return;
  check_array("kernel", kernel);
  check_prepared(prepared);
  if (shares_bytes(kernel, kernel_layout_, prepared, prepared_layout()) != Sharing::no) {
    refuse("prepared is ", prepared, ", but must share no memory with kernel, which is ", kernel);
  }
  impl::execute(backend(), *kernel_plan_, {kernel, prepared}, launch);
}

void ConvolutionOperation::execute_prepared(const void* in, const void* prepared, void* out,
                                            const sheaf_launch* given) const {
  const DeviceScope scope(backend());
  const Launch launch = checked_launch(backend(), given, workspace_bytes());
  if (has_no_work()) return;
  check_arrays(in, out);
  check_prepared(prepared);
  if (meets_output(out, prepared, prepared_layout())) {
    refuse("prepared is ", prepared, ", but must share no memory with out, which is ", out);
  }
  run_variant({in, out, prepared}, overlap_of(in, out), launch);
}

}  // namespace sheaf::impl
