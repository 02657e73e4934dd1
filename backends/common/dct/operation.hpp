#pragma once

#include "backends/common/array_operation.hpp"
#include "backends/common/dct/problem.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kDctKind{"a DCT"};

struct DctRequest : ArrayRequest {
  DctProblem problem;  // out of place; not complete if there is no work
};

DctRequest checked_request(const sheaf_dct_desc* desc);

class DctOperation final : public ArrayOperation<DctProblem> {
 public:
  DctOperation(std::shared_ptr<const Backend> backend, const Settings& settings, const DctRequest& request)
      : ArrayOperation(kDctKind, std::move(backend), settings, request, request.problem.precision) {
    if (!has_no_work()) plan_variants(request.problem);
  }

  void execute(const void* in, void* out, const sheaf_launch* given_launch) const {
    const DeviceScope scope(backend());
    const Launch launch = checked_launch(backend(), given_launch, workspace_bytes());
    if (has_no_work()) return;
    check_arrays(in, out);
    run_variant({in, out}, overlap_of(in, out), launch);
  }
};

}  // namespace sheaf::impl
