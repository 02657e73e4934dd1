// A real line through a complex transform of its whole length, which is what remains for many odd lengths.
#pragma once

#include "backends/common/function_ref.hpp"
#include "backends/cpu/fft/plan/builder.hpp"

namespace sheaf::impl::cpu::fft {

// The cycles that plan_through_complex adds to each line.
double widening_cost(const Builder& builder, const Lines& lines);

// Widens real lines to complex ones, runs the step that `plan_complex` makes for those, and narrows the result. The
// bins of an inverse past the middle are zero if `zeroes_mirror_images`, and are left unset otherwise.
StepPtr plan_through_complex(Builder& builder, const Lines& lines, bool zeroes_mirror_images,
                             FunctionRef<StepPtr(const Lines& complex)> plan_complex);

}  // namespace sheaf::impl::cpu::fft
