#pragma once

#include "backends/common/operation.hpp"
#include "backends/common/product/request.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kProductKind{"a product"};

// As the caller passes them.
struct ProductArguments {
  const sheaf_scalar *alpha, *beta;
  const void *a, *b;
  void* c;
  const int32_t* info;
};

// The variants are: the usual one; an alpha of zero; and on a device, a call with `info`, or with misaligned operands.
class ProductOperation final : public OperationOf<ProductProblem, 4> {
 public:
  ProductOperation(std::shared_ptr<const Backend> backend, const Settings& settings, const ProductRequest& request);

  const ByteRange* operand_range(int32_t operand) const override;
  void execute(const ProductArguments& arguments, const sheaf_launch* launch) const;

 private:
  void check_and_run(const ProductArguments& arguments, const sheaf_launch* launch) const;

  ProductRequest request_;
  UsualCall usual_;
  const ProductPlan* usual_plan_ = nullptr;
};

PlannedCall<ProductProblem> plan_call(const Planner& planner, const ProductRequest& request,
                                      const ProductArguments& arguments);

}  // namespace sheaf::impl
