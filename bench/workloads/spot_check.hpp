#pragma once

#include <complex>
#include <cstdint>
#include <functional>

#include "bench/cases.hpp"

// A check for results whose every element costs a long sum: it looks at all for a NaN, and computes some.
namespace bench {

using Exact = std::complex<double>;

// Element `index` of an array of f32, f64, c32 or c64.
Exact element(Type type, const void* array, int64_t index);

// The indices of an element of a row-major array.
Extents indices_of(int64_t index, const Extents& extents);

// Whether all `count` elements are finite, and the first, the last and some others are what `expected` says. An error
// is measured against the largest of those.
bool passes_spot_check(Type type, const void* result, int64_t count, const std::function<Exact(int64_t)>& expected);

}  // namespace bench
