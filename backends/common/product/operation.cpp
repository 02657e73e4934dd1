#include "backends/common/product/operation.hpp"

#include <utility>

namespace sheaf::impl {
namespace {

enum class ProductVariant : uint8_t { usual, only_scales, with_info, misaligned };

ProductProblem problem_of(const Backend& backend, const ProductRequest& request, ProductVariant variant) {
  ProductProblem problem = request.problem();
  if (variant == ProductVariant::only_scales) problem.depth = 0;
  problem.may_have_info = backend.on_host() || variant != ProductVariant::usual;
  // The host cannot see where the entries of a device's pointer array point.
  const bool by_pointer = problem.a.by_pointer || problem.b.by_pointer || problem.c.by_pointer;
  problem.complex_aligned = !problem.type.complex || (variant != ProductVariant::misaligned && !by_pointer);
  return problem;
}

ProductScalar checked_scalar(const char* name, const sheaf_scalar* given, const ProductRequest& request) {
  if (given == nullptr) return {1, 0};
  if (given->im == 0) return {given->re, given->im};
  if (!request.c.type.complex) refuse(name, ".im is ", given->im, ", but must be 0 for a real type");
  if (request.shape == ProductShape::lower_c || request.shape == ProductShape::mirrored_c) {
    refuse(name, ".im is ", given->im, ", but must be 0 for a Hermitian c");
  }
  return {given->re, given->im};
}

// Checked arguments, in the order of the problem.
struct ProductCall {
  ProductCall(const Backend& backend, const ProductRequest& request, const ProductArguments& given)
      : operands{checked_scalar("alpha", given.alpha, request),
                 checked_scalar("beta", given.beta, request),
                 given.a,
                 given.b,
                 given.c,
                 given.info} {
    if (request.c.empty()) return;
    const CheckedBatch info = info_batch(request.c.count, given.info);
    if (request.a.empty() || operands.alpha.is_zero()) {
      check_arguments(backend, {{request.c, given.c, true}, {info, given.info, false}});
      operands = {{0, 0}, operands.beta, nullptr, nullptr, given.c, given.info};
      variant = ProductVariant::only_scales;
      return;
    }
    check_arguments(backend, {{request.a, given.a, false},
                              {request.b, given.b, false},
                              {request.c, given.c, true},
                              {info, given.info, false}});
    if (request.transposed) std::swap(operands.a, operands.b);
    if (backend.on_host()) return;
    const int bytes = request.c.type.bytes();
    if (given.info != nullptr) variant = ProductVariant::with_info;
    const auto is_misaligned = [&](const CheckedBatch& batch, const void* data) {
      return !batch.strides.by_pointer && !is_aligned(data, bytes);
    };
    if (is_misaligned(request.a, given.a) || is_misaligned(request.b, given.b) || is_misaligned(request.c, given.c)) {
      variant = ProductVariant::misaligned;
    }
  }

  ProductOperands operands;
  ProductVariant variant = ProductVariant::usual;
};

// A product that only scales C is no implementation's own work, so one that was named need not take it.
PlanPtr<ProductProblem> plan_product(const ProductProblem& problem, const Planner& planner) {
  return problem.depth > 0 ? planner.plan(problem) : planner.plan_child(problem);
}

}  // namespace

ProductOperation::ProductOperation(std::shared_ptr<const Backend> backend, const Settings& settings,
                                   const ProductRequest& request)
    : OperationOf(kProductKind, std::move(backend), settings),
      request_(request),
      usual_(this->backend(), request.a, request.b, request.c) {
  if (request.c.empty()) return;
  const auto prepare_variant = [&](ProductVariant variant) -> const ProductPlan& {
    return prepare(static_cast<int>(variant), plan_product(problem_of(this->backend(), request, variant), planner()));
  };
  usual_plan_ = &prepare_variant(ProductVariant::usual);
  mention("", *usual_plan_);
  prepare_variant(ProductVariant::only_scales);
  if (!this->backend().on_host()) prepare_variant(ProductVariant::with_info);
}

const ByteRange* ProductOperation::operand_range(int32_t operand) const {
  if (operand == SHEAF_OPERAND_A) return &request_.a.range;
  if (operand == SHEAF_OPERAND_B) return &request_.b.range;
  return operand == SHEAF_OPERAND_C ? &request_.c.range : nullptr;
}

void ProductOperation::execute(const ProductArguments& arguments, const sheaf_launch* launch) const {
  const auto& [given_alpha, given_beta, a, b, c, info] = arguments;
  const sheaf_scalar& alpha = given_alpha != nullptr ? *given_alpha : kOne;
  const sheaf_scalar& beta = given_beta != nullptr ? *given_beta : kOne;
  if (alpha.re == 0 || alpha.im != 0 || beta.im != 0 || !usual_.is(a, b, c, info, launch)) {
    return check_and_run(arguments, launch);
  }
  const bool swaps = request_.transposed;
  impl::execute(backend(), *usual_plan_, {{alpha.re}, {beta.re}, swaps ? b : a, swaps ? a : b, c, info}, {},
                Workspace::kept);
}

[[gnu::noinline]] void ProductOperation::check_and_run(const ProductArguments& arguments,
                                                       const sheaf_launch* given_launch) const {
  const DeviceScope scope(backend());
  const Launch launch = checked_launch(backend(), given_launch, workspace_bytes());
  const ProductCall call(backend(), request_, arguments);
  if (request_.c.empty()) return;
  const auto make_problem = [&] { return problem_of(backend(), request_, call.variant); };
  run(static_cast<int>(call.variant), make_problem, call.operands, launch);
}

PlannedCall<ProductProblem> plan_call(const Planner& planner, const ProductRequest& request,
                                      const ProductArguments& arguments) {
  const ProductCall call(planner.backend(), request, arguments);
  if (request.c.empty()) return {};
  return {plan_product(problem_of(planner.backend(), request, call.variant), planner), call.operands};
}

}  // namespace sheaf::impl
