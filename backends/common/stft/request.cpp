#include <algorithm>

#include "backends/common/array_checks.hpp"
#include "backends/common/stft/operation.hpp"

namespace sheaf::impl {
namespace {

// So that a sum of a few lengths, or one's size in bytes, cannot overflow.
constexpr int64_t kLongestFrame = int64_t{1} << 59;

void check_frame(const sheaf_stft_desc& desc) {
  if (desc.window_length < 1 || desc.window_length > kLongestFrame) {
    refuse("desc.window_length is ", desc.window_length, ", but must be 1 to 2^59");
  }
  if (desc.hop < 1) refuse("desc.hop is ", desc.hop, ", but must be at least 1");
  if (desc.fft_length != 0 && (desc.fft_length < desc.window_length || desc.fft_length > kLongestFrame)) {
    refuse("desc.fft_length is ", desc.fft_length, ", but must be 0, or from desc.window_length, which is ",
           desc.window_length, ", to 2^59");
  }
}

void count_frames(const sheaf_stft_desc& desc, StftProblem& problem) {
  const int axis = desc.rank - 1;
  if (problem.lead > 0 && !problem.is_inverse() && problem.samples <= problem.lead) {
    refuse("desc.shape[", axis, "] is ", problem.samples, ", but to reflect half a window a signal needs more than ",
           problem.lead, " samples");
  }
  // From the start of the first frame to the latest start that a frame can have.
  const int64_t room = problem.samples - (problem.window_length - 2 * problem.lead);
  if (room < 0) {
    refuse("desc.shape[", axis, "] is ", problem.samples,
           ", but that is too short for one frame: desc.window_length is ", problem.window_length);
  }
  if (room > INT64_MAX - kLongestFrame) refuse("desc.shape[", axis, "] is ", problem.samples, ", which is too long");
  problem.frames = 1 + room / desc.hop;
  // A larger hop also gives one frame.
  problem.hop = std::min(desc.hop, room + problem.window_length);
}

void set_strides(StftProblem& problem, const Layout& signal, const Layout& spectra) {
  const int last = signal.dimensions.size() - 1;
  problem.sample_stride = signal.dimensions[last].stride;
  problem.frame_stride = spectra.dimensions[last].stride;
  problem.bin_stride = spectra.dimensions[last + 1].stride;
  // An FFT's batch is sorted and fused in just the same way.
  const Layout& in = problem.is_inverse() ? spectra : signal;
  const Layout& out = problem.is_inverse() ? signal : spectra;
  FftProblem outline;
  for (int axis = 0; axis < last; ++axis) {
    outline.batch.push_back({in.dimensions[axis].length, in.dimensions[axis].stride, out.dimensions[axis].stride});
  }
  outline.normalize();
  for (FftBatchAxis axis : outline.batch) {
    if (problem.is_inverse()) std::swap(axis.in_stride, axis.out_stride);
    problem.batch.push_back({axis.length, axis.in_stride, axis.out_stride});
  }
}

}  // namespace

StftRequest checked_request(const sheaf_stft_desc* given_desc) {
  const sheaf_stft_desc& desc = checked_struct("desc", given_desc, SHEAF_CENTER_FRAMES | SHEAF_BROADCAST);
  check_reserved(desc.reserved);
  if (desc.kind < SHEAF_STFT_FORWARD || desc.kind > SHEAF_STFT_INVERSE) {
    refuse("desc.kind is ", Named{desc.kind}, ", which is not one of SHEAF_STFT_FORWARD to SHEAF_STFT_INVERSE");
  }
  if (desc.precision != SHEAF_F32 && desc.precision != SHEAF_F64) {
    refuse("desc.precision is ", Named{desc.precision}, ", but must be SHEAF_F32 or SHEAF_F64");
  }
  if (desc.rank < 1 || desc.rank >= SHEAF_MAX_RANK) {
    refuse("desc.rank is ", desc.rank, ", but must be 1 to ", SHEAF_MAX_RANK - 1, ": the spectra have one more axis");
  }
  const Axes<int64_t> shape = checked_array_shape(desc.rank, desc.shape, 1);
  check_frame(desc);

  StftRequest request;
  StftProblem& problem = request.problem;
  problem.kind = static_cast<StftKind>(desc.kind - SHEAF_STFT_FORWARD);
  problem.precision = checked_precision(desc.precision);
  problem.samples = shape.back();
  problem.window_length = desc.window_length;
  problem.fft_length = desc.fft_length != 0 ? desc.fft_length : desc.window_length;
  problem.lead = (desc.flags & SHEAF_CENTER_FRAMES) != 0 ? desc.window_length / 2 : 0;
  count_frames(desc, problem);

  Axes<int64_t> spectra_shape = shape;
  spectra_shape.back() = problem.frames;
  spectra_shape.push_back(problem.bins());
  const Layout signal = checked_array_layout("desc.signal_strides", problem.signal_type(), shape, desc.signal_strides);
  const Layout spectra =
      checked_array_layout("desc.spectra_strides", problem.spectra_type(), spectra_shape, desc.spectra_strides);
  const bool inverse = problem.is_inverse();
  request.in = inverse ? spectra : signal;
  request.out = inverse ? signal : spectra;
  check_array_as_input(inverse ? "desc.spectra_strides" : "desc.signal_strides", request.in,
                       (desc.flags & SHEAF_BROADCAST) != 0);
  check_array_as_output(inverse ? "desc.signal_strides" : "desc.spectra_strides", request.out);
  if (!request.empty()) set_strides(problem, signal, spectra);
  return request;
}

}  // namespace sheaf::impl
