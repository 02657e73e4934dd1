#pragma once

#include "backends/common/batch_arguments.hpp"
#include "backends/common/cholesky/problem.hpp"

namespace sheaf::impl {

enum class CholeskyCall : uint8_t { factor_solve, factor, solve };

// A checked Cholesky descriptor. An upper triangle has become the lower one of A's transpose.
struct CholeskyRequest {
  CholeskyRequest() {}  // NOLINT(modernize-use-equals-default): clearing it whole is a twentieth of a small call

  CheckedBatch a, b;
  const char* factor_name = "factor";  // what a solve calls its A
  bool has_b = false;
  bool keeps_matrix = false;
  bool can_write_a = false;
  bool upper = false;

  // Null if the plan allows the call.
  const char* why_not(CholeskyCall call) const;
  CholeskyProblem problem(CholeskyCall call) const;
};

CholeskyRequest checked_request(const sheaf_cholesky_desc* desc);

}  // namespace sheaf::impl
