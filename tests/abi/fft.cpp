#include <algorithm>
#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

constexpr int32_t kKinds[] = {SHEAF_FFT_FORWARD, SHEAF_FFT_INVERSE, SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE};
constexpr int32_t kPrecisions[] = {SHEAF_F32, SHEAF_F64};

FftCase with_values(FftCase fft, Values values) {
  fft.values = std::move(values);
  return fft;
}

// Any precision and placement, at a batch that leaves vectors partly filled.
FftCase some_transform(Random& random, int32_t kind, Extents lengths, int64_t most) {
  const auto axis_count = static_cast<int32_t>(lengths.size());
  const int64_t batch = random.pick({1, 2, 3, 5, 9, 17, 19, 35});
  lengths.insert(lengths.begin(), std::clamp<int64_t>(most / product(lengths), 1, batch));
  const FftCase fft = dense_fft(kind, random.pick({SHEAF_F32, SHEAF_F64}), lengths, axis_count);
  return random.chance(30) ? in_place(fft) : fft;
}

TEST_CASE("The fast oracle agrees with the definition", "[fft]") {
  Random random(settings().seed);
  for (const int64_t n : {1, 2, 3, 8, 12, 31, 64, 100}) {
    Values line(n);
    for (Value& value : line) value = {random.uniform(), random.uniform()};
    CHECK(near(oracle::dft_by_definition(line, -1), 2e-17)(oracle::fft(SHEAF_FFT_FORWARD, line, {n}, {0}, {n})) == "");
    CHECK(near(oracle::dft_by_definition(line, 1), 2e-17)(oracle::fft(SHEAF_FFT_INVERSE, line, {n}, {0}, {n})) == "");
  }
}

TEST_CASE("Small random FFTs on every implementation", "[fft]") {
  REQUIRE(Sweep().explore(random_fft, 1500, 1200, 60) == "");
}

TEST_CASE("Random FFTs that are worth threads and chunks", "[fft]") {
  REQUIRE(Sweep().explore(random_fft, 120'000, 50) == "");
}

TEST_CASE("Every FFT length up to 130", "[fft]") {
  Sweep sweep;
  for (int64_t n = 1; n <= 130; ++n) {
    for (const int32_t kind : kKinds) REQUIRE(sweep.sample(some_transform(sweep.random(), kind, {n}, 2500)) == "");
  }
}

TEST_CASE("FFT lengths of every kind", "[fft]") {
  const Extents powers_of_two{256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536};
  const Extents smooth{243, 343, 360, 625, 1000, 1331, 1536, 2187, 2197, 2310, 6561, 10000, 15625, 30030, 44100};
  const Extents primes{251, 257, 509, 1021, 1031, 4099, 10007, 20011};
  const Extents with_large_factors{17 * 17, 2 * 257, 19 * 64, 37 * 41, 6 * 1009, 127 * 128, 4 * 4099};
  Sweep sweep;
  for (const Extents& lengths : {powers_of_two, smooth, primes, with_large_factors}) {
    for (const int64_t n : lengths) {
      for (const int32_t kind : kKinds) REQUIRE(sweep.sample(some_transform(sweep.random(), kind, {n}, 20'000)) == "");
    }
  }
}

TEST_CASE("Constant lines, whose rounding errors do not cancel", "[fft]") {
  Sweep sweep;
  for (const int64_t n : {19, 31, 45, 73, 97, 101}) {
    for (const int32_t precision : kPrecisions) {
      for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_REAL_FORWARD})
        CHECK(sweep.check(constant_lines(sweep.random(), kind, precision, 200, n)) == "");
    }
  }
}

TEST_CASE("FFT lengths along a strided axis", "[fft]") {
  Sweep sweep;
  for (const int64_t n : {2, 7, 16, 60, 64, 97, 256, 1000, 1024, 4096}) {
    for (const int32_t kind : kKinds) {
      FftCase fft = dense_fft(kind, sweep.random().pick({SHEAF_F32, SHEAF_F64}), {n > 999 ? 9 : 21, n});
      std::swap(fft.shape[0], fft.shape[1]);
      fft.axes = {0};
      REQUIRE(sweep.sample(fft) == "");
    }
  }
}

TEST_CASE("FFTs of several axes", "[fft]") {
  const Extents shapes[] = {{8, 8},       {16, 16},     {32, 32},     {64, 64},      {128, 128},    {256, 96},
                            {3, 2048},    {2048, 3},    {100, 75},    {67, 131},     {8, 8, 8},     {16, 16, 16},
                            {32, 32, 32}, {19, 17, 13}, {4, 6, 5, 8}, Extents(7, 3), Extents(12, 2)};
  Sweep sweep;
  for (const Extents& shape : shapes) {
    for (const int32_t kind : kKinds) REQUIRE(sweep.sample(some_transform(sweep.random(), kind, shape, 20'000)) == "");
  }
}

TEST_CASE("FFTs that outgrow the caches", "[fft]") {
  Sweep sweep;
  CHECK(sweep.check(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {1 << 20})) == "");
  CHECK(sweep.check(in_place(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F64, {2, 1 << 17}))) == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F64, {1 << 19})) == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {250'000})) == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {177'147})) == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F64, {100'003})) == "");
  CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {512, 1024}, 2)) == "");
  CHECK(sweep.check(in_place(dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F32, {64, 128, 64}, 3))) == "");
}

