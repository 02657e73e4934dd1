#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

// exp(x) for x ≤ 0, within a few roundings, and about 1e-304 below -700. Unlike std::exp it inlines, so that a loop
// over it vectorises. Compile such loops with -O3 -march=native -fno-math-errno -fno-trapping-math -fopenmp-simd.
inline double simd_exp(double x) {
  // x = k·log 2 + r. Adding kRounder leaves the integer k in the low bits, and log 2 comes in an exact part and a rest.
  constexpr double kRounder = 0x1.8p52, kLog2High = 0x1.62e42fee00000p-1, kLog2Low = 0x1.a39ef35793c76p-33;
  x = x < -700 ? -700 : x;
  const double rounded = x * std::numbers::log2e + kRounder;
  const double k = rounded - kRounder;
  const double r = x - k * kLog2High - k * kLog2Low;
  // Taylor's series to r¹², by Horner's rule.
  double coefficient = 1.0 / 479'001'600;
  double sum = coefficient;
  for (int degree = 12; degree > 0; --degree) {
    coefficient *= degree;
    sum = sum * r + coefficient;
  }
  return sum * std::bit_cast<double>((std::bit_cast<uint64_t>(rounded) + 1023) << 52);
}
