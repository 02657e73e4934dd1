#pragma once

#include <cstdint>

#include "backends/common/backend.hpp"
#include "backends/common/descriptor.hpp"

namespace sheaf::impl {

inline void check_pointer(const Backend& backend, const char* name, const void* pointer, int alignment) {
  if (pointer == nullptr) refuse(name, " is null, but the operand is not empty");
  if (!is_aligned(pointer, alignment)) refuse(name, " is ", pointer, ", but must be aligned to ", alignment, " bytes");
  if (!backend.on_host()) backend.check_reachable(name, pointer);
}

struct Launch {
  Context context;
  int64_t workspace_bytes = 0;
};

Launch checked_launch(const Backend& backend, const sheaf_launch& launch, int64_t needed_bytes);

inline Launch checked_launch(const Backend& backend, const sheaf_launch* launch, int64_t needed_bytes) {
  return launch == nullptr ? Launch{} : checked_launch(backend, *launch, needed_bytes);
}

// What becomes of a host workspace that the library provided, after the call. Whoever has one kept calls
// forget_workspace when its plan is destroyed.
enum class Workspace : bool { freed, kept };
void forget_workspace(const Backend& backend, const PlanBase& plan) noexcept;

inline constexpr int64_t kStackWorkspaceBytes = 16 << 10;

template <class Run>
[[gnu::noinline]] void with_stack_workspace(const Run& run) {
  alignas(SHEAF_WORKSPACE_ALIGNMENT) std::byte workspace[kStackWorkspaceBytes];
  run(Context{nullptr, workspace});
}

void with_leased_workspace(const Backend& backend, void* stream, int64_t bytes, Workspace afterwards,
                           FunctionRef<void(const Context&)> run);

// Calls `run` with a workspace that the library provides.
template <class Run>
void with_own_workspace(const Backend& backend, void* stream, int64_t bytes, Workspace afterwards, const Run& run) {
  if (backend.on_host() && bytes <= kStackWorkspaceBytes) return with_stack_workspace(run);
  with_leased_workspace(backend, stream, bytes, afterwards, run);
}

// A checked call with a plan of its own, for the calls that plan, execute and forget. Empty work has no plan.
template <class Problem>
struct PlannedCall {
  PlanPtr<Problem> plan;
  typename Problem::Operands operands;
};

template <class Problem>
void execute(const Backend& backend, const Plan<Problem>& plan, const typename Problem::Operands& operands,
             const Launch& launch, Workspace afterwards = Workspace::freed) {
  if (plan.workspace_bytes() <= launch.workspace_bytes) return plan.execute(operands, launch.context);
  with_own_workspace(backend, launch.context.stream, plan.workspace_bytes(), afterwards,
                     [&](const Context& context) { plan.execute(operands, context); });
}

}  // namespace sheaf::impl
