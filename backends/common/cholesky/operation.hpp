#pragma once

#include "backends/common/cholesky/request.hpp"
#include "backends/common/operation.hpp"
#include "backends/common/shortcut.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kCholeskyKind{"a Cholesky"};

// A variant is a CholeskyCall.
class CholeskyOperation final : public OperationOf<CholeskyProblem, 3> {
 public:
  CholeskyOperation(std::shared_ptr<const Backend> backend, const Settings& settings, const CholeskyRequest& request);

  const ByteRange* operand_range(int32_t operand) const override;
  void execute(CholeskyCall call, const CholeskyOperands& arguments, const sheaf_launch* launch) const;

 private:
  // What the usual call needs: on the host, with an info, and operands that are aligned and far apart.
  struct Shortcut {
    uintptr_t alignment_mask = 0;
    RangeMeeting a_and_b, a_and_info, b_and_info;
    std::array<const CholeskyPlan*, 3> plans{};  // by CholeskyCall; null if there is none
  };

  bool is_usual(CholeskyCall call, const CholeskyOperands& arguments) const;
  void check_and_run(CholeskyCall call, const CholeskyOperands& arguments, const sheaf_launch* launch) const;

  CholeskyRequest request_;
  Shortcut shortcut_;
};

// The plan for a problem that a user asked for, whose order may be zero.
PlanPtr<CholeskyProblem> plan_cholesky(const CholeskyProblem& problem, const Planner& planner);

// A failure is never silent: without the caller's info, this calls `run` with one for `count` matrices, and reads it.
void with_own_info(const Backend& backend, int64_t count, void* stream, FunctionRef<void(int32_t* info)> run);

// Calls `run` with the caller's info, or with the library's where a factorization has none.
template <class Run>
void with_info(const Backend& backend, int64_t count, bool factors, int32_t* info, void* stream, const Run& run) {
  if (info != nullptr || !factors) return run(info);
  with_own_info(backend, count, stream, run);
}

PlannedCall<CholeskyProblem> plan_call(const Planner& planner, const CholeskyRequest& request, CholeskyCall kind,
                                       const CholeskyOperands& arguments);

// Plans on the stack, executes and forgets.
void run_once(const Backend& backend, const Settings& settings, const CholeskyRequest& request, CholeskyCall kind,
              const CholeskyOperands& arguments, void* stream);

}  // namespace sheaf::impl
