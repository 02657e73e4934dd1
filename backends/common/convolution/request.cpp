#include "backends/common/convolution/request.hpp"

#include <algorithm>

#include "backends/common/array_checks.hpp"

namespace sheaf::impl {
namespace {

ElementType checked_convolution_type(int32_t dtype) {
  const ElementType type = checked_type("desc", ".dtype", dtype);
  if (type.real != widened(type.real)) {
    refuse("desc.dtype is ", Named{dtype}, ", but a convolution takes SHEAF_F32, SHEAF_F64 or a complex type");
  }
  return type;
}

int64_t checked_batch_extent(int axis, int64_t in, int64_t kernel) {
  if (in != kernel && in != 1 && kernel != 1) {
    refuse("desc.kernel_shape[", axis, "] is ", kernel, " and desc.shape[", axis, "] is ", in,
           ", which do not broadcast: along a batch axis they must be equal, or one of them 1");
  }
  return in == 1 ? kernel : in;
}

// Without the strides.
ConvolutionRequest::Axis checked_convolved_axis(int32_t mode, int axis, int64_t in, int64_t kernel) {
  if (in == 0 || kernel == 0) {
    refuse(in == 0 ? "desc.shape[" : "desc.kernel_shape[", axis, "] is 0, but a convolved axis has at least 1 point");
  }
  if (in > INT64_MAX - kernel) {
    refuse("desc.shape[", axis, "] is ", in, " and desc.kernel_shape[", axis, "] is ", kernel,
           ", whose sum overflows 64 bits");
  }
  if (mode == SHEAF_CONVOLVE_CIRCULAR && kernel > in) {
    refuse("desc.kernel_shape[", axis, "] is ", kernel, ", but in a circular convolution it is at most desc.shape[",
           axis, "], which is ", in);
  }
  ConvolutionRequest::Axis checked{in, 0, in, 0, kernel, 0, 0};
  if (mode == SHEAF_CONVOLVE_FULL) checked.out_extent = in + kernel - 1;
  if (mode == SHEAF_CONVOLVE_SAME) checked.offset = (kernel - 1) / 2;
  if (mode == SHEAF_CONVOLVE_VALID) {
    checked.out_extent = magnitude(in - kernel) + 1;
    checked.offset = std::min(in, kernel) - 1;
  }
  return checked;
}

// Where the kernel has one sample, it only multiplies, so the axis is one of the batch.
void drop_plain_axes(ConvolutionRequest& request) {
  Axes<ConvolutionRequest::Axis>& axes = request.axes;
  for (int index = axes.size() - 1; index >= 0 && axes.size() > 1 && !request.kernel_is_spectrum; --index) {
    if (axes[index].kernel_extent > 1) continue;
    request.batch.push_back({axes[index].in_extent, axes[index].in_stride, axes[index].out_stride, 0});
    axes.erase(index);
  }
}

void arrange_batch(Axes<ConvolutionRequest::BatchAxis>& batch) {
  using Axis = ConvolutionRequest::BatchAxis;
  batch.truncate(static_cast<int>(
      std::remove_if(batch.begin(), batch.end(), [](const Axis& axis) { return axis.length == 1; }) - batch.begin()));
  insertion_sort(batch.begin(), batch.end(),
                 [](const Axis& a, const Axis& b) { return magnitude(a.out_stride) > magnitude(b.out_stride); });
  // The strides of an array that no memory holds could overflow here; such a request gets no plan.
  const auto goes_on = [](int64_t length, int64_t inner, int64_t outer) {
    return !__builtin_mul_overflow(length, inner, &inner) && inner == outer;
  };
  for (int index = batch.size() - 1; index > 0; --index) {
    const Axis inner = batch[index];
    Axis& outer = batch[index - 1];
    if (goes_on(inner.length, inner.in_stride, outer.in_stride) &&
        goes_on(inner.length, inner.out_stride, outer.out_stride) &&
        goes_on(inner.length, inner.kernel_stride, outer.kernel_stride)) {
      outer = {outer.length * inner.length, inner.in_stride, inner.out_stride, inner.kernel_stride};
      batch.erase(index);
    }
  }
}

}  // namespace

void sort_axes(ConvolutionRequest& request) {
  const int halved = request.kernel_is_spectrum && !request.type.complex ? 1 : 0;
  insertion_sort(request.axes.begin(), request.axes.end() - halved,
                 [](const auto& a, const auto& b) { return magnitude(a.out_stride) > magnitude(b.out_stride); });
}

ConvolutionRequest checked_request(const sheaf_convolution_desc* given_desc) {
  constexpr uint32_t kFlags = SHEAF_IN_PLACE | SHEAF_BROADCAST | SHEAF_CORRELATE | SHEAF_KERNEL_SPECTRUM;
  const sheaf_convolution_desc& desc = checked_struct("desc", given_desc, kFlags);
  if (desc.mode < SHEAF_CONVOLVE_FULL || desc.mode > SHEAF_CONVOLVE_CIRCULAR) {
    refuse("desc.mode is ", Named{desc.mode}, ", which is not one of SHEAF_CONVOLVE_FULL to SHEAF_CONVOLVE_CIRCULAR");
  }
  ConvolutionRequest request;
  request.type = checked_convolution_type(desc.dtype);
  request.in_place = (desc.flags & SHEAF_IN_PLACE) != 0;
  request.circular = desc.mode == SHEAF_CONVOLVE_CIRCULAR;
  request.correlate = (desc.flags & SHEAF_CORRELATE) != 0;
  request.kernel_is_spectrum = (desc.flags & SHEAF_KERNEL_SPECTRUM) != 0;

  const Axes<int64_t> shape = checked_array_shape(desc.rank, desc.shape, 1);
  Axes<int64_t> kernel_shape = checked_array_shape(desc.rank, desc.kernel_shape, 1, "desc.kernel_shape");
  const Axes<int> listed = checked_array_axes(desc.rank, desc.axis_count, desc.axes);
  const auto is_batch = [&](int axis) { return std::count(listed.begin(), listed.end(), axis) == 0; };
  Axes<int64_t> out_shape = shape;
  for (int axis = 0; axis < desc.rank; ++axis) {
    if (is_batch(axis)) out_shape[axis] = checked_batch_extent(axis, shape[axis], kernel_shape[axis]);
  }
  Axes<ConvolutionRequest::Axis> axes;
  for (const int axis : listed) {
    axes.push_back(checked_convolved_axis(desc.mode, axis, shape[axis], kernel_shape[axis]));
    out_shape[axis] = axes.back().out_extent;
  }
  if (request.kernel_is_spectrum && !request.type.complex) {
    kernel_shape[listed.back()] = kernel_shape[listed.back()] / 2 + 1;
  }

  const ElementType kernel_type{request.type.real, request.type.complex || request.kernel_is_spectrum};
  request.in = checked_array_layout("desc.in_strides", request.type, shape, desc.in_strides);
  request.kernel = checked_array_layout("desc.kernel_strides", kernel_type, kernel_shape, desc.kernel_strides);
  request.out = checked_array_layout("desc.out_strides", request.type, out_shape, desc.out_strides);
  const bool may_broadcast = (desc.flags & SHEAF_BROADCAST) != 0;
  check_array_as_input("desc.in_strides", request.in, may_broadcast);
  check_array_as_input("desc.kernel_strides", request.kernel, may_broadcast);
  check_array_as_output("desc.out_strides", request.out);
  if (request.empty()) return request;

  const auto stride = [](const Layout& layout, int axis) { return layout.dimensions[axis].stride; };
  for (int index = 0; index < listed.size(); ++index) {
    axes[index].in_stride = stride(request.in, listed[index]);
    axes[index].out_stride = stride(request.out, listed[index]);
    axes[index].kernel_stride = stride(request.kernel, listed[index]);
  }
  request.axes = axes;
  for (int axis = 0; axis < desc.rank; ++axis) {
    if (!is_batch(axis)) continue;
    request.batch.push_back(
        {out_shape[axis], stride(request.in, axis), stride(request.out, axis), stride(request.kernel, axis)});
  }
  drop_plain_axes(request);
  arrange_batch(request.batch);
  return request;
}

}  // namespace sheaf::impl
