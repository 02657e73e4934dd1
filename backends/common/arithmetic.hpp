#pragma once

#include <cstdint>

#include "backends/common/portable.hpp"

namespace sheaf::impl {

SHEAF_HOST_DEVICE constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
SHEAF_HOST_DEVICE constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }
SHEAF_HOST_DEVICE constexpr int64_t magnitude(int64_t value) { return value < 0 ? -value : value; }

// Splits the lowest digit off a mixed-radix index.
SHEAF_HOST_DEVICE constexpr int64_t take_digit(int64_t& index, int64_t base) {
  const int64_t rest = index < base ? 0 : index / base;
  const int64_t digit = index - rest * base;
  index = rest;
  return digit;
}

// More bytes than any machine has, with room left to add and align a few such sizes.
inline constexpr int64_t kTooLarge = int64_t{1} << 56;

// For sizes: an absurd one stays absurd, and is reported as out of memory, instead of wrapping around.
inline int64_t capped_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) || product > kTooLarge ? kTooLarge : product;
}

}  // namespace sheaf::impl
