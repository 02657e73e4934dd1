#pragma once

#include "backends/common/array_operation.hpp"
#include "backends/common/stft/problem.hpp"

namespace sheaf::impl {

inline constexpr OperationKind kStftKind{"a short-time FFT"};

struct StftRequest : ArrayRequest {
  StftProblem problem;  // without its strides and batch if there is no work

  const Layout& spectra() const { return problem.is_inverse() ? in : out; }
};

StftRequest checked_request(const sheaf_stft_desc* desc);

class StftOperation final : public ArrayOperation<StftProblem> {
 public:
  StftOperation(std::shared_ptr<const Backend> backend, const Settings& settings, const StftRequest& request)
      : ArrayOperation(kStftKind, std::move(backend), settings, request, request.problem.precision),
        window_{bytes_of(request.problem.precision), {{request.problem.window_length, 1}}},
        window_range_(window_.range()) {
    if (!has_no_work()) plan_variants(request.problem);
  }

  const ByteRange* operand_range(int32_t operand) const override {
    return operand == SHEAF_OPERAND_WINDOW ? &window_range_ : ArrayOperation::operand_range(operand);
  }

  void execute(const void* in, const void* window, void* out, const sheaf_launch* given_launch) const {
    const DeviceScope scope(backend());
    const Launch launch = checked_launch(backend(), given_launch, workspace_bytes());
    if (has_no_work()) return;
    check_arrays(in, out);
    check_array("window", window);
    run_variant({in, out, window}, meets_output(out, window, window_) ? Overlap::any : overlap_of(in, out), launch);
  }

 private:
  Layout window_;
  ByteRange window_range_;
};

}  // namespace sheaf::impl
