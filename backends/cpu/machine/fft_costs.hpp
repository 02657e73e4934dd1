#pragma once

namespace sheaf::impl::cpu {

// What the FFT planner knows about a family of processors. The defaults describe a generic one.
struct FftCosts {};

}  // namespace sheaf::impl::cpu
