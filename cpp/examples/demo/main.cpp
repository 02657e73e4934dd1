// A recording's spectrogram beside its linear-prediction envelope, by short-time FFTs, cosine transforms,
// Cholesky solves and a transposition.

#include <getopt.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numbers>
#include <numeric>
#include <optional>
#include <sheaf/sheaf.hpp>
#include <string>
#include <vector>

#include "media.hpp"

namespace {

constexpr double kFrameSeconds = 0.025;
constexpr double kHighestHertz = 8000;
constexpr int64_t kFrames = 700;  // each is a column of the picture
constexpr int64_t kOrder = 16;    // of the predictor: two poles for each formant, and a few for the slope
constexpr int64_t kGapPixels = 8;
constexpr int64_t kWidth = 2 * kFrames + kGapPixels;
constexpr float kWhite = std::numeric_limits<float>::infinity();

struct Framing {
  explicit Framing(const Recording& recording)
      : length(std::clamp<int64_t>(std::lround(kFrameSeconds * recording.rate), 2 * kOrder, 1 << 15)),
        padded(static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length))),
        bins(all_bins()) {
    while (bins - 1 > kOrder && top_hertz(recording) > kHighestHertz) bins = bins / 2 + 1;
  }

  double top_hertz(const Recording& recording) const {
    return recording.rate * static_cast<double>(bins - 1) / static_cast<double>(padded);
  }
  int64_t all_bins() const { return padded / 2 + 1; }
  // The length of a real signal whose whole spectrum is the band that is shown.
  int64_t band_length() const { return 2 * (bins - 1); }

  int64_t length, padded;
  int64_t bins;  // shown
};

template <class Work>
void timed(const sheaf::Handle& device, const char* step, const sheaf::Plan& plan, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  device.synchronize();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("  %-18s%8.3f ms  %s\n", step, took.count(), plan.describe().c_str());
}

// Filled, so that a step's time is not that of touching new pages.
sheaf::Buffer<double> zeros(const sheaf::Handle& device, size_t size) { return {device, std::vector<double>(size)}; }

// The squared magnitudes of the spectra of kFrames frames, which start `hop` samples apart.
sheaf::Buffer<double> power_spectra(const sheaf::Handle& device, const char* step, const std::vector<double>& signal,
                                    const std::vector<double>& window, int64_t hop, int64_t fft_length) {
  const sheaf::PowerStft<double> plan(
      device,
      {.shape = {std::ssize(signal)}, .window_length = std::ssize(window), .hop = hop, .fft_length = fft_length});
  const sheaf::Buffer<double> samples(device, signal), weights(device, window);
  sheaf::Buffer<double> power = zeros(device, plan.output_size());
  timed(device, step, plan, [&] { plan.execute(samples, weights, power); });
  return power;
}

// The frames are centred on evenly spaced samples, under a Hann window, with silence around the recording.
sheaf::Buffer<double> spectrogram(const sheaf::Handle& device, const Recording& recording, const Framing& framing) {
  const int64_t hop = (std::ssize(recording.samples) + kFrames - 1) / kFrames;
  std::vector<double> signal(framing.length / 2), window(framing.length);
  signal.insert(signal.end(), recording.samples.begin(), recording.samples.end());
  signal.resize((kFrames - 1) * hop + framing.length);
  for (int64_t i = 0; i < framing.length; ++i) {
    window[i] = std::pow(std::sin(std::numbers::pi * static_cast<double>(i) / static_cast<double>(framing.length)), 2);
  }
  return power_spectra(device, "spectrogram", signal, window, hop, framing.padded);
}

// A power spectrum is real and even, so its inverse FFT is a cosine transform. This takes only the band that is shown.
std::vector<double> autocorrelations(const sheaf::Handle& device, const sheaf::Buffer<double>& power,
                                     const Framing& framing) {
  const sheaf::Dct<double> plan(device, {.shape = {kFrames, framing.all_bins()},
                                         .kinds = {sheaf::DctKind::dct1},
                                         .lengths = {framing.bins},
                                         .scaling = sheaf::Scaling::by_size,
                                         .flags = sheaf::Flags::crop_or_pad});
  sheaf::Buffer<double> lags = zeros(device, plan.output_size());
  timed(device, "autocorrelations", plan, [&] { plan.execute(power, lags); });
  return lags.download();
}

struct Predictors {
  std::vector<double> filters;  // for each frame, 1 and then the kOrder negated coefficients
  std::vector<double> errors;   // the power that is left unpredicted; zero where there is no predictor
};

