#include "backends/common/convolution/kernel.hpp"

#include "backends/common/fft/packing.hpp"

namespace sheaf::impl {
namespace {

// The FFT that would make the spectra if the kernel were samples. It is not normalized.
FftProblem kernel_transform(const ConvolutionRequest& request, const ConvolutionProblem& problem) {
  FftProblem fft;
  fft.kind = request.type.complex ? FftKind::forward : FftKind::real_forward;
  fft.precision = request.type.real;
  for (int axis = 0; axis < request.axes.size(); ++axis) {
    fft.axes.push_back({problem.axes[axis].length, request.axes[axis].kernel_extent, request.axes[axis].kernel_stride,
                        problem.axes[axis].spectrum_stride});
  }
  for (int axis = 0; axis < request.batch.size(); ++axis) {
    const ConvolutionRequest::BatchAxis& given = request.batch[axis];
    if (given.kernel_stride != 0)
      fft.batch.push_back({given.length, given.kernel_stride, problem.batch[axis].spectrum_stride});
  }
  // A kernel is small or seldom transformed, so it does not repay a second plan for aligned pointers.
  fft.complex_aligned = false;
  return fft;
}

// From a kernel's spectrum, with the strides of the input of `forward`, to dense samples.
Packed samples_of_spectrum(FftProblem forward) {
  forward.kind = forward.is_real() ? FftKind::real_inverse : FftKind::inverse;
  for (FftAxis& axis : forward.axes) axis.length = axis.in_extent;
  for (int axis = 0; axis < forward.axes.size(); ++axis) forward.axes[axis].in_extent = forward.padded_in_extent(axis);
  Packed inverse(forward);
  inverse.problem = reading_from(forward, inverse.problem);
  inverse.problem.scale = 1 / static_cast<double>(forward.size());
  inverse.problem.complex_aligned = false;
  return inverse;
}

}  // namespace

KernelPlan::KernelPlan(const ConvolutionRequest& request, const ConvolutionProblem& problem, const Planner& planner) {
  FftProblem forward = kernel_transform(request, problem);
  planner.backend().require_memory(Packed(forward).out_bytes);
  spectra_bytes_ = forward.out_layout().range().end;

  if (request.kernel_is_spectrum && !forward.pads()) {
    const Layout spectra = forward.out_layout();
    const MatrixProblem copy =
        copy_problem(spectra, forward.in_layout(), forward.out_type(), spectra, forward.out_type());
    changes_nothing_ = copy.axes.empty() || (copy.axes.size() == 1 && copy.axes[0].in_stride[0] == 1);
    copy_ = planner.plan_child(copy);
  } else {
    // A spectrum of other lengths goes back to samples first.
    if (request.kernel_is_spectrum) {
      const Packed inverse = samples_of_spectrum(forward);
      const Layout samples = inverse.problem.out_layout();
      const Dimension* dense = samples.dimensions.begin();
      for (FftBatchAxis& axis : forward.batch) axis.in_stride = dense++->stride;
      for (FftAxis& axis : forward.axes) axis.in_stride = dense++->stride;
      to_samples_ = planner.plan_child(normalized(inverse.problem));
      reserve_workspace(inverse.out_bytes);
    }
    forward_ = planner.plan_child(normalized(forward));
  }
  children_offset_ = reserve_for({copy_.get(), to_samples_.get(), forward_.get()});
}

void KernelPlan::execute(const KernelProblem::Operands& operands, const Context& context) const {
  const Context children = context.from(children_offset_);
  if (copy_) return copy_->execute(copy_operands(operands.kernel, operands.spectra), children);
  if (to_samples_) to_samples_->execute({{operands.kernel, nullptr}, {context.workspace, nullptr}}, children);
  forward_->execute({{to_samples_ ? context.workspace : operands.kernel, nullptr}, {operands.spectra, nullptr}},
                    children);
}

}  // namespace sheaf::impl
