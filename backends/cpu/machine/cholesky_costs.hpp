#pragma once

namespace sheaf::impl::cpu {

// What the Cholesky planner knows about a family of processors. The defaults describe a generic one.
struct CholeskyCosts {};

}  // namespace sheaf::impl::cpu