// Solves each frame's normal equations. Those of a silent frame are singular, which `info` reports.
Predictors predict(const sheaf::Handle& device, const std::vector<double>& correlations, const Framing& framing) {
  std::vector<double> matrices, sides;
  for (auto lags = correlations.begin(); lags != correlations.end(); lags += framing.bins) {
    for (int64_t i = 0; i < kOrder * kOrder; ++i) matrices.push_back(lags[std::abs(i / kOrder - i % kOrder)]);
    sides.insert(sides.end(), lags + 1, lags + 1 + kOrder);
  }
  const sheaf::CholeskyPlan<double> plan(device, sheaf::Triangle::lower, sheaf::col_major(kFrames, kOrder, kOrder),
                                         sheaf::col_major(kFrames, kOrder, 1));
  sheaf::Buffer<double> a(device, matrices), b(device, sides);
  sheaf::Buffer<int32_t> info(device, kFrames);
  timed(device, "predictors", plan, [&] { plan.factor_solve(a, b, info); });

  const std::vector<double> solutions = b.download();
  const std::vector<int32_t> failures = info.download();
  Predictors predictors;
  for (int64_t frame = 0; frame < kFrames; ++frame) {
    predictors.filters.push_back(1);
    for (int64_t i = 0; i < kOrder; ++i) predictors.filters.push_back(-solutions[frame * kOrder + i]);
    const double error = std::inner_product(predictors.filters.end() - (kOrder + 1), predictors.filters.end(),
                                            correlations.begin() + frame * framing.bins, 0.0);
    predictors.errors.push_back(failures[frame] == 0 ? error : 0);
  }
  return predictors;
}

// Turns two panels of (frame, bin) so that time runs right and frequency up, and puts them side by side.
std::vector<float> lay_out(const sheaf::Handle& device, const std::vector<double>& panels, const Framing& framing) {
  const sheaf::CopyPlan<double, float> plan(device, sheaf::Op::transpose, sheaf::row_major(2, kFrames, framing.bins),
                                            {.count = 2,
                                             .rows = framing.bins,
                                             .cols = kFrames,
                                             .batch_stride = kFrames + kGapPixels,
                                             .row_stride = -kWidth,
                                             .col_stride = 1});
  const sheaf::Buffer<double> in(device, panels);
  sheaf::Buffer<float> picture(device, std::vector<float>(framing.bins * kWidth, kWhite));
  timed(device, "transposition", plan, [&] { plan.execute(in, picture); });
  return picture.download();
}

struct Options {
  std::string input = "/usr/share/sounds/freedesktop/stereo/audio-channel-front-center.oga";
  std::string output = "demo.png";
  sheaf::Backend backend = sheaf::Backend::cpu;
};

void run(const Options& options) {
  const Recording recording = read_recording(options.input);
  const Framing framing(recording);
  const sheaf::Handle device(options.backend);
  std::printf("%s: %.2f s at %d Hz, in %td frames of %td samples\nOn %s, each step's first run:\n",
              options.input.c_str(), static_cast<double>(recording.samples.size()) / recording.rate, recording.rate,
              kFrames, framing.length, device.device_name().c_str());

  const sheaf::Buffer<double> spectra = spectrogram(device, recording, framing);
  const Predictors predictors = predict(device, autocorrelations(device, spectra, framing), framing);
  // The filters lie one after the other, so each is a frame under a flat window.
  const std::vector<double> flat(kOrder + 1, 1);
  const std::vector<double> responses =
      power_spectra(device, "envelopes", predictors.filters, flat, kOrder + 1, framing.band_length()).download();

  const std::vector<double> power = spectra.download();
  std::vector<double> decibels(2 * responses.size());
  for (size_t i = 0; i < responses.size(); ++i) {
    const size_t frame = i / framing.bins;
    decibels[i] = 10 * std::log10(power[frame * framing.all_bins() + i % framing.bins]);
    decibels[responses.size() + i] = 10 * std::log10(predictors.errors[frame] / responses[i]);
  }
  write_picture(options.output, lay_out(device, decibels, framing), kWidth);
  std::printf("%td frames have no predictor, as silent ones do; they stay black.\n",
              std::ranges::count(predictors.errors, 0.0));
  std::printf("Wrote %s: the spectrogram and the envelope, from 0 to %.0f Hz.\n", options.output.c_str(),
              framing.top_hertz(recording));
}

std::optional<Options> parse(int argc, char** argv) {
  const option known[] = {{"cuda", no_argument, nullptr, 'c'}, {"output", required_argument, nullptr, 'o'}, {}};
  Options options;
  for (int letter = 0; (letter = getopt_long(argc, argv, "o:", known, nullptr)) != -1;) {
    if (letter == '?') return std::nullopt;
    if (letter == 'c') options.backend = sheaf::Backend::cuda;
    if (letter == 'o') options.output = optarg;
  }
  if (optind < argc) options.input = argv[optind++];
  return optind == argc ? std::optional(options) : std::nullopt;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::optional<Options> options = parse(argc, argv);
  if (!options) {
    std::fputs("usage: sheaf-demo [--cuda] [--output PNG_FILE] [AUDIO_FILE]\n", stderr);
    return 2;
  }
  run(*options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "sheaf-demo: %s\n", error.what());
  return 1;
}
