// The log-determinant from a factor's diagonal. The diagonal is multiplied up with its exponents summed apart, so the
// product cannot overflow, and it takes one logarithm and not one for each element.

#if defined(SHEAF_CHOLESKY_LOG_DETERMINANT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_LOG_DETERMINANT_INL
#undef SHEAF_CHOLESKY_LOG_DETERMINANT_INL
#else
#define SHEAF_CHOLESKY_LOG_DETERMINANT_INL
#endif

#include <hwy/highway.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

// For x between 1/√2 and √2: log x = 2·(s + s³/3 + s⁵/5 + ...), with s = (x − 1) / (x + 1).
template <class D>
HWY_INLINE hn::Vec<D> log_near_one(D d, hn::Vec<D> x) {
  using T = hn::TFromD<D>;
  constexpr int kLastPower = sizeof(T) == 4 ? 9 : 21;  // the next term is below rounding
  const auto s = hn::Div(hn::Sub(x, hn::Set(d, 1)), hn::Add(x, hn::Set(d, 1)));
  const auto square = hn::Mul(s, s);
  auto series = hn::Set(d, T{2} / kLastPower);
  SHEAF_UNROLLED for (int power = kLastPower - 2; power > 0; power -= 2) {
    series = hn::MulAdd(series, square, hn::Set(d, T{2} / static_cast<T>(power)));
  }
  return hn::Mul(series, s);
}

// Writes 2·Σ log |diagonal(j)| for each lane. diagonal(j) returns a vector.
template <class D, class DiagonalAt>
HWY_INLINE void log_determinants(D d, int64_t order, const DiagonalAt& diagonal, hn::TFromD<D>* results) {
  using T = hn::TFromD<D>;
  using Limits = std::numeric_limits<T>;
  constexpr int kLanes = hn::MaxLanes(D());
  const hn::RebindToSigned<D> integers;
  const auto least_mantissa = hn::BitCast(integers, hn::Set(d, std::numbers::sqrt2_v<T> / 2));
  auto mantissa = hn::Set(d, 1);
  auto exponent = hn::Zero(integers);
  auto in_range = hn::FirstN(d, kLanes);
  for (int64_t j = 0; j < order; ++j) {
    const auto product = hn::Mul(mantissa, hn::Abs(diagonal(j)));
    in_range = hn::And(in_range,
                       hn::And(hn::Ge(product, hn::Set(d, Limits::min())), hn::Le(product, hn::Set(d, Limits::max()))));
    const auto bits = hn::BitCast(integers, product);
    const auto step = hn::ShiftRight<Limits::digits - 1>(hn::Sub(bits, least_mantissa));
    mantissa = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<Limits::digits - 1>(step)));
    exponent = hn::Add(exponent, step);
  }
  const auto half =
      hn::MulAdd(hn::ConvertTo(d, exponent), hn::Set(d, std::numbers::ln2_v<T>), log_near_one(d, mantissa));
  hn::StoreU(hn::Add(half, half), d, results);
  if (HWY_LIKELY(hn::AllTrue(d, in_range))) return;

  // A lane has met a zero, a NaN, or a number at either end of the range.
  T numbers[kLanes];
  for (int lane = 0; lane < opaque(kLanes); ++lane) {
    hn::StoreU(hn::VecFromMask(d, in_range), d, numbers);
    if (numbers[lane] != 0) continue;
    double sum = 0;
    for (int64_t j = 0; j < order; ++j) {
      hn::StoreU(diagonal(j), d, numbers);
      sum += std::log(std::abs(static_cast<double>(numbers[lane])));
    }
    results[lane] = static_cast<T>(2 * sum);
  }
}

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
