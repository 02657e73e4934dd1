#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "sheaf/plan.hpp"

namespace sheaf {

enum class FftKind : int32_t {
  forward = SHEAF_FFT_FORWARD,
  inverse = SHEAF_FFT_INVERSE,
  real_forward = SHEAF_FFT_REAL_FORWARD,
  real_inverse = SHEAF_FFT_REAL_INVERSE,
};

enum class Scaling : int32_t {
  none = SHEAF_SCALE_NONE,
  by_size = SHEAF_SCALE_BY_SIZE,
  by_sqrt_size = SHEAF_SCALE_BY_SQRT_SIZE,
  custom = SHEAF_SCALE_CUSTOM,
};

struct FftOptions {
  std::vector<int64_t> shape = {};        // of the input
  std::vector<int64_t> axes = {};         // empty: the last lengths.size() axes, or else the last one
  std::vector<int64_t> lengths = {};      // empty: the input's extents. A real inverse requires it.
  std::vector<int64_t> in_strides = {};   // empty: dense row-major
  std::vector<int64_t> out_strides = {};  // empty: dense row-major
  Scaling scaling = Scaling::none;
  double scale = 0;  // only with Scaling::custom
  Flags flags = Flags::none;
};

// The length of at least n at which an FFT of that kind is cheapest.
inline int64_t fast_length(FftKind kind, int64_t n) {
  const int64_t length = sheaf_fast_length(static_cast<int32_t>(kind), n);
  if (length == 0) check(SHEAF_INVALID_ARGUMENT);
  return length;
}

namespace detail {

template <class T>
const T* optional_list(const char* name, const std::vector<T>& list, size_t size) {
  if (list.empty()) return nullptr;
  if (list.size() == size) return list.data();
  throw Error(SHEAF_INVALID_ARGUMENT, std::string(name) + " has " + std::to_string(list.size()) +
                                          " entries, but must have none or " + std::to_string(size));
}

inline sheaf_fft_desc describe_fft(FftKind kind, int32_t precision, const FftOptions& options) {
  const size_t rank = options.shape.size();
  const size_t axis_count = options.axes.empty() ? std::max<size_t>(options.lengths.size(), 1) : options.axes.size();
  return {.struct_size = sizeof(sheaf_fft_desc),
          .flags = static_cast<uint32_t>(options.flags),
          .kind = static_cast<int32_t>(kind),
          .precision = precision,
          .rank = static_cast<int32_t>(rank),
          .axis_count = static_cast<int32_t>(axis_count),
          .shape = options.shape.data(),
          .axes = optional_list("axes", options.axes, axis_count),
          .lengths = optional_list("lengths", options.lengths, axis_count),
          .in_strides = optional_list("in_strides", options.in_strides, rank),
          .out_strides = optional_list("out_strides", options.out_strides, rank),
          .scaling = static_cast<int32_t>(options.scaling),
          .reserved = 0,
          .scale = options.scale};
}

}  // namespace detail

template <RealElement Real, FftKind Kind>
class FftPlan : public Plan {
 public:
  using In = std::conditional_t<Kind == FftKind::real_forward, Real, Complex<Real>>;
  using Out = std::conditional_t<Kind == FftKind::real_inverse, Real, Complex<Real>>;

  FftPlan(const Handle& handle, const FftOptions& options)
      : FftPlan(handle, detail::describe_fft(Kind, kDtype<Real>, options), options.shape.size()) {}

  const std::vector<int64_t>& output_shape() const { return output_shape_; }

  // The least size of each span; with Flags::split_complex, of each part.
  size_t input_size() const { return in_.size(split_ ? sizeof(Real) : sizeof(In)); }
  size_t output_size() const { return out_.size(split_ ? sizeof(Real) : sizeof(Out)); }

  void execute(std::span<const In> in, std::span<Out> out, const Launch& launch = {}) const {
    check(sheaf_fft_execute(get(), in_.origin("in", in), out_.origin("out", out), detail::CLaunch(launch).get()));
  }

  // `data` must be long enough for both sides. Returns the same memory, as the output.
  std::span<Out> execute_in_place(std::span<In> data, const Launch& launch = {}) const {
    const detail::Reach both{std::min(in_.begin, out_.begin), std::max(in_.end, out_.end)};
    both.check_size("data", data.size(), sizeof(In));
    // Either side's offsets are whole numbers of real scalars.
    Real* origin = reinterpret_cast<Real*>(data.data()) - both.begin / kRealBytes;
    check(sheaf_fft_execute(get(), origin, origin, detail::CLaunch(launch).get()));
    return {reinterpret_cast<Out*>(origin + out_.begin / kRealBytes), output_size()};
  }

  // With Flags::split_complex. A real side passes {} for its imaginary part.
  void execute_split(std::span<const Real> in_re, std::span<const Real> in_im, std::span<Real> out_re,
                     std::span<Real> out_im, const Launch& launch = {}) const {
    check(sheaf_fft_execute_split(
        get(), in_.origin("in_re", in_re), std::is_same_v<In, Real> ? in_im.data() : in_.origin("in_im", in_im),
        out_.origin("out_re", out_re), std::is_same_v<Out, Real> ? out_im.data() : out_.origin("out_im", out_im),
        detail::CLaunch(launch).get()));
  }

 private:
  static constexpr int64_t kRealBytes = sizeof(Real);

  FftPlan(const Handle& handle, const sheaf_fft_desc& descriptor, size_t rank)
      : Plan(sheaf_fft_plan_create, handle, descriptor),
        in_(reach(SHEAF_OPERAND_IN)),
        out_(reach(SHEAF_OPERAND_OUT)),
        split_((descriptor.flags & SHEAF_SPLIT_COMPLEX) != 0),
        output_shape_(rank) {
    check(sheaf_fft_output_shape(&descriptor, output_shape_.data()));
  }

  detail::Reach in_, out_;
  bool split_;
  std::vector<int64_t> output_shape_;
};

template <RealElement Real>
using Fft = FftPlan<Real, FftKind::forward>;
template <RealElement Real>
using InverseFft = FftPlan<Real, FftKind::inverse>;
template <RealElement Real>
using RealFft = FftPlan<Real, FftKind::real_forward>;
template <RealElement Real>
using InverseRealFft = FftPlan<Real, FftKind::real_inverse>;

}  // namespace sheaf
