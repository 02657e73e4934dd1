#pragma once

#include "backends/common/loops/loops.hpp"
#include "backends/cuda/runtime/kernel.hpp"

namespace sheaf::impl::cuda {

// The kernel of a portable loop, with a thread for each place. Its argument is the loop that the variant holds.
Kernel<void> loop_kernel(const PortableLoop& portable);

}  // namespace sheaf::impl::cuda
