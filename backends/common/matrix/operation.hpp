#pragma once

#include "backends/common/matrix/request.hpp"
#include "backends/common/operation.hpp"
#include "backends/common/shortcut.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kCopyKind{"a copy"}, kAddKind{"an add"};

// As the caller passes them; a copy leaves the second source null.
struct MatrixArguments {
  std::array<const sheaf_scalar*, 2> alpha;
  std::array<const void*, 2> in;
  void* out;
};

// A variant is a SourceUses.
class MatrixOperation final : public OperationOf<MatrixProblem, 16> {
 public:
  MatrixOperation(std::shared_ptr<const Backend> backend, const Settings& settings, const MatrixRequest& request);

  const ByteRange* operand_range(int32_t operand) const override;
  void execute(const MatrixArguments& arguments, const sheaf_launch* launch) const;

 private:
  // What the usual call needs: on the host, with strided operands, no scalar of zero and no unannounced overlap.
  struct Shortcut {
    struct Source {
      uintptr_t alignment_mask;
      RangeMeeting meeting;  // with the output
      bool complex;
      int in_place_bit;  // of an index into `plans`
    };

    std::array<Source, 2> sources{};
    uintptr_t out_alignment_mask = 0;
    std::array<const MatrixPlan*, 4> plans{};  // null if there is none that runs without a workspace
  };

  void prepare_shortcut(const SourceUses& uses, const MatrixPlan& plan);
  template <int Sources>
  bool try_shortcut(const MatrixArguments& arguments) const;
  void check_and_run(const MatrixArguments& arguments, const sheaf_launch* launch) const;

  MatrixRequest request_;
  Shortcut shortcut_;
};

PlannedCall<MatrixProblem> plan_call(const Planner& planner, const MatrixRequest& request,
                                     const MatrixArguments& arguments);

// Plans on the stack, executes and forgets.
void run_once(const Backend& backend, const Settings& settings, const MatrixRequest& request,
              const MatrixArguments& arguments, void* stream);

}  // namespace sheaf::impl
