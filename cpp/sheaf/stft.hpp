#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "sheaf/fft.hpp"

namespace sheaf {

// sheaf.h defines each.
enum class StftKind : int32_t { forward = SHEAF_STFT_FORWARD, power = SHEAF_STFT_POWER, inverse = SHEAF_STFT_INVERSE };

// A transform and its inverse take the same options.
struct StftOptions {
  std::vector<int64_t> shape = {};  // of the signal: (..., samples)
  int64_t window_length = 0;
  int64_t hop = 0;
  int64_t fft_length = 0;                     // 0: the window's
  std::vector<int64_t> signal_strides = {};   // empty: dense row-major
  std::vector<int64_t> spectra_strides = {};  // of (..., frames, bins); empty: dense row-major
  Flags flags = Flags::none;
};

template <RealElement Real, StftKind Kind>
class StftPlan : public Plan {
 public:
  using In = std::conditional_t<Kind == StftKind::inverse, Complex<Real>, Real>;
  using Out = std::conditional_t<Kind == StftKind::forward, Complex<Real>, Real>;

  StftPlan(const Handle& handle, const StftOptions& options) : StftPlan(handle, described(options)) {}

  const std::vector<int64_t>& spectra_shape() const { return spectra_shape_; }

  // The least size of each span.
  size_t input_size() const { return in_.size(sizeof(In)); }
  size_t output_size() const { return out_.size(sizeof(Out)); }

  void execute(std::span<const In> in, std::span<const Real> window, std::span<Out> out,
               const Launch& launch = {}) const {
    check(sheaf_stft_execute(get(), in_.origin("in", in), window_.origin("window", window), out_.origin("out", out),
                             detail::CLaunch(launch).get()));
  }

 private:
  static sheaf_stft_desc described(const StftOptions& options) {
    const size_t rank = options.shape.size();
    return {.struct_size = sizeof(sheaf_stft_desc),
            .flags = static_cast<uint32_t>(options.flags),
            .kind = static_cast<int32_t>(Kind),
            .precision = kDtype<Real>,
            .rank = static_cast<int32_t>(rank),
            .reserved = 0,
            .shape = options.shape.data(),
            .signal_strides = detail::optional_list("signal_strides", options.signal_strides, rank),
            .spectra_strides = detail::optional_list("spectra_strides", options.spectra_strides, rank + 1),
            .window_length = options.window_length,
            .hop = options.hop,
            .fft_length = options.fft_length};
  }

  StftPlan(const Handle& handle, const sheaf_stft_desc& descriptor)
      : Plan(sheaf_stft_plan_create, handle, descriptor),
        in_(reach(SHEAF_OPERAND_IN)),
        window_(reach(SHEAF_OPERAND_WINDOW)),
        out_(reach(SHEAF_OPERAND_OUT)),
        spectra_shape_(static_cast<size_t>(descriptor.rank) + 1) {
    check(sheaf_stft_spectra_shape(&descriptor, spectra_shape_.data()));
  }

  detail::Reach in_, window_, out_;
  std::vector<int64_t> spectra_shape_;
};

template <RealElement Real>
using Stft = StftPlan<Real, StftKind::forward>;
template <RealElement Real>
using PowerStft = StftPlan<Real, StftKind::power>;
template <RealElement Real>
using InverseStft = StftPlan<Real, StftKind::inverse>;

}  // namespace sheaf
