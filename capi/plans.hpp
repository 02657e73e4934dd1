#pragma once

#include "backends/common/operation.hpp"
#include "capi/guard.hpp"
#include "capi/handle.hpp"
#include "capi/spans.hpp"

// What the entry points of every operation do alike: make a sheaf_plan, and find the operation behind one.
namespace sheaf::impl {

inline const Operation* operation_of(const sheaf_plan* plan) { return reinterpret_cast<const Operation*>(plan); }

// Needs checked_request(desc), declared before this header is included, and require_addressable(request).
template <class Concrete, class Descriptor>
sheaf_status create_plan(const sheaf_handle* handle, const Descriptor* desc, sheaf_plan** plan) {
  return guarded([&] {
    required("plan", plan) = nullptr;
    const DeviceScope scope(*required("handle", handle).backend);
    const auto request = checked_request(desc);
    require_addressable(request);
    Operation* operation = new Concrete(handle->backend, handle->settings(), request);
    *plan = reinterpret_cast<sheaf_plan*>(operation);
  });
}

// Refuses a plan of another kind.
template <class Concrete>
const Concrete& plan_as(const OperationKind& kind, const sheaf_plan* plan) {
  const Operation& operation = required("plan", operation_of(plan));
  if (!operation.is(kind)) refuse("plan is ", operation.kind().name, " plan, but this call takes ", kind.name, " plan");
  return static_cast<const Concrete&>(operation);
}

}  // namespace sheaf::impl
