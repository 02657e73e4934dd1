// The CPU's FFT on the shapes and values that are hard for it, and a report of its accuracy.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdio>
#include <string>
#include <vector>

#include "tests/cpu/fft_cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/sweep.hpp"
#include "tests/support/text.hpp"

namespace sheaf::test {
namespace {

FftCase down_columns(int32_t kind, int32_t precision, int64_t length, int64_t columns) {
  return with_columns(dense_fft(kind, precision, {length}), columns);
}

TEST_CASE("Transforms that outgrow the caches, or that threads share", "[fft]") {
  const std::pair<int, FftCase> cases[] = {
      {1, scaled(down_columns(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, 75, 1030))},
      {2, scaled(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {78'125}))},
      {1, in_place(scaled(down_columns(SHEAF_FFT_INVERSE, SHEAF_F64, 35'937, 9)))},
      {3, in_place(down_columns(SHEAF_FFT_FORWARD, SHEAF_F32, 12, 16'001))},
      {2, padded_from(down_columns(SHEAF_FFT_FORWARD, SHEAF_BF16, 360, 515), {250, 515})},
      {2, in_place(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, {2 * 17 * 19 * 210}))},
      {2, scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {3 << 17}))},
      {2, padded_from(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F16, {286, 374}, 2), {280, 150})},
      {2, scaled(padded_from(dense_fft(SHEAF_FFT_INVERSE, SHEAF_BF16, {1 << 17}), {70'001}))},
      {2, scaled(padded_from(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F16, {1 << 18}), {200'001}))},
      {2, scaled(padded_from(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_BF16, {1 << 18}), {9'000}))},
  };
  for (const auto& [threads, fft] : cases) CHECK(Sweep({}, threads).check(fft) == "");
}

TEST_CASE("fft.simd takes split complex data, and padded layouts in place", "[fft]") {
  FftCase padded = in_place(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {60, 60, 60}, 2));
  padded.axes = {0, 1};
  padded.in_strides = padded.out_strides = {3608, 60, 1};
  for (const FftCase& fft : {padded, split(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {100, 8})),
                             in_place(split(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {3, 40, 100}, 2)))}) {
    CHECK(description_of(open_handle(), fft).starts_with("fft.simd"));
    CHECK(Sweep().check(fft) == "");
  }
}

TEST_CASE("No default plan uses FFTW", "[fft]") {
  Random random(settings().seed);
  const HandlePtr handle = open_handle();
  for (const char* implementations : {"", "fft.general"}) {
    must(sheaf_handle_set_implementations(handle.get(), implementations));
    for (int round = 0; round < settings().scaled(500); ++round)
      REQUIRE(description_of(handle, std::get<FftCase>(random_fft(random, 2000))).find("fftw") == std::string::npos);
  }
}

// Each item is one huge point or bin, whose transform has its magnitude everywhere.
FftCase huge_impulses(Random& random, int32_t kind, int32_t precision, int64_t count, int64_t length) {
  FftCase fft = dense_fft(kind, precision, {count, length});
  const Format format{precision, kind != SHEAF_FFT_REAL_FORWARD};
  const int64_t extent = fft.shape[1];
  fft.values.resize(count * extent);
  for (int64_t item = 0; item < count; ++item) {
    const int64_t index = item == 0 ? 1 : random.between(0, extent - 1);
    const bool has_mirror_image = kind == SHEAF_FFT_REAL_INVERSE && 2 * index % length != 0;
    const Exact magnitude = std::ldexp(has_mirror_image ? 0.499L : 0.998L, format.exponent_bias());
    fft.values[item * extent + index] =
        format.rounded(std::polar<Exact>(magnitude, format.complex ? 4 * random.uniform() : 0));
  }
  return fft;
}

TEST_CASE("Nothing overflows while the input's magnitudes sum to less than half of the largest number", "[fft]") {
  Random random(settings().seed);
  const HandlePtr handle = open_handle(1);
  Extents lengths{54, 81, 97, 128, 225, 256, 389, 625, 1009, 1024, 1165, 2 * 479};
  for (int64_t length = 2; length <= 48; ++length) lengths.push_back(length);
  for (const int64_t length : lengths) {
    for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE}) {
      const FftCase fft =
          huge_impulses(random, kind, random.pick({SHEAF_F32, SHEAF_F64}), random.pick({1, 3, 32}), length);
      const std::unique_ptr<Trial> trial = make_trial(fft);
      for (const std::string& isa : isas_of(handle.get())) {
        must(sheaf_handle_set_isa(handle.get(), isa.c_str()));
        INFO(description_of(handle, fft) << " for " << to_text(fft));
        REQUIRE(trial->execute(handle.get(), plan_of(handle.get(), fft).get()).complaint() == "");
      }
    }
  }
}

// Enough items to fill the lanes, and then a few.
FftCase small_items(Random& random) {
  const int32_t kind = random.pick(kFftKinds);
  const auto axis_count = static_cast<int32_t>(random.between(1, 3));
  const int64_t columns = random.pick({1, 1, 1, 2, 3, 21});
  const int64_t longest = std::array{100, 20, 8}[axis_count - 1];
  Extents shape{columns > 3 ? 1 : random.between(16, 35)};
  for (int32_t axis = 0; axis < axis_count; ++axis) shape.push_back(random.between(2, longest));
  FftCase fft =
      dense_fft(kind, random.pick({SHEAF_F32, SHEAF_F32, SHEAF_F64, SHEAF_F16, SHEAF_BF16}), shape, axis_count);
  if (random.chance(30)) fft = scaled(fft);
  if (random.chance(30)) {
    for (int32_t axis = 1; axis <= axis_count; ++axis) shape[axis] = random.between(1, longest);
    fft = padded_from(fft, shape);
  } else if (columns == 1 && random.chance(30)) {
    fft = in_place(fft);
  }
  if (columns > 1) fft = with_columns(fft, columns);
  fft.poisoned = random.chance(20);
  return fft;
}

TEST_CASE("Batches of small items", "[fft]") {
  Sweep sweep({}, 1);
  for (int index = 0; index < 150; ++index) REQUIRE(sweep.sample(small_items(sweep.random())) == "");
}

TEST_CASE("Lone short lines of every length", "[fft]") {
  Sweep sweep({}, 1);
  for (int64_t length = 2; length <= 25; ++length) {
    for (const int32_t kind : kFftKinds) {
      for (const int32_t precision : {SHEAF_F32, SHEAF_F64})
        REQUIRE(sweep.sample(dense_fft(kind, precision, {length})) == "");
    }
  }
}

// Too few to go one to a lane.
FftCase few_lines(Random& random) {
  const int32_t kind = random.pick(kFftKinds);
  const int32_t precision = random.pick({SHEAF_F32, SHEAF_F64, SHEAF_F16, SHEAF_BF16});
  const int64_t rows = random.chance(30) ? random.pick({16, 32}) : random.between(4, 32);
  const int64_t length =
      random.pick({4, 5, 7, 8, 8, 9, 11, 12, 13, 14, 15, 16, 20, 24, 25}) * rows * random.pick({1, 1, 2, 4});
  const bool in_columns = (kind == SHEAF_FFT_FORWARD || kind == SHEAF_FFT_INVERSE) && random.chance(30);
  FftCase fft = in_columns ? down_columns(kind, precision, length / 4, random.between(16, 40))
                           : dense_fft(kind, precision, {random.between(1, 3), length});
  if (random.chance(30)) fft = scaled(fft);
  if (random.chance(50)) {
    Extents shape = fft.shape;
    int64_t& extent = shape[in_columns ? 0 : 1];
    extent = random.between(1, extent);
    fft = padded_from(fft, shape);
  } else if (random.chance(30)) {
    fft = in_place(fft);
  }
  fft.poisoned = random.chance(20);
  return fft;
}

TEST_CASE("A few lines or columns, real, padded or of 16 bits", "[fft]") {
  Sweep sweep({}, 1);
  for (int index = 0; index < 180; ++index) REQUIRE(sweep.sample(few_lines(sweep.random())) == "");
}

TEST_CASE("A real inverse ignores a NaN where a bin can only be real", "[fft]") {
  const HandlePtr handle = open_handle(1);
  for (const int64_t length : {12, 15, 32, 135, 150, 210, 256, 360, 1350, 16'384}) {
    INFO(length);
    const PlanPtr plan = plan_of(handle.get(), dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {length}));
    std::vector<std::complex<double>> spectrum(length / 2 + 1);
    spectrum.front() = {1, NAN};
    if (length % 2 == 0) spectrum.back() = {0, NAN};
    std::vector<double> points(length);
    must(sheaf_fft_execute(plan.get(), spectrum.data(), points.data(), nullptr));
    CHECK(std::all_of(points.begin(), points.end(), [](double point) { return std::abs(point - 1) < 1e-14; }));
  }
}

TEST_CASE("A scale that is any NaN gives NaN in bf16", "[fft]") {
  const HandlePtr handle = open_handle(1);
  FftCase fft = dense_fft(SHEAF_FFT_FORWARD, SHEAF_BF16, {256});
  fft.scaling = SHEAF_SCALE_CUSTOM;
  fft.scale = std::bit_cast<double>(~uint64_t{0});
  const std::vector<uint16_t> ones(512, 0x3F80);
  std::vector<uint16_t> bins(ones.size());
  must(sheaf_fft_execute(plan_of(handle.get(), fft).get(), ones.data(), bins.data(), nullptr));
  CHECK(std::all_of(bins.begin(), bins.end(), [](uint16_t bits) { return (bits & 0x7FFF) > 0x7F80; }));
}

// In units of ε, and in the 2-norm relative to the exact result.
Exact error_of(const char* implementation, const FftCase& fft, const Values& exact) {
  const HandlePtr handle = open_handle(1);
  must(sheaf_handle_set_implementations(handle.get(), implementation));
  const Outcome outcome = make_trial(fft)->execute(handle.get(), plan_of(handle.get(), fft).get(), {});
  REQUIRE(outcome.complaint() == "");
  Exact error = 0;
  Exact norm = 0;
  for (size_t index = 0; index < exact.size(); ++index) {
    error += std::norm(outcome.result[index] - exact[index]);
    norm += std::norm(exact[index]);
  }
  return std::sqrt(error / norm) / Format{fft.precision}.epsilon();
}

// Hidden, since it needs FFTW and is for reading.
TEST_CASE("The FFT's error beside FFTW's", "[.accuracy]") {
  Random random(settings().seed);
  for (Extents shape : {Extents{64}, {1000}, {1009}, {4096}, {31 * 128}, {1 << 20}, {128, 128}}) {
    const Extents lengths = shape;
    const auto size = static_cast<double>(product(lengths));
    shape.insert(shape.begin(), 1 + 30'000 / product(lengths));
    std::string name;
    for (const int64_t length : lengths) name += text(name.empty() ? "" : "×", length);
    std::printf("| %s | %.1f |", name.c_str(), 2 + std::log2(size) / 2);
    for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_REAL_FORWARD}) {
      for (const int32_t precision : {SHEAF_F32, SHEAF_F64}) {
        FftCase fft = dense_fft(kind, precision, shape, static_cast<int32_t>(lengths.size()));
        const Format format{precision, kind == SHEAF_FFT_FORWARD};
        for (int64_t index = 0; index < product(shape); ++index) {
          fft.values.push_back(format.rounded({random.uniform(), format.complex ? random.uniform() : 0}));
        }
        const Values exact = oracle::fft(kind, fft.values, shape, fft.transformed_axes(), lengths);
        std::printf(" %.2Lf / %.2Lf |", error_of("fft.simd", fft, exact), error_of("fft.fftw", fft, exact));
      }
    }
    std::printf("\n");
  }
}

}  // namespace
}  // namespace sheaf::test
