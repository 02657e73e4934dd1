#include "backends/common/cholesky/operation.hpp"
#include "backends/common/fft/operation.hpp"
#include "backends/common/matrix/operation.hpp"
#include "capi/plans.hpp"

using namespace sheaf::impl;

namespace {

sheaf_status cholesky(const sheaf_plan* plan, CholeskyCall call, const CholeskyOperands& arguments,
                      const sheaf_launch* launch) {
  return guarded([&] { plan_as<CholeskyOperation>(kCholeskyKind, plan).execute(call, arguments, launch); });
}

}  // namespace

sheaf_status sheaf_fft_plan_create(sheaf_handle* handle, const sheaf_fft_desc* desc, sheaf_plan** plan) {
  return create_plan<FftOperation>(handle, desc, plan);
}

sheaf_status sheaf_copy_plan_create(sheaf_handle* handle, const sheaf_copy_desc* desc, sheaf_plan** plan) {
  return create_plan<MatrixOperation>(handle, desc, plan);
}

sheaf_status sheaf_array_copy_plan_create(sheaf_handle* handle, const sheaf_array_copy_desc* desc, sheaf_plan** plan) {
  return create_plan<MatrixOperation>(handle, desc, plan);
}

sheaf_status sheaf_add_plan_create(sheaf_handle* handle, const sheaf_add_desc* desc, sheaf_plan** plan) {
  return create_plan<MatrixOperation>(handle, desc, plan);
}

sheaf_status sheaf_cholesky_plan_create(sheaf_handle* handle, const sheaf_cholesky_desc* desc, sheaf_plan** plan) {
  return create_plan<CholeskyOperation>(handle, desc, plan);
}

void sheaf_plan_destroy(sheaf_plan* plan) {
  if (plan == nullptr) return;
  std::unique_ptr<const Operation> operation(operation_of(plan));
  const std::shared_ptr<const Backend> backend = operation->shared_backend();
  // If the device is gone already, as at exit, the plan is freed all the same.
  guarded([&] {
    const DeviceScope scope(*backend);
    operation.reset();
  });
}

int64_t sheaf_plan_workspace_bytes(const sheaf_plan* plan) {
  return plan != nullptr ? operation_of(plan)->workspace_bytes() : 0;
}

const char* sheaf_plan_describe(const sheaf_plan* plan) {
  return plan != nullptr ? operation_of(plan)->description() : "";
}

sheaf_status sheaf_plan_operand_bytes(const sheaf_plan* plan, int32_t operand, int64_t* begin, int64_t* end) {
  return guarded([&] {
    const ByteRange* range = required("plan", operation_of(plan)).operand_range(operand);
    if (range == nullptr) refuse("operand is ", operand, ", which is no SHEAF_OPERAND_* of this plan");
    required("begin", begin);
    required("end", end) = range->end;
    *begin = range->begin;
  });
}

sheaf_status sheaf_fft_execute(const sheaf_plan* plan, const void* in, void* out, const sheaf_launch* launch) {
  return guarded([&] { plan_as<FftOperation>(kFftKind, plan).execute(in, out, launch); });
}

sheaf_status sheaf_fft_execute_split(const sheaf_plan* plan, const void* in_re, const void* in_im, void* out_re,
                                     void* out_im, const sheaf_launch* launch) {
  return guarded([&] {
    plan_as<FftOperation>(kFftKind, plan).execute({{in_re, in_im}, {out_re, out_im}}, true, launch);
  });
}

sheaf_status sheaf_copy_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a, void* b,
                                const sheaf_launch* launch) {
  return guarded([&] {
    plan_as<MatrixOperation>(kCopyKind, plan).execute({{alpha, nullptr}, {a, nullptr}, b}, launch);
  });
}

sheaf_status sheaf_add_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a,
                               const sheaf_scalar* beta, const void* b, void* c, const sheaf_launch* launch) {
  return guarded([&] { plan_as<MatrixOperation>(kAddKind, plan).execute({{alpha, beta}, {a, b}, c}, launch); });
}

sheaf_status sheaf_cholesky_factor(const sheaf_plan* plan, void* a, int32_t* info, const sheaf_launch* launch) {
  return cholesky(plan, CholeskyCall::factor, {a, nullptr, info}, launch);
}

sheaf_status sheaf_cholesky_solve(const sheaf_plan* plan, const void* factor, void* b, const int32_t* info,
                                  const sheaf_launch* launch) {
  return cholesky(plan, CholeskyCall::solve, {const_cast<void*>(factor), b, const_cast<int32_t*>(info)}, launch);
}

sheaf_status sheaf_cholesky_factor_solve(const sheaf_plan* plan, void* a, void* b, int32_t* info,
                                         const sheaf_launch* launch) {
  return cholesky(plan, CholeskyCall::factor_solve, {a, b, info}, launch);
}
