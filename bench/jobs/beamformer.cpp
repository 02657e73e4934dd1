// Beamforms 60 s of 8 channels at 48 kHz: a short-time FFT, MVDR weights for each bin and 64 frames, the inverse, and a
// filter of 513 taps.

#include "cpp/examples/jobs/beamformer.hpp"

#include <map>
#include <numbers>

#include "bench/jobs/jobs.hpp"
#include "bench/peers/lapack.hpp"
#include "bench/peers/spectral_loops.hpp"
#include "bench/workloads/batches.hpp"

namespace bench {
namespace {

constexpr Target kBeamformerTarget[] = {{"job-beamformer", 2.5}};
constexpr SuitePart kBeamformerSuite[] = {{"beamformer", 1}};

// Another library's transforms, and BLAS and LAPACK for each bin. As Sheaf's example, it goes block by block.
class BeamformerStack {
  using Complex = std::complex<float>;

 public:
  BeamformerStack(const FftLibrary& fft, const Library& blas, const BeamformerSettings& settings)
      : settings_(settings),
        channels_(narrow(settings.channels)),
        frames_(narrow(settings.block_frames)),
        bins_(settings.bins()),
        analyse_(stft(fft, StftKind::forward, frames_)),
        synthesise_(stft(fft, StftKind::inverse, settings.blocks * frames_)),
        filter_(convolution_loops(fft,
                                  {ConvolutionMode::same, Type::f32, {settings.samples()}, {std::ssize(settings.taps)}},
                                  settings.taps.data(), Passes::chunks)),
        herk_(blas.get<Herk>("cblas_cherk")),
        gemv_(blas.get<Gemv>("cblas_cgemv")),
        potrf_(blas.get<Potrf>("cpotrf_")),
        trsv_(blas.get<Trsv>("cblas_ctrsv")),
        block_(bins_ * channels_ * frames_),
        spectra_(settings.blocks * frames_ * bins_),
        tile_(kTileBins * channels_ * frames_),
        combined_(kTileBins * frames_),
        r_(settings.channels * channels_),
        w_(channels_),
        unfiltered_(settings.samples()) {}

  void operator()(const Operands& data) {
    for (int64_t frame = 0; frame < settings_.blocks * frames_; frame += frames_) {
      for (int64_t channel = 0; channel < channels_; ++channel) {
        analyse_({static_cast<float*>(data[0]) + channel * settings_.samples() + frame * settings_.hop,
                  &block_[channel * frames_ * bins_]});
      }
      for (int64_t first = 0; first < bins_; first += kTileBins) {
        const int64_t count = std::min(kTileBins, bins_ - first), elements = settings_.channels * frames_;
        transpose(&block_[first], bins_, tile_.data(), elements, elements, count);
        for (int64_t bin = 0; bin < count; ++bin)
          combine(first + bin, &tile_[bin * elements], &combined_[bin * frames_]);
        transpose(combined_.data(), frames_, &spectra_[frame * bins_ + first], bins_, count, frames_);
      }
    }
    synthesise_({spectra_.data(), unfiltered_.data()});
    filter_({unfiltered_.data(), data[1]});
  }

 private:
  using Herk = void(int, int, int, int, int, float, const void*, int, float, void*, int);
  using Gemv = void(int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*, int);
  using Potrf = void(const char*, const int*, void*, const int*, int*, size_t);
  using Trsv = void(int, int, int, int, int, const void*, int, void*, int);
  static constexpr int64_t kTileBins = 8;  // a cache line of a spectrum

  Kernel stft(const FftLibrary& fft, StftKind kind, int64_t frames) const {
    const int64_t length = std::ssize(settings_.window);
    return stft_loops(fft, {kind, Type::f32, length, settings_.hop, length, 1, frames}, settings_.window.data());
  }

