// Shapes at which the CPU's FFT changes its way, and a report of its accuracy.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdio>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/sweep.hpp"
#include "tests/support/text.hpp"

namespace sheaf::test {
namespace {

FftCase down_columns(int32_t kind, int32_t precision, int64_t length, int64_t columns) {
  FftCase fft = dense_fft(kind, precision, {columns, length});
  std::swap(fft.shape[0], fft.shape[1]);
  fft.axes = {0};
  return fft;
}

FftCase scaled(FftCase fft) {
  fft.scaling = SHEAF_SCALE_BY_SQRT_SIZE;
  return fft;
}

FftCase padded_from(FftCase fft, const Extents& shape) {
  fft.lengths = fft.logical_lengths();
  fft.shape = shape;
  fft.flags |= SHEAF_CROP_OR_PAD;
  return fft;
}

TEST_CASE("Each way of the FFT engine is chosen, and right", "[fft]") {
  const struct {
    const char* way;
    int threads;
    FftCase fft;
  } cases[] = {
      {"lone line 15", 1, in_place(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {15}))},
      {"matrix 15", 1, in_place(scaled(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {15})))},
      {"real line 15x15x15", 1, in_place(scaled(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {2, 3375})))},
      {"matrix 43", 1, scaled(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {43}))},
      {"across lines 31", 1, scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F32, {2, 31}))},
      {"across items", 1, in_place(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {37, 243}))},
      {"across columns", 1, scaled(down_columns(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, 75, 1030))},
      {"rows of", 1, in_place(scaled(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, {2, 9 * 1091})))},
      {"rows of", 2, scaled(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {78'125}))},
      {"planar line", 1, scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F32, {3, 3968}))},
      {"planar columns", 1, scaled(down_columns(SHEAF_FFT_INVERSE, SHEAF_F64, 512, 31))},
      {"convolution of 479", 1, scaled(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {3, 479}))},
      {"convolution of 227", 1, down_columns(SHEAF_FFT_FORWARD, SHEAF_F32, 227, 40)},
      {"prime 257", 1, in_place(scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {5, 257})))},
      {"rows of 193", 1, in_place(scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {2, 36 * 193})))},
      {"split by", 1, in_place(scaled(down_columns(SHEAF_FFT_INVERSE, SHEAF_F64, 35'937, 9)))},
      {"3 threads", 3, in_place(down_columns(SHEAF_FFT_FORWARD, SHEAF_F32, 12, 16'001))},
      {"2 threads", 2, padded_from(down_columns(SHEAF_FFT_FORWARD, SHEAF_BF16, 360, 515), {250, 515})},
      {"long line", 3, scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F32, {99'225}))},
      {"long line", 2, in_place(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, {2 * 17 * 19 * 210}))},
      {"long line", 2, scaled(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {3 << 17}))},
      {"copy", 2, padded_from(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F16, {286, 374}, 2), {280, 150})},
      {"real line", 1, padded_from(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F16, {3, 1024}), {3, 801})},
      {"real line", 1, padded_from(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_BF16, {3, 1024}), {3, 301})},
      {"fused", 1, padded_from(down_columns(SHEAF_FFT_INVERSE, SHEAF_F16, 256, 37), {1, 37})},
      {"fused", 2, scaled(padded_from(dense_fft(SHEAF_FFT_INVERSE, SHEAF_BF16, {1 << 17}), {70'001}))},
      {"fused", 2, scaled(padded_from(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F16, {1 << 18}), {200'001}))},
      {"fused", 2, scaled(padded_from(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_BF16, {1 << 18}), {9'000}))},
  };
  for (const auto& [way, threads, fft] : cases) {
    const std::string description = sheaf_plan_describe(plan_of(open_handle(threads).get(), fft).get());
    INFO(description);
    CHECK(description.starts_with("fft.simd"));
    CHECK(description.find(way) != std::string::npos);
    CHECK(Sweep({}, threads).check(fft) == "");
  }
}

// Enough of them to fill the lanes, and then a few.
FftCase small_items(Random& random) {
  const int32_t kind =
      random.pick({SHEAF_FFT_FORWARD, SHEAF_FFT_INVERSE, SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE});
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
  if (columns > 1) {
    fft.axes = fft.transformed_axes();
    fft.shape.push_back(columns);
  }
  fft.poisoned = random.chance(20);
  return fft;
}

TEST_CASE("Batches of small items, which go one to a lane", "[fft]") {
  Sweep sweep({}, 1);
  const HandlePtr handle = open_handle(1);
  constexpr int kCases = 200;
  int across = 0;
  for (int index = 0; index < kCases; ++index) {
    const FftCase fft = small_items(sweep.random());
    const std::string description = sheaf_plan_describe(plan_of(handle.get(), fft).get());
    across += description.find("across items") != std::string::npos ||
              description.find("across columns") != std::string::npos;
    REQUIRE(sweep.sample(fft) == "");
  }
  CHECK(across > kCases / 3);
}

TEST_CASE("Lone short lines of every length", "[fft]") {
  Sweep sweep({}, 1);
  for (int64_t length = 2; length <= 25; ++length) {
    for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_INVERSE, SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE}) {
      for (const int32_t precision : {SHEAF_F32, SHEAF_F64})
        REQUIRE(sweep.sample(dense_fft(kind, precision, {length})) == "");
    }
  }
}

// Too few to go one to a lane.
FftCase few_lines(Random& random) {
  const int32_t kind =
      random.pick({SHEAF_FFT_FORWARD, SHEAF_FFT_INVERSE, SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE});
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

TEST_CASE("Lines whose passes are real, or pad and convert", "[fft]") {
  Sweep sweep({}, 1);
  const HandlePtr handle = open_handle(1);
  constexpr int kCases = 240;
  int real = 0;
  int fused = 0;
  for (int index = 0; index < kCases; ++index) {
    const FftCase fft = few_lines(sweep.random());
    const std::string description = sheaf_plan_describe(plan_of(handle.get(), fft).get());
    real += description.find("planar real line") != std::string::npos;
    fused += description.find("fused") != std::string::npos;
    REQUIRE(sweep.sample(fft) == "");
  }
  CHECK(real > kCases / 12);
  CHECK(fused > kCases / 12);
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
