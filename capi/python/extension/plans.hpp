// The library's handles and plans, as Python sees them.
#pragma once

#include <functional>
#include <memory>

#include "calls.hpp"

namespace sheaf::python {

struct Handle {
  std::shared_ptr<sheaf_handle> handle;
};

struct Plan {
  // `operands` are in the order in which the C call takes them.
  using Execute = std::function<sheaf_status(const sheaf_plan*, void* const* operands, const sheaf_launch*)>;

  std::shared_ptr<sheaf_plan> plan;
  Execute execute;
};

// Adds Handle, with a method that plans each operation, and Plan.
void bind_plans(nb::module_& module);

}  // namespace sheaf::python
