#pragma once

#include <complex>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "sheaf.h"

namespace sheaf {

// Every failure. A call that throws it has changed no data, unless the status is SHEAF_NOT_POSITIVE_DEFINITE.
class Error : public std::runtime_error {
 public:
  Error(sheaf_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  sheaf_status status() const noexcept { return status_; }

 private:
  sheaf_status status_;
};

// Throws the failure of a C call.
inline void check(sheaf_status status) {
  if (status != SHEAF_OK) [[unlikely]] {
    throw Error(status, sheaf_last_error());
  }
}

enum class Flags : uint32_t {
  none = 0,
  in_place = SHEAF_IN_PLACE,  // also pads the rows of a real FFT whose real side has no strides
  split_complex = SHEAF_SPLIT_COMPLEX,
  keep_matrix = SHEAF_KEEP_MATRIX,
  crop_or_pad = SHEAF_CROP_OR_PAD,
  broadcast = SHEAF_BROADCAST,
  destroy_input = SHEAF_DESTROY_INPUT,
  half_arithmetic = SHEAF_HALF_ARITHMETIC,
  factored = SHEAF_FACTORED,
  both_triangles = SHEAF_BOTH_TRIANGLES,
  orthogonalize = SHEAF_ORTHOGONALIZE,
  correlate = SHEAF_CORRELATE,
  center_frames = SHEAF_CENTER_FRAMES,
};

constexpr Flags operator|(Flags a, Flags b) { return Flags{static_cast<uint32_t>(a) | static_cast<uint32_t>(b)}; }

// Storage without arithmetic. A CopyPlan converts to and from float.
struct Half {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// std::complex is defined for the standard floating-point types only.
template <class Real>
struct ComplexPair {
  Real re, im;
};

template <class Real>
using Complex = std::conditional_t<sizeof(Real) == 2, ComplexPair<Real>, std::complex<Real>>;

// The C API's code for an element type. Specialise it to use a type of your own, such as CUDA's __half.
template <class T>
inline constexpr int32_t kDtype = 0;
template <>
inline constexpr int32_t kDtype<float> = SHEAF_F32;
template <>
inline constexpr int32_t kDtype<double> = SHEAF_F64;
template <>
inline constexpr int32_t kDtype<Half> = SHEAF_F16;
template <>
inline constexpr int32_t kDtype<BFloat16> = SHEAF_BF16;
template <>
inline constexpr int32_t kDtype<std::complex<float>> = SHEAF_COMPLEX_F32;
template <>
inline constexpr int32_t kDtype<std::complex<double>> = SHEAF_COMPLEX_F64;

template <class T>
concept Element = (kDtype<T> != 0);

template <class T>
concept ComplexElement = (kDtype<T> == SHEAF_COMPLEX_F32 || kDtype<T> == SHEAF_COMPLEX_F64);

template <class T>
concept RealElement = Element<T> && !ComplexElement<T>;

// Any real or complex number, as a scale factor.
struct Scalar : sheaf_scalar {
  constexpr Scalar(double value = 1) : sheaf_scalar{value, 0} {}
  template <class Real>
  constexpr Scalar(std::complex<Real> value) : sheaf_scalar{value.real(), value.imag()} {}

  constexpr bool is_zero() const { return re == 0 && im == 0; }
};

}  // namespace sheaf
