#pragma once

#include "backends/common/cholesky/factor_request.hpp"
#include "backends/common/operation.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kPosdefKind{"a posdef"}, kTriangularKind{"a triangular"};

// A plan for positive definite matrices, or for a triangular solve. It has one variant.
class FactorOperation final : public OperationOf<CholeskyProblem, 1> {
 public:
  FactorOperation(std::shared_ptr<const Backend> backend, const Settings& settings, const FactorRequest& request);

  const ByteRange* operand_range(int32_t operand) const override;
  void solve(const void* a, void* b, const int32_t* info, const sheaf_launch* launch) const;
  void execute(const sheaf_posdef_data* data, const sheaf_launch* launch) const;

 private:
  void check_and_run(const CholeskyOperands& arguments, const sheaf_launch* launch) const;

  FactorRequest request_;
  const CholeskyPlan* plan_ = nullptr;
  UsualCall usual_solve_;
};

// For a request with a given factor.
PlannedCall<CholeskyProblem> plan_call(const Planner& planner, const FactorRequest& request,
                                       const CholeskyOperands& arguments);

}  // namespace sheaf::impl
