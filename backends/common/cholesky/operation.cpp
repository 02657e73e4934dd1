#include "backends/common/cholesky/operation.hpp"

#include <cstdio>
#include <vector>

#include "backends/common/matrix/problem.hpp"

namespace sheaf::impl {
namespace {

constexpr int kInfoBytes = sizeof(int32_t);
// A device's info is read in pieces, so that the host's memory does not limit the count.
constexpr int64_t kInfosAtOnce = 1 << 16;

int variant(CholeskyCall call, bool aligned) { return 2 * static_cast<int>(call) + (aligned ? 0 : 1); }

// Matrices of order zero all succeed.
class ClearInfoPlan final : public CholeskyPlan {
 public:
  ClearInfoPlan(int64_t count, const Planner& planner) : fill_(planner.plan_child(zero_fill(count * kInfoBytes))) {
    reserve_workspace(fill_->workspace_bytes());
  }
  void execute(const CholeskyOperands& operands, const Context& context) const override {
    fill_->execute(copy_operands(nullptr, operands.info), context);
  }

 private:
  std::string details() const override { return "empty"; }

  PlanPtr<MatrixProblem> fill_;
};

PlanPtr<CholeskyProblem> plan_for(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.order == 0) return planner.make<ClearInfoPlan>(problem.count, planner);
  return planner.plan(problem);
}

bool has_work(const CholeskyRequest& request, CholeskyCall call) {
  return call == CholeskyCall::solve ? !request.b.empty() : request.a.count > 0;
}

// Where an operand is a pointer array, only the array itself can be checked.
void check_elements_apart(const char* a_name, const CheckedBatch& a, const void* a_data, const CheckedBatch& b,
                          const void* b_data) {
  const auto layout = [](const CheckedBatch& batch) {
    return batch.strides.by_pointer ? Layout{sizeof(void*), {{batch.count, 1}}} : batch.layout();
  };
  if (shares_bytes(a_data, layout(a), b_data, layout(b)) == Sharing::yes) {
    refuse(a_name, " and ", b.name, " are ", a_data, " and ", b_data, ", but must share no element");
  }
}

inline void check_apart(const char* a_name, const CheckedBatch& a, const void* a_data, const CheckedBatch& b,
                        const void* b_data) {
  if (ranges_meet(a_data, a.range, b_data, b.range)) [[unlikely]]
    check_elements_apart(a_name, a, a_data, b, b_data);
}

// Checked arguments, with null for each that the call does not use.
struct Call {
  Call(const Backend& backend, const CholeskyRequest& request, CholeskyCall call, const CholeskyOperands& arguments) {
    if (const char* reason = request.why_not(call)) refuse(reason);
    if (!has_work(request, call) || (request.a.empty() && arguments.info == nullptr)) return;
    const char* a_name = call == CholeskyCall::solve ? request.factor_name : request.a.name;
    if (!request.a.empty()) check_pointer(backend, a_name, operands.a = arguments.a, request.a.pointer_alignment());
    if (call != CholeskyCall::factor && !request.b.empty()) {
      check_pointer(backend, request.b.name, operands.b = arguments.b, request.b.pointer_alignment());
      check_apart(a_name, request.a, operands.a, request.b, operands.b);
    }
    if (arguments.info != nullptr) {
      check_pointer(backend, "info", operands.info = arguments.info, kInfoBytes);
      const int64_t count = request.a.count;
      const CheckedBatch info{"info", {Real::f32, false}, count, 1, 1, {1, 0, 0, false}, {0, count * kInfoBytes}};
      check_apart(a_name, request.a, operands.a, info, operands.info);
      if (operands.b != nullptr) check_apart(request.b.name, request.b, operands.b, info, operands.info);
    }
    const int bytes = request.a.type.bytes();
    aligned = request.a.strides.by_pointer || (is_aligned(operands.a, bytes) && is_aligned(operands.b, bytes));
  }

  bool empty() const { return operands.a == nullptr && operands.info == nullptr; }

  CholeskyOperands operands{};
  bool aligned = true;
};

void report_first_failure(const int32_t* info, int64_t count, int64_t first_index = 0) {
  const int32_t* failed = std::find_if(info, info + count, [](int32_t minor) { return minor != 0; });
  if (failed == info + count) return;
  // The data have changed by now, so this must not turn into a failure to allocate.
  char message[kMessageBytes];
  std::snprintf(message, sizeof message,
                "matrix %td of a is not positive definite: the pivot of its leading minor of order %d is not positive "
                "and finite",
                failed - info + static_cast<ptrdiff_t>(first_index), *failed);
  throw Error(SHEAF_NOT_POSITIVE_DEFINITE, message);
}

}  // namespace

