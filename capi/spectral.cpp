#include "backends/common/convolution/operation.hpp"
#include "backends/common/dct/operation.hpp"
#include "backends/common/fft/fast_length.hpp"
#include "backends/common/stft/operation.hpp"
#include "capi/plans.hpp"

using namespace sheaf::impl;

// Found by the types of their arguments, when create_plan is instantiated.
namespace sheaf::impl {

static void require_addressable(const ArrayRequest& request) {
  if (request.empty()) return;
  require_addressable("in", request.in.range());
  require_addressable("out", request.out.range());
}

static void require_addressable(const ConvolutionRequest& request) {
  require_addressable(static_cast<const ArrayRequest&>(request));
  if (!request.empty()) require_addressable("kernel", request.kernel.range());
}

}  // namespace sheaf::impl

namespace {

void write_extents(const Layout& layout, int64_t* shape) {
  required("shape", shape);
  for (const Dimension& dimension : layout.dimensions) *shape++ = dimension.length;
}

const ConvolutionOperation& as_convolution(const sheaf_plan* plan) {
  return plan_as<ConvolutionOperation>(kConvolutionKind, plan);
}

}  // namespace

sheaf_status sheaf_dct_output_shape(const sheaf_dct_desc* desc, int64_t* shape) {
  return guarded([&] { write_extents(checked_request(desc).out, shape); });
}

sheaf_status sheaf_dct_plan_create(sheaf_handle* handle, const sheaf_dct_desc* desc, sheaf_plan** plan) {
  return create_plan<DctOperation>(handle, desc, plan);
}

sheaf_status sheaf_dct_execute(const sheaf_plan* plan, const void* in, void* out, const sheaf_launch* launch) {
  return guarded([&] { plan_as<DctOperation>(kDctKind, plan).execute(in, out, launch); });
}

sheaf_status sheaf_convolution_output_shape(const sheaf_convolution_desc* desc, int64_t* shape) {
  return guarded([&] { write_extents(checked_request(desc).out, shape); });
}

sheaf_status sheaf_convolution_plan_create(sheaf_handle* handle, const sheaf_convolution_desc* desc,
                                           sheaf_plan** plan) {
  return create_plan<ConvolutionOperation>(handle, desc, plan);
}

sheaf_status sheaf_convolution_execute(const sheaf_plan* plan, const void* in, const void* kernel, void* out,
                                       const sheaf_launch* launch) {
  return guarded([&] { as_convolution(plan).execute(in, kernel, out, launch); });
}

sheaf_status sheaf_convolution_prepare(const sheaf_plan* plan, const void* kernel, void* prepared,
                                       const sheaf_launch* launch) {
  return guarded([&] { as_convolution(plan).prepare_kernel(kernel, prepared, launch); });
}

sheaf_status sheaf_convolution_execute_prepared(const sheaf_plan* plan, const void* in, const void* prepared, void* out,
                                                const sheaf_launch* launch) {
  return guarded([&] { as_convolution(plan).execute_prepared(in, prepared, out, launch); });
}

sheaf_status sheaf_stft_spectra_shape(const sheaf_stft_desc* desc, int64_t* shape) {
  return guarded([&] { write_extents(checked_request(desc).spectra(), shape); });
}

sheaf_status sheaf_stft_plan_create(sheaf_handle* handle, const sheaf_stft_desc* desc, sheaf_plan** plan) {
  return create_plan<StftOperation>(handle, desc, plan);
}

sheaf_status sheaf_stft_execute(const sheaf_plan* plan, const void* in, const void* window, void* out,
                                const sheaf_launch* launch) {
  return guarded([&] { plan_as<StftOperation>(kStftKind, plan).execute(in, window, out, launch); });
}

int64_t sheaf_fast_length(int32_t kind, int64_t n) {
  int64_t length = 0;
  guarded([&] {
    if (kind < SHEAF_FFT_FORWARD || kind > SHEAF_FFT_REAL_INVERSE) {
      refuse("kind is ", Named{kind}, ", which is not one of SHEAF_FFT_FORWARD to SHEAF_FFT_REAL_INVERSE");
    }
    if (n < 1 || n > kLongestFastLength) refuse("n is ", n, ", but must be 1 to 2^60");
    length = fast_length(n, kind >= SHEAF_FFT_REAL_FORWARD);
  });
  return length;
}
