#pragma once

#include "backends/common/element.hpp"
#include "backends/cpu/fft/kernels/kernels.hpp"

namespace sheaf::impl::cpu {

// A kernel on buffers with an item in each lane. Each of its mixes reads two registers and writes two weighted sums of
// them, so it may work in place. A mix has four `slots`, the sources and then the targets, and four `weights`, two for
// each target.
fft::Kernel mix_kernel(int isa, Real real);

}  // namespace sheaf::impl::cpu