  static void transpose(const Complex* from, int64_t from_pitch, Complex* to, int64_t to_pitch, int64_t rows,
                        int64_t cols) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < cols; ++j) to[j * to_pitch + i] = from[i * from_pitch + j];
    }
  }

  // To BLAS, `x` is Xᵀ. So this finds the conjugates of R and of the weights, which is what the last product needs.
  void combine(int64_t bin, const Complex* x, Complex* out) {
    const int n = channels_;
    herk_(kColMajor, kLower, kConjTrans, n, frames_, 1 / static_cast<float>(frames_), x, frames_, 0, r_.data(), n);
    const Complex* d = &settings_.steering[bin * n];
    for (int64_t i = 0; i < n; ++i) {
      r_[i * (n + 1)] += settings_.loading;
      w_[i] = std::conj(d[i]);
    }
    int info = 0;
    potrf_("L", &n, r_.data(), &n, &info, 1);
    trsv_(kColMajor, kLower, kNoTrans, kNonUnit, n, r_.data(), n, w_.data(), 1);
    float gain = 0;
    for (const Complex& whitened : w_) gain += std::norm(whitened);
    trsv_(kColMajor, kLower, kConjTrans, kNonUnit, n, r_.data(), n, w_.data(), 1);
    const Complex scale = 1 / gain, zero = 0;
    gemv_(kColMajor, kNoTrans, frames_, n, &scale, x, frames_, w_.data(), 1, &zero, out, 1);
  }

  BeamformerSettings settings_;
  int channels_, frames_;
  int64_t bins_;
  Kernel analyse_, synthesise_, filter_;
  Herk* herk_;
  Gemv* gemv_;
  Potrf* potrf_;
  Trsv* trsv_;
  std::vector<Complex> block_, spectra_, tile_, combined_, r_, w_;
  std::vector<float> unfiltered_;
};

// The job in double precision, for a few samples.
class BeamformerCheck {
  using Line = std::vector<std::complex<double>>;

 public:
  BeamformerCheck(const BeamformerSettings& settings, const float* recording)
      : settings_(settings), recording_(recording) {}

  double output(int64_t sample) {
    double sum = 0;
    for (int64_t tap = 0; tap < std::ssize(settings_.taps); ++tap) {
      const int64_t at = sample + (std::ssize(settings_.taps) - 1) / 2 - tap;
      if (at >= 0 && at < settings_.samples()) sum += settings_.taps[tap] * unfiltered(at);
    }
    return sum;
  }

 private:
  // Of a power of two.
  static Line transform(const Line& line, int sign) {
    if (line.size() == 1) return line;
    Line halves[2];
    for (size_t at = 0; at < line.size(); ++at) halves[at % 2].push_back(line[at]);
    const Line even = transform(halves[0], sign), odd = transform(halves[1], sign);
    const std::complex<double> root = std::polar(1.0, sign * std::numbers::pi / static_cast<double>(even.size()));
    Line result;
    for (std::complex<double> twiddle = 1; result.size() < line.size(); twiddle = times(twiddle, root)) {
      result.push_back(even[result.size() % even.size()] + times(twiddle, odd[result.size() % even.size()]));
    }
    return result;
  }

  double unfiltered(int64_t sample) {
    const int64_t length = std::ssize(settings_.window), frames = settings_.block_frames;
    double sum = 0, weight = 0;
    for (int64_t frame = std::min(sample / settings_.hop, settings_.blocks * frames - 1); frame >= 0; --frame) {
      const int64_t at = sample - frame * settings_.hop;
      if (at >= length) break;
      std::vector<Line>& block = blocks_[frame / frames];
      if (block.empty()) block = frames_of(frame / frames);
      sum += block[frame % frames][at].real() * settings_.window[at];
      weight += settings_.window[at] * settings_.window[at];
    }
    return sum / weight / static_cast<double>(length);
  }

  // The unscaled inverse transforms of a block's combined spectra.
  std::vector<Line> frames_of(int64_t block) const {
    const int64_t length = std::ssize(settings_.window), frames = settings_.block_frames, n = settings_.channels;
    std::vector<Line> spectra, combined(frames, Line(length));
    for (int64_t index = 0; index < n * frames; ++index) {
      const float* first =
          recording_ + index / frames * settings_.samples() + (block * frames + index % frames) * settings_.hop;
      Line windowed(length);
      for (int64_t at = 0; at < length; ++at) windowed[at] = first[at] * settings_.window[at];
      spectra.push_back(transform(windowed, -1));
    }
    for (int64_t bin = 0; bin < settings_.bins(); ++bin) {
      CheckedMatrix x(n, frames);
      x.for_each([&](int64_t i, int64_t j, CheckedMatrix::Value& value) { value = spectra[i * frames + j][bin]; });
      const auto d =
          CheckedMatrix::read(Type::c32, settings_.steering.data(), sheaf_row_major(SHEAF_COMPLEX_F32, 1, n, 1), bin);
      const CheckedMatrix scaled_r =
          (x * x.adjoint()).plus(settings_.loading * static_cast<double>(frames), CheckedMatrix::identity(n));
      const CheckedMatrix w = inverse_from(factor_of(scaled_r)) * d;
      const CheckedMatrix y = w.adjoint() * x;
      // A bin stands for its mirror image too, and only the real part of the inverse is used.
      const double scale = (bin % (length / 2) == 0 ? 1 : 2) / (d.adjoint() * w)(0, 0).real();
      for (int64_t frame = 0; frame < frames; ++frame) combined[frame][bin] = y(0, frame) * scale;
    }
    for (Line& frame : combined) frame = transform(frame, 1);
    return combined;
  }

