#pragma once

#include <complex>
#include <sheaf/sheaf.hpp>
#include <span>
#include <vector>

struct BeamformerSettings {
  int64_t channels, hop;
  int64_t block_frames, blocks;  // The weights are computed anew for each block of frames.
  std::vector<float> window;
  std::vector<std::complex<float>> steering;  // [bins][channels]: how the wanted sound reaches each channel
  float loading;                              // is added to the diagonal of each covariance
  std::vector<float> taps;                    // of the filter on the output

  int64_t bins() const { return std::ssize(window) / 2 + 1; }
  int64_t samples_of(int64_t frames) const { return (frames - 1) * hop + std::ssize(window); }
  int64_t samples() const { return samples_of(blocks * block_frames); }
};

// An MVDR beamformer. For each bin and block of frames, with the channels' spectra X and the steering vector d, the
// weights are w = R⁻¹·d / (dᴴ·R⁻¹·d), where R = X·Xᴴ/frames + loading·I. The output's spectra are wᴴ·X.
class Beamformer {
  using Complex = std::complex<float>;
  using Batch = sheaf::Interleaved<Complex>;
  using Product = sheaf::ProductPlan<Complex>;
  static constexpr sheaf::Op kAdjoint = sheaf::Op::conj_transpose;

 public:
  Beamformer(const sheaf::Handle& cpu, BeamformerSettings settings) : cpu_(cpu), settings_(std::move(settings)) {
    sheaf::CopyPlan<Complex>(cpu, sheaf::Op::none, sheaf::row_major(bins_, channels_, 1), d_)
        .execute(settings_.steering, d_);
  }

  // From [channels][samples] to [samples].
  void run(std::span<const float> recording, std::span<float> output) {
    for (int64_t frame = 0; frame < settings_.blocks * frames_; frame += frames_) {
      analyse_.execute(recording.subspan(frame * settings_.hop), settings_.window, x_);
      covariance_.execute(1.0 / static_cast<double>(frames_), x_, x_, 0, r_);
      copy_d_.execute(d_, w_);
      solve_.execute({.a = r_, .b = w_, .shift = std::span(&settings_.loading, 1)});
      gain_of_.execute(d_, w_, gain_);
      divide_.solve(gain_, w_);
      combine_.execute(w_, x_, std::span(spectra_).subspan(frame * bins_));
    }
    synthesise_.execute(spectra_, settings_.window, unfiltered_);
    filter_.execute(unfiltered_, settings_.taps, output);
  }

  const sheaf::Plan& plan() const { return covariance_; }

 private:
  const sheaf::Handle& cpu_;
  BeamformerSettings settings_;
  int64_t channels_ = settings_.channels, bins_ = settings_.bins(), frames_ = settings_.block_frames;
  int64_t samples_ = settings_.samples(), window_length_ = std::ssize(settings_.window);
  // Each bin is one item of these batches. The bins of a spectrum are neighbours, so spectra are interleaved as they
  // are.
  Batch x_{cpu_, bins_, channels_, frames_}, r_{cpu_, bins_, channels_, channels_};
  Batch d_{cpu_, bins_, channels_, 1}, w_{cpu_, bins_, channels_, 1}, gain_{cpu_, bins_, 1, 1};
  sheaf::Buffer<Complex> spectra_{cpu_, static_cast<size_t>(settings_.blocks* frames_* bins_)};
  sheaf::Buffer<float> unfiltered_{cpu_, static_cast<size_t>(samples_)};

  sheaf::Stft<float> analyse_{cpu_,
                              {.shape = {channels_, settings_.samples_of(frames_)},
                               .window_length = window_length_,
                               .hop = settings_.hop,
                               .signal_strides = {samples_, 1},
                               .spectra_strides = {x_.layout().row_stride, x_.layout().col_stride, 1}}};
  Product covariance_{cpu_, {.a = x_, .b = x_, .c = r_, .op_b = kAdjoint, .triangle_c = sheaf::Triangle::lower}};
  sheaf::CopyPlan<Complex> copy_d_{cpu_, sheaf::Op::none, d_, w_};
  sheaf::PosdefPlan<Complex> solve_{
      cpu_, {.a = r_, .b = w_, .shift = sheaf::row_major(1, 1, 1).broadcast(bins_), .flags = sheaf::Flags::broadcast}};
  Product gain_of_{cpu_, {.a = d_, .b = w_, .c = gain_, .op_a = kAdjoint}};
  // A triangular solve of order 1 is a division.
  sheaf::TriangularPlan<Complex> divide_{cpu_, {.a = gain_, .b = w_, .side = sheaf::Side::right}};
  Product combine_{cpu_, {.a = w_, .b = x_, .c = {bins_, 1, frames_, 1, 0, bins_}, .op_a = kAdjoint}};
  sheaf::InverseStft<float> synthesise_{cpu_,
                                        {.shape = {samples_}, .window_length = window_length_, .hop = settings_.hop}};
  sheaf::Convolution<float> filter_{
      cpu_, {.shape = {samples_}, .kernel_shape = {std::ssize(settings_.taps)}, .mode = sheaf::ConvolutionMode::same}};
};
