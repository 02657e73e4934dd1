#pragma once

#include "backends/common/dct/problem.hpp"
#include "backends/common/elementwise/steps.hpp"

namespace sheaf::impl {

// A cosine or sine transform of one line as an unscaled FFT between two maps. The maps see each side of the FFT as a
// line of scalars, in which complex numbers are interleaved. Their `in_lines` and `out_lines` are left to the caller.
struct DctRecipe {
  LineMap before;
  FftKind kind;
  int64_t length;
  LineMap after;
};

DctRecipe recipe_of(DctKind kind, int64_t n, double scale, bool orthogonalize);

}  // namespace sheaf::impl
