#pragma once

#include "backends/common/chunks.hpp"
#include "backends/common/fft/problem.hpp"

namespace sheaf::impl {

enum class StftKind : uint8_t { forward, power, inverse };

struct StftBatchAxis {
  int64_t length, signal_stride, spectra_stride;
};

struct StftOperands {
  const void* in;
  void* out;
  const void* window;
  OperandOffsets chunk{};  // of a plan that works in chunks, for the plan of one chunk
};

inline StftOperands advanced(StftOperands operands, const OperandOffsets& offsets) {
  operands.chunk = offsets;
  return operands;
}

// Frame f of a signal is the `window_length` samples from f·hop - lead on. Strides count elements of their side's type.
struct StftProblem {
  using Operands = StftOperands;

  StftKind kind = StftKind::forward;
  Real precision = Real::f32;
  int64_t samples = 0, sample_stride = 0;
  int64_t window_length = 0, hop = 0, fft_length = 0;
  int64_t lead = 0;  // a forward transform reflects the signal that far at each end
  int64_t frames = 0, frame_stride = 0, bin_stride = 0;
  Axes<StftBatchAxis> batch;        // sorted by the output's falling |stride| and fused; none has length 1
  Overlap overlap = Overlap::none;  // `any` if the input or the window shares memory with the output
  bool complex_aligned = true;

  bool is_inverse() const { return kind == StftKind::inverse; }
  int64_t bins() const { return fft_length / 2 + 1; }
  ElementType signal_type() const { return {precision, false}; }
  ElementType spectra_type() const { return {precision, kind != StftKind::power}; }
  bool fits_in_place() const { return false; }

  Layout signal_layout() const {
    Layout layout{signal_type().bytes(), {}};
    for (const StftBatchAxis& axis : batch) layout.dimensions.push_back({axis.length, axis.signal_stride});
    layout.dimensions.push_back({samples, sample_stride});
    return layout;
  }
  Layout spectra_layout() const {
    Layout layout{spectra_type().bytes(), {}};
    for (const StftBatchAxis& axis : batch) layout.dimensions.push_back({axis.length, axis.spectra_stride});
    layout.dimensions.push_back({frames, frame_stride});
    layout.dimensions.push_back({bins(), bin_stride});
    return layout;
  }

  LoopAxis loop_along(const StftBatchAxis& axis) const {
    const int64_t signal = axis.signal_stride * signal_type().bytes();
    const int64_t spectra = axis.spectra_stride * spectra_type().bytes();
    return {axis.length, {is_inverse() ? spectra : signal, is_inverse() ? signal : spectra}};
  }
};

using StftPlan = Plan<StftProblem>;

}  // namespace sheaf::impl
