#pragma once

namespace sheaf::impl::cpu {

// What the matrix planner knows about a family of processors. The defaults describe a generic one.
struct MatrixCosts {};

}  // namespace sheaf::impl::cpu