TEST_CASE("Long FFTs with no factor that fills a vector", "[fft]") {
  Sweep sweep;
  CHECK(sweep.check(dense_fft(SHEAF_FFT_FORWARD, SHEAF_F32, {117'649})) == "");  // 7^6
  CHECK(sweep.check(dense_fft(SHEAF_FFT_INVERSE, SHEAF_F32, {161'051})) == "");  // 11^5
}

TEST_CASE("A large real inverse in place, on a spectrum that is broadcast along its rows", "[fft]") {
  FftCase fft = in_place(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {256, 256}, 2));
  fft.flags |= SHEAF_BROADCAST;
  fft.in_strides = {129, 0};
  CHECK(Sweep().check(fft) == "");
}

TEST_CASE("A real inverse leaves the padding of its output rows alone", "[fft]") {
  for (const int64_t length : {5, 15, 32}) {
    FftCase fft = dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F32, {8, length});
    fft.out_strides = {2 * (length / 2 + 1), 1};
    CHECK(Sweep().check(fft) == "");
  }
}

TEST_CASE("An FFT of the highest rank", "[fft]") {
  Extents shape(SHEAF_MAX_RANK, 1);
  for (int axis = 1; axis < SHEAF_MAX_RANK; axis += 3) shape[axis] = 2;
  Sweep sweep;
  for (const int32_t kind : kKinds) {
    for (const int32_t axis_count : {1, 13, int{SHEAF_MAX_RANK}}) {
      FftCase fft = dense_fft(kind, SHEAF_F32, shape, axis_count);
      fft.flags = axis_count == 13 ? SHEAF_SPLIT_COMPLEX : 0;
      fft.in_strides = random_strides(sweep.random(), fft.shape);
      REQUIRE(sweep.check(fft) == "");
    }
  }
}

TEST_CASE("oneMath's DFT shapes", "[fft]") {
  const Extents shapes[] = {{1, 8},       {27, 8},       {2, 9},       {1, 22},      {1, 128},
                            {1, 4, 4},    {2, 4, 4},     {27, 4, 3},   {1, 7, 8},    {1, 64, 5},
                            {1, 2, 2, 2}, {27, 2, 2, 2}, {2, 2, 2, 3}, {1, 3, 7, 2}, {1, 8, 8, 9}};
  Sweep sweep;
  for (const Extents& shape : shapes) {
    for (const int32_t kind : kKinds) {
      for (const int32_t precision : kPrecisions) {
        for (const uint32_t flags : {0, +SHEAF_SPLIT_COMPLEX}) {
          FftCase fft = dense_fft(kind, precision, shape, static_cast<int32_t>(shape.size() - 1));
          fft.flags = flags;
          REQUIRE(sweep.sample(fft) == "");
          REQUIRE(sweep.sample(in_place(fft)) == "");
        }
      }
    }
  }
}

TEST_CASE("oneMath's strided DFTs", "[fft]") {
  struct Strided {
    Extents shape, signal, spectrum;
  };
  const Strided layouts[] = {{{2, 4, 3}, {16, 4, 1}, {12, 3, 1}},
                             {{2, 4, 3}, {24, 6, 2}, {24, 6, 2}},
                             {{2, 4, 3}, {12, 1, 4}, {12, 1, 4}},
                             {{2, 4, 4}, {20, 1, 5}, {16, 1, 4}},
                             {{2, 4, 4}, {16, 1, 4}, {36, 2, 9}},
                             {{2, 4, 4}, {28, 7, 1}, {20, 5, 1}},
                             {{2, 4, 4}, {16, 4, 1}, {16, 1, 4}},
                             {{2, 4, 4, 4}, {68, 17, 4, 1}, {92, 23, 5, 1}},
                             {{2, 4, 4, 4}, {64, 4, 1, 16}, {64, 4, 16, 1}},
                             {{2, 4, 4, 4}, {128, 1, 32, 8}, {128, 1, 32, 8}}};
  Sweep sweep;
  for (const auto& [shape, signal, spectrum] : layouts) {
    for (const int32_t kind : kKinds) {
      const bool forward = kind == SHEAF_FFT_FORWARD || kind == SHEAF_FFT_REAL_FORWARD;
      FftCase fft = dense_fft(kind, SHEAF_F32, shape, static_cast<int32_t>(shape.size() - 1));
      fft.in_strides = forward ? signal : spectrum;
      fft.out_strides = forward ? spectrum : signal;
      REQUIRE(sweep.sample(fft) == "");
    }
  }
}

TEST_CASE("tensorflow-onnx's RFFT2D shapes, also padded and inverted", "[fft]") {
  Sweep sweep;
  for (const Extents& shape : {Extents{3, 1, 4}, {5, 7}, {3, 5, 7}, {7, 5}, {2, 3, 5, 6}}) {
    const int64_t height = shape[shape.size() - 2], width = shape.back();
    for (const Extents& lengths :
         {Extents{height, width}, {1, width}, {2, width}, {height, 2}, {1, 1}, {height + 3, width + 4}}) {
      for (const int32_t kind : {SHEAF_FFT_REAL_FORWARD, SHEAF_FFT_REAL_INVERSE}) {
        const FftCase fft{
            .kind = kind, .flags = SHEAF_CROP_OR_PAD, .shape = shape, .axis_count = 2, .lengths = lengths};
        REQUIRE(sweep.sample(fft) == "");
      }
    }
  }
}

TEST_CASE("A real inverse treats a spectrum that is not Hermitian as NumPy does", "[fft]") {
  Sweep sweep;
  for (const int32_t precision : kPrecisions) {
    Values impulse(8192 / 2 + 1);
    impulse[0] = {1, 100};
    CHECK(sweep.check(with_values(dense_fft(SHEAF_FFT_REAL_INVERSE, precision, {8192}), impulse),
                      near(Values(8192, 1), 1e-6)) == "");

    FftCase ramp = with_values(dense_fft(SHEAF_FFT_REAL_INVERSE, precision, {8}), {0, kI, {0, 2}, {0, 3}, {0, 4}});
    ramp.scaling = SHEAF_SCALE_BY_SIZE;
    CHECK(sweep.check(ramp, near({0, -1.2071, 0.5, -0.2071, 0, 0.2071, -0.5, 1.2071}, 1e-4)) == "");

    const FftCase square = dense_fft(SHEAF_FFT_REAL_INVERSE, precision, {4, 4}, 2);
    CHECK(sweep.check(with_values(square, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1}),
                      near({58, 2, 10, 2, -24, -8, 0, 8, 6, -10, -10, -10, -24, 8, 0, -8}, 1e-5)) == "");
  }
}

TEST_CASE("Inputs that other FFT libraries got wrong", "[fft]") {
  Sweep sweep;
  SECTION("a 2-D real inverse keeps its input") {
    CHECK(sweep.check(dense_fft(SHEAF_FFT_REAL_INVERSE, SHEAF_F64, {2, 4}, 2)) == "");
  }
  SECTION("a crop") {
    const FftCase fft{.kind = SHEAF_FFT_REAL_FORWARD, .flags = SHEAF_CROP_OR_PAD, .shape = {8}, .lengths = {4}};
    CHECK(sweep.check(with_values(fft, {0, 1, 2, 3, 4, 5, 6, 7}), near({6, {-2, 2}, -2}, 1e-6)) == "");
  }
  SECTION("padding along permuted axes") {
    const FftCase fft{.kind = SHEAF_FFT_REAL_FORWARD,
                      .flags = SHEAF_CROP_OR_PAD,
                      .shape = {3, 2},
                      .axis_count = 2,
                      .axes = {1, 0},
                      .lengths = {3, 2}};
    const sheaf_fft_desc desc = fft.descriptor();
    Extents shape(2);
    REQUIRE(sheaf_fft_output_shape(&desc, shape.data()) == SHEAF_OK);
    CHECK(shape == Extents{2, 3});
    CHECK(sweep.check(fft) == "");
  }
  SECTION("tied strides, and an empty batch") {
    for (const int32_t kind : kKinds) {
      for (const Extents& shape : {Extents{2, 1}, {5, 1}, {2, 3, 1}, {0, 2, 16}}) {
        CHECK(sweep.check(dense_fft(kind, SHEAF_F32, shape, 1)) == "");
        CHECK(sweep.check(dense_fft(kind, SHEAF_F32, shape, 2)) == "");
      }
    }
  }
  SECTION("f16 sums that pass the type's range") {
    FftCase fft = dense_fft(SHEAF_FFT_REAL_FORWARD, SHEAF_F16, {64, 64, 64}, 3);
    fft.scaling = SHEAF_SCALE_BY_SIZE;
    for (int index = 0; index < 64 * 64 * 64; ++index) fft.values.emplace_back(0.5 + sweep.random().uniform() / 100);
    CHECK(sweep.check(fft, [](const Values& result) { return near({0.5}, 1e-3)({result[0]}); }) == "");
  }
  SECTION("f16 at lengths that are no powers of two") {
    for (const int32_t kind : kKinds) CHECK(sweep.check(dense_fft(kind, SHEAF_F16, {20, 20, 10}, 3)) == "");
  }
  SECTION("f64 at an address that is only 8-byte aligned") {
    for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_REAL_FORWARD}) {
      FftCase fft = dense_fft(kind, SHEAF_F64, {35, 35, 35}, 3);
      fft.misalignment = 1;
      CHECK(sweep.check(fft) == "");
    }
  }
}

TEST_CASE("A 16-bit FFT is scaled and then rounded once, to even", "[fft]") {
  Sweep sweep;
  for (const int32_t precision : {SHEAF_F16, SHEAF_BF16}) {
    const Exact step = Format{precision}.epsilon();
    FftCase fft = dense_fft(SHEAF_FFT_REAL_FORWARD, precision, {2, 2});
    fft.values = {1, step / 2, 1 + step, step / 2};
    CHECK(sweep.check(fft, near({1, 1 - step / 2, 1 + 2 * step, 1}, 0)) == "");
    // Rounded before scaling, the first sum would give 3.
    fft.shape = {2};
    fft.values = {1, step / 2};
    fft.scaling = SHEAF_SCALE_CUSTOM;
    fft.scale = 3;
    CHECK(sweep.check(fft, near({3 + 2 * step, 3 - 2 * step}, 0)) == "");
  }
}

TEST_CASE("A scale may lie outside the range of the data's type", "[fft]") {
  struct Exponents {
    int32_t precision;
    int data, scale;
  };
  Sweep sweep;
  for (const auto [precision, data, scale] : {Exponents{SHEAF_F32, 100, -170},
                                              {SHEAF_F32, 127, -140},
                                              {SHEAF_F32, -100, 150},
                                              {SHEAF_BF16, 100, -170},
                                              {SHEAF_F64, 900, -1060},
                                              {SHEAF_F64, -900, 1023}}) {
    for (const int32_t kind : kKinds) {
      FftCase fft = dense_fft(kind, precision, {2, 3, 50}, 2);
      if (sweep.random().chance(50)) fft = in_place(fft);
      fft.scaling = SHEAF_SCALE_CUSTOM;
      fft.scale = std::ldexp(1.3, scale);
      const auto any = [&, data = data] { return std::ldexp(sweep.random().uniform(), data); };
      while (std::ssize(fft.values) < product(fft.shape)) fft.values.push_back({any(), any()});
      CHECK(sweep.check(fft) == "");
    }
  }
}

TEST_CASE("A NaN or an infinity stays in its FFT item", "[fft]") {
  Sweep sweep;
  for (const int32_t kind : kKinds) {
    for (const Extents& shape : {Extents{34, 64}, {7, 15}, {19, 67}, {5, 4096}}) {
      FftCase fft = dense_fft(kind, SHEAF_F32, shape);
      fft.poisoned = true;
      REQUIRE(sweep.sample(fft) == "");
    }
  }
}

}  // namespace
}  // namespace sheaf::test