void with_own_info(const Backend& backend, int64_t count, void* stream, FunctionRef<void(int32_t*)> run) {
  backend.refuse_during_capture(stream, "a null info");
  if (!backend.on_host()) backend.require_memory(capped_product(count, kInfoBytes));
  std::vector<int32_t> on_host(backend.on_host() ? 0 : std::min(count, kInfosAtOnce));
  with_own_workspace(backend, stream, count * kInfoBytes, Workspace::freed, [&](const Context& context) {
    auto* info = reinterpret_cast<int32_t*>(context.workspace);
    run(info);
    if (backend.on_host()) return report_first_failure(info, count);
    backend.synchronize(stream);
    for (int64_t first = 0; first < count; first += kInfosAtOnce) {
      const int64_t length = std::min(kInfosAtOnce, count - first);
      backend.copy(on_host.data(), info + first, length * kInfoBytes);
      report_first_failure(on_host.data(), length, first);
    }
  });
}

CholeskyOperation::CholeskyOperation(std::shared_ptr<const Backend> backend, const Settings& settings,
                                     const CholeskyRequest& request)
    : OperationOf(kCholeskyKind, std::move(backend), settings), request_(request) {
  const auto prepare_call = [&](CholeskyCall call, const char* label) {
    if (request.why_not(call) != nullptr || !has_work(request, call)) return;
    const CholeskyPlan& plan = prepare(variant(call, true), plan_for(request.problem(call, true), planner()));
    mention(label, plan);
    const bool has_operands = !request.a.empty() && (call == CholeskyCall::factor || !request.b.empty());
    if (this->backend().on_host() && has_operands && plan.workspace_bytes() <= kStackWorkspaceBytes) {
      shortcut_.plans[static_cast<int>(call)] = &plan;
    }
  };
  const ByteRange info{0, request.a.count * kInfoBytes};
  const int alignment =
      std::max({request.a.type.bytes(), request.a.pointer_alignment(), request.b.pointer_alignment()});
  shortcut_ = {static_cast<uintptr_t>(alignment - 1),
               {request.a.range, request.b.range},
               {request.a.range, info},
               {request.b.range, info}};
  prepare_call(CholeskyCall::factor_solve, "factor_solve: ");
  prepare_call(CholeskyCall::factor, "factor: ");
  prepare_call(CholeskyCall::solve, "solve: ");
}

const ByteRange* CholeskyOperation::operand_range(int32_t operand) const {
  if (operand == SHEAF_OPERAND_A) return &request_.a.range;
  return operand == SHEAF_OPERAND_B ? &request_.b.range : nullptr;
}

inline bool CholeskyOperation::is_usual(CholeskyCall call, const CholeskyOperands& arguments) const {
  const auto& [a, b, info] = arguments;
  if (!is_usable(a, shortcut_.alignment_mask)) return false;
  if (call != CholeskyCall::factor && (!is_usable(b, shortcut_.alignment_mask) || shortcut_.a_and_b.at(a, b)))
    return false;
  if (info == nullptr) return call == CholeskyCall::solve;
  return is_aligned(info, kInfoBytes) && !shortcut_.a_and_info.at(a, info) &&
         (call == CholeskyCall::factor || !shortcut_.b_and_info.at(b, info));
}

void CholeskyOperation::execute(CholeskyCall call, const CholeskyOperands& arguments,
                                const sheaf_launch* launch) const {
  const CholeskyPlan* plan = shortcut_.plans[static_cast<int>(call)];
  if (plan == nullptr || !is_plain(launch) || !is_usual(call, arguments)) return check_and_run(call, arguments, launch);
  impl::execute(backend(), *plan, arguments, {});
}

[[gnu::noinline]] void CholeskyOperation::check_and_run(CholeskyCall call_kind, const CholeskyOperands& arguments,
                                                        const sheaf_launch* given_launch) const {
  const DeviceScope scope(backend());
  const Launch launch = checked_launch(backend(), given_launch, workspace_bytes());
  const Call call(backend(), request_, call_kind, arguments);
  if (call.empty()) return;
  const bool aligned = call.aligned || !needs_complex_alignment(variant(call_kind, true));
  const auto make_problem = [&] { return request_.problem(call_kind, aligned); };
  with_info(backend(), request_.a.count, call_kind, call.operands.info, launch.context.stream, [&](int32_t* info) {
    run(variant(call_kind, aligned), make_problem, {call.operands.a, call.operands.b, info}, launch);
  });
}

PlannedCall<CholeskyProblem> plan_call(const Planner& planner, const CholeskyRequest& request, CholeskyCall call_kind,
                                       const CholeskyOperands& arguments) {
  const Call call(planner.backend(), request, call_kind, arguments);
  return {call.empty() ? nullptr : plan_for(request.problem(call_kind, call.aligned), planner), call.operands};
}

void run_once(const Backend& backend, const Settings& settings, const CholeskyRequest& request, CholeskyCall call_kind,
              const CholeskyOperands& arguments, void* stream) {
  const DeviceScope scope(backend);
  PlanArena arena;
  const PlannedCall<CholeskyProblem> call = plan_call({backend, settings, &arena}, request, call_kind, arguments);
  if (!call.plan) return;
  with_info(backend, request.a.count, call_kind, call.operands.info, stream, [&](int32_t* info) {
    execute(backend, *call.plan, {call.operands.a, call.operands.b, info}, {{stream}});
  });
}

}  // namespace sheaf::impl
