// The BLAS-style calls for products, and for what is done with a given triangular matrix.
#include "backends/common/batch_copy.hpp"
#include "backends/common/cholesky/factor_operation.hpp"
#include "backends/common/product/operation.hpp"
#include "capi/blas/operands.hpp"
#include "capi/guard.hpp"
#include "capi/handle.hpp"

using namespace sheaf::impl;
using namespace sheaf::impl::blas;

namespace {

// Calls run(planner, format) with a planner whose plans live on the stack.
template <class Run>
sheaf_status plan_and_run(const sheaf_handle* handle, int32_t dtype, int32_t layout, int64_t batch_size,
                          const Run& run) {
  return guarded([&] {
    const Backend& backend = *required("handle", handle).backend;
    refuse_16_bit_type("dtype", "", dtype);
    const Format format = Format(dtype, layout).strided(batch_size);
    check_span_of_info("batch_size", "", batch_size);
    const DeviceScope scope(backend);
    PlanArena arena;
    run(Planner(backend, handle->settings(), &arena), format);
  });
}

template <class Problem>
void run_call(const Planner& planner, const PlannedCall<Problem>& call, void* stream) {
  if (call.plan) execute(planner.backend(), *call.plan, call.operands, {{stream}});
}

sheaf_scalar value_of(const sheaf_scalar* scalar) { return scalar != nullptr ? *scalar : kOne; }

// `rows` and `cols` are those after the op. With an alpha of zero the source is never read, so its steps may be
// anything, and it stays empty.
void check_source(MatrixRequest::Source& source, const Format& format, const Names& names, CheckedOp op, int64_t rows,
                  int64_t cols, const Steps& steps, sheaf_scalar alpha) {
  if (is_zero(alpha)) return;
  check_operand(source, Use::read, format, names, op.transposes ? cols : rows, op.transposes ? rows : cols, steps,
                op.transposes);
  source.conjugate = format.type.complex && op.conjugates;
}

// B = alpha·B.
PlannedCall<MatrixProblem> plan_scaling(const Planner& planner, const CheckedBatch& b, sheaf_scalar alpha, void* data) {
  MatrixProblem scaling = BatchCopy{b.type, b.count, b.rows, b.cols, b.strides, b.strides}.problem();
  if (is_zero(alpha)) scaling.sources = {};
  return {planner.plan_child(scaling), copy_operands(data, data, alpha)};
}

}  // namespace

sheaf_status sheaf_potri_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n, void* a,
                               int64_t lda, int64_t stride_a, int64_t batch_size, const int32_t* info, void* stream) {
  return plan_and_run(handle, dtype, layout, batch_size, [&](const Planner& planner, const Format& format) {
    FactorRequest request;
    check_operand(request.a, Use::written, format, kA, checked_size("n", n), n, {lda, stride_a},
                  is_upper("uplo", uplo));
    request.b = request.a;
    request.describe_inverse(Factor::given, false, true);
    run_call(planner, plan_call(planner, request, {a, a, const_cast<int32_t*>(info)}), stream);
  });
}

sheaf_status sheaf_trsm_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t side, int32_t uplo,
                              int32_t trans, int32_t diag, int64_t m, int64_t n, const sheaf_scalar* alpha,
                              const void* a, int64_t lda, int64_t stride_a, void* b, int64_t ldb, int64_t stride_b,
                              int64_t batch_size, void* stream) {
  return plan_and_run(handle, dtype, layout, batch_size, [&](const Planner& planner, const Format& format) {
    const CheckedTriangularSolve solve({"side", "uplo", "trans", "diag"}, side, uplo, trans, diag);
    const sheaf_scalar scale = value_of(alpha);
    const int64_t order = solve.from_right ? n : m;
    FactorRequest request;
    check_operand(request.b, Use::written, format, kB, checked_size("m", m), checked_size("n", n), {ldb, stride_b});
    if (!is_zero(scale)) check_operand(request.a, Use::read, format, kA, order, order, {lda, stride_a});
    if (scale.im != 0 && !format.type.complex) refuse("alpha.im is ", scale.im, ", but must be 0 for a real type");
    if (request.b.empty()) return;
    if (is_zero(scale)) {
      check_arguments(planner.backend(), {{request.b, b, true}});
      return run_call(planner, plan_scaling(planner, request.b, scale, b), stream);
    }
    solve.describe(request);
    const auto solving = plan_call(planner, request, {const_cast<void*>(a), b, nullptr});
    if (scale.re == 1 && scale.im == 0) return run_call(planner, solving, stream);
    // One workspace is found for both steps before either runs, so that a failure changes nothing.
    const auto scaling = plan_scaling(planner, request.b, scale, b);
    const int64_t bytes = std::max(scaling.plan->workspace_bytes(), solving.plan->workspace_bytes());
    const auto run_both = [&](const Context& context) {
      scaling.plan->execute(scaling.operands, context);
      solving.plan->execute(solving.operands, context);
    };
    bytes == 0 ? run_both({stream}) : with_own_workspace(planner.backend(), stream, bytes, Workspace::freed, run_both);
  });
}

sheaf_status sheaf_gemm_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t transa, int32_t transb,
                              int64_t m, int64_t n, int64_t k, const sheaf_scalar* alpha, const void* a, int64_t lda,
                              int64_t stride_a, const void* b, int64_t ldb, int64_t stride_b, const sheaf_scalar* beta,
                              void* c, int64_t ldc, int64_t stride_c, int64_t batch_size, void* stream) {
  return plan_and_run(handle, dtype, layout, batch_size, [&](const Planner& planner, const Format& format) {
    ProductRequest request;
    check_operand(request.c, Use::written, format, kC, checked_size("m", m), checked_size("n", n), {ldc, stride_c});
    check_source(request.a, format, kA, {"transa", transa}, m, checked_size("k", k), {lda, stride_a}, value_of(alpha));
    check_source(request.b, format, kB, {"transb", transb}, k, n, {ldb, stride_b}, value_of(alpha));
    run_call(planner, plan_call(planner, request, {alpha, beta, a, b, c, nullptr}), stream);
  });
}

sheaf_status sheaf_herk_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int32_t trans,
                              int64_t n, int64_t k, const sheaf_scalar* alpha, const void* a, int64_t lda,
                              int64_t stride_a, const sheaf_scalar* beta, void* c, int64_t ldc, int64_t stride_c,
                              int64_t batch_size, void* stream) {
  return plan_and_run(handle, dtype, layout, batch_size, [&](const Planner& planner, const Format& format) {
    ProductRequest request;
    request.shape = ProductShape::lower_c;
    request.transposed = is_upper("uplo", uplo);
    check_operand(request.c, Use::written, format, kC, checked_size("n", n), n, {ldc, stride_c});
    check_source(request.a, format, kA, {"trans", trans}, n, checked_size("k", k), {lda, stride_a}, value_of(alpha));
    request.b = request.a;
    request.b.transpose();
    request.b.conjugate = format.type.complex && !request.a.conjugate;
    run_call(planner, plan_call(planner, request, {alpha, beta, a, a, c, nullptr}), stream);
  });
}