  const BeamformerSettings& settings_;
  const float* recording_;
  std::map<int64_t, std::vector<Line>> blocks_;
};

class BeamformerJob final : public Workload {
 public:
  BeamformerJob(const std::string& label, bool /*on_gpu*/) {
    CaseReader reader(label);
    const bool small = reader.flag("small");
    reader.finish();
    const int64_t length = small ? 64 : 1024;
    settings_ = {8, length / 4, 64, small ? 3 : 176, {}, {}, 0.1F, std::vector<float>(length / 2 + 1)};
    for (int64_t at = 0; at < length; ++at) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(at) / static_cast<double>(length);
      settings_.window.push_back(static_cast<float>(0.54 - 0.46 * std::cos(angle)));
      // The sound reaches each channel one sample after the one before.
      for (int channel = 0; channel < settings_.channels && at <= length / 2; ++channel) {
        settings_.steering.emplace_back(std::polar(1.0, -angle * channel));
      }
    }
    fill_randomly(Type::f32, settings_.taps.data(), std::ssize(settings_.taps) * 4, 2);
    const int64_t bytes = settings_.samples() * 4, frames = settings_.blocks * settings_.block_frames;
    facts_ = {.label = label,
              .type = Type::f32,
              .target = kBeamformerTarget,
              .size = settings_.samples(),
              .count = settings_.channels,
              .flops = static_cast<double>(frames * length) * (9 * 2.5 * std::log2(length) + 4 * (36 + 8)),
              .moved_bytes = (settings_.channels + 1) * bytes,
              .operands = {{{settings_.channels * bytes, true, false}, {bytes, false, true}}}};
  }

  Planned plan(const Device& device) const override {
    const auto beamformer = std::make_shared<Beamformer>(device.wrapper(), settings_);
    const size_t samples = settings_.samples(), channels = settings_.channels;
    return planned_job(beamformer, beamformer->plan(), [=](const Operands& data) {
      beamformer->run({static_cast<const float*>(data[0]), channels * samples},
                      {static_cast<float*>(data[1]), samples});
    });
  }

  // MKL alone, and FFTW with OpenBLAS.
  Offers ask_all(const Peers& peers) const override {
    Offers offers;
    for (const auto& with_fft : peers) {
      for (const auto& with_blas : peers) {
        const FftLibrary fft = with_fft->fft_library();
        const BlasLibrary blas = with_blas->blas_library();
        if (!fft.plan || blas.symbols == nullptr || (fft.name == "mkl") != (blas.name == "mkl")) continue;
        offers.push_back({fft.name, [=, this]() -> Kernel { return BeamformerStack(fft, *blas.symbols, settings_); }});
      }
    }
    return offers;
  }

  void fill(const Operands& inputs) override {
    fill_randomly(Type::f32, inputs[0], facts_.operands[0].bytes, 1);
    BeamformerCheck check(settings_, static_cast<const float*>(inputs[0]));
    const int64_t samples = settings_.samples(), block = settings_.block_frames * settings_.hop;
    for (const int64_t sample : {int64_t{0}, block / 2, block, block + 7, samples - block / 2, samples - 1}) {
      expected_[sample] = check.output(sample);
    }
  }

  bool is_right(const Operands& /*inputs*/, const Operands& results) const override {
    const std::span output(static_cast<const float*>(results[1]), settings_.samples());
    const auto is_near = [&](const auto& spot) { return std::abs(output[spot.first] - spot.second) < 1e-3; };
    return std::ranges::all_of(output, [](float sample) { return std::isfinite(sample); }) &&
           std::ranges::all_of(expected_, is_near);
  }

 private:
  BeamformerSettings settings_{};
  std::map<int64_t, double> expected_;  // by sample
};

}  // namespace

Operation beamformer_job() {
  return {{}, kBeamformerTarget, kBeamformerSuite, {}, nullptr, make_workload<BeamformerJob>};
}

}  // namespace bench
