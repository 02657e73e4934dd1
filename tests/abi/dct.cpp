#include <cmath>

#include "tests/abi/spectral.hpp"

namespace sheaf::test {
namespace {

DctCase dct_of(int32_t kind, const Values& line, uint32_t flags = 0, int32_t scaling = SHEAF_SCALE_NONE) {
  return {kind, SHEAF_F64, {.flags = flags, .shape = {std::ssize(line)}, .values = line}, 1, {}, {}, {}, scaling};
}

// Along the lines or down the columns, at a batch that leaves vectors partly filled.
DctCase some_dct(Random& random, int32_t kind, int64_t length, int64_t most) {
  const int64_t batch = std::clamp<int64_t>(most / length, 1, random.pick({1, 3, 9, 17, 35, 70}));
  const bool columns = random.chance(40);
  DctCase dct{kind, random.pick({SHEAF_F32, SHEAF_F64}), {.shape = {batch, length}}};
  if (columns) dct = {kind, dct.precision, {.shape = {length, batch}}, 1, {0}};
  if (random.chance(30)) dct.array = {.flags = SHEAF_IN_PLACE, .shape = dct.array.shape, .shift = 0};
  if (random.chance(30)) dct.array.flags |= SHEAF_ORTHOGONALIZE;
  return dct;
}

TEST_CASE("Every DCT and DST gives what SciPy gives", "[dct]") {
  // scipy.fft.dct and dst of this line, by default and with norm="ortho".
  const Values line{1, 2, 4, -3, 0.5};
  const std::vector<std::pair<Values, Values>> expected{
      {{7.5, 7.5710678, -6.5, -6.5710678, 11.5}, {2.0303301, 2.75, -2.0784271, -2.25, 3.0303301}},
      {{9, 6.828909, -4.954915, -8.9227799, 10.545085}, {2.0124612, 2.1594906, -1.5668817, -2.8216308, 3.3346487}},
      {{8.0586675, 5.7763272, -6, -10.338633, 7.5036384}, {2.6793603, 1.9576209, -1.7663808, -3.138377, 2.5038446}},
      {{8.6287485, 2.2230362, -10.606602, 0.7844686, 10.487489},
       {2.7286499, 0.7029858, -3.354102, 0.2480707, 3.3164351}},
      {{7.7679492, 9.5262794, -5, -7.7942286, 11.232051}, {2.2424138, 2.75, -1.4433757, -2.25, 3.2424138}},
      {{7.309017, 10.09835, -6.190983, -4.926796, 13}, {2.3113141, 3.1933788, -1.9577607, -1.5579897, 2.9068884}},
      {{4.2349719, 10.921107, -5.5, -3.7407676, 10.945368}, {1.4047086, 3.3880645, -1.6737598, -1.2484275, 3.5267222}},
      {{3.4273344, 10.563189, 3.5355339, -10.8807, 6.9485823},
       {1.0838183, 3.3403736, 1.118034, -3.4407793, 2.1973347}}};
  Sweep sweep;
  for (int32_t kind = SHEAF_DCT_I; kind <= SHEAF_DST_IV; ++kind) {
    const auto& [unscaled, orthogonal] = expected[kind - SHEAF_DCT_I];
    CHECK(sweep.check(dct_of(kind, line), near(unscaled, 1e-6)) == "");
    CHECK(sweep.check(dct_of(kind, line, SHEAF_ORTHOGONALIZE, SHEAF_SCALE_BY_SQRT_SIZE), near(orthogonal, 1e-6)) == "");
  }
}

TEST_CASE("A DCT's trial notices a slight error", "[dct]") {
  const DctCase dct{.array = {.shape = {3, 16}}};
  DctCase scaled = dct;
  scaled.scaling = SHEAF_SCALE_CUSTOM;
  scaled.scale = 1 + 2e-6;
  CHECK(fault_of_other_plan(dct, scaled).starts_with("the error of item"));
}

TEST_CASE("Small random DCTs on every implementation", "[dct]") {
  REQUIRE(Sweep().explore(random_dct, 1500, 600, 40) == "");
}

TEST_CASE("Random DCTs that are worth threads and chunks", "[dct]") {
  REQUIRE(Sweep().explore(random_dct, 120'000, 25) == "");
}

TEST_CASE("Every kind of DCT at every length up to 70", "[dct]") {
  Sweep sweep;
  for (int32_t kind = SHEAF_DCT_I; kind <= SHEAF_DST_IV; ++kind) {
    for (int64_t n = kind == SHEAF_DCT_I ? 2 : 1; n <= 70; ++n) {
      REQUIRE(sweep.sample(some_dct(sweep.random(), kind, n, 1500)) == "");
    }
  }
}

TEST_CASE("A NaN stays in its item where small items share a lane", "[dct]") {
  Sweep sweep;
  for (int32_t outer = SHEAF_DCT_I; outer <= SHEAF_DST_IV; ++outer) {
    for (int32_t inner = SHEAF_DCT_I; inner <= SHEAF_DST_IV; ++inner) {
      DctCase dct{0, sweep.random().pick({SHEAF_F32, SHEAF_F64}), {.shape = {130, 3, 5}}, 2, {}, {}, {outer, inner}};
      for (int64_t at = 0; at < 130 * 15; ++at)
        dct.array.values.emplace_back(at / 15 % 3 == 1 ? NAN : static_cast<Exact>(1 + at % 7));
      REQUIRE(sweep.sample(dct) == "");
    }
  }
}

TEST_CASE("Long DCTs, whose lines threads share", "[dct]") {
  Sweep sweep({}, 3);
  for (int32_t kind = SHEAF_DCT_I; kind <= SHEAF_DST_IV; ++kind) {
    for (const int64_t n : {255, 256, 1000, 1021}) REQUIRE(sweep.sample(some_dct(sweep.random(), kind, n, 9000)) == "");
    REQUIRE(sweep.sample(some_dct(sweep.random(), kind, sweep.random().pick({59049, 65536}), 1)) == "");
  }
}

TEST_CASE("A reproducible DCT has the same bits in any batch, layout and threads", "[dct]") {
  Random random(settings().seed);
  for (int done = 0; done < settings().scaled(60) && settings().on_cpu(); ++done) {
    DctCase alone{static_cast<int32_t>(random.between(SHEAF_DCT_I, SHEAF_DST_IV)), random.pick({SHEAF_F32, SHEAF_F64})};
    alone.array.shape = {1, 1 + any_size(random, 40), 1 + any_size(random, 60)};
    alone.axis_count = random.pick({1, 2});
    alone.scaling = random.pick({SHEAF_SCALE_NONE, SHEAF_SCALE_BY_SQRT_SIZE});
    DctCase batch = alone;
    batch.array.shape[0] = 4;
    batch.array.in_strides = batch.array.out_strides = random_strides(random, batch.array.shape);
    check_reproducible(alone, batch, product(alone.array.shape), 0, random);
  }
}

TEST_CASE("A DCT of an empty input that is padded gives zeros, and empty work takes null", "[dct]") {
  const DctCase padded{SHEAF_DST_II, SHEAF_F32, {.flags = SHEAF_CROP_OR_PAD, .shape = {2, 0, 3}}, 2, {}, {3, 2}};
  CHECK(Sweep().check(padded, near(Values(12), 0)) == "");
  const PlanPtr empty = plan_of(open_handle().get(), DctCase{.array = {.shape = {0, kHuge}}});
  CHECK(sheaf_dct_execute(empty.get(), nullptr, nullptr, nullptr) == SHEAF_OK);
}

TEST_CASE("A DCT's workspace does not grow with its batch, and one beyond memory fails at once", "[dct]") {
  check_workspace_is_bounded(huge_dcts);
  for (const int32_t precision : {SHEAF_F64, SHEAF_BF16}) {
    check_out_of_memory(DctCase{SHEAF_DCT_IV, precision, {.shape = {int64_t{1} << 44}}});
    check_out_of_memory(DctCase{SHEAF_DST_I, precision, {.shape = {int64_t{1} << 58}}});
  }
}

TEST_CASE("A bad DCT is refused by the name of its fault", "[dct]") {
  using Desc = sheaf_dct_desc;
  const DctCase dct{.array = {.shape = {3, 4, 1}}, .axis_count = 2};
  const Planning<Desc> planning(sheaf_dct_plan_create, dct.descriptor());
  planning.check_common_rules(SHEAF_IN_PLACE | SHEAF_CROP_OR_PAD | SHEAF_BROADCAST | SHEAF_ORTHOGONALIZE);
  const int32_t kinds[] = {SHEAF_DCT_II, SHEAF_FFT_FORWARD};
  const int64_t longer[] = {5, 1}, none[] = {4, 0}, twice[] = {1, -2}, repeated[] = {4, 0, 1}, tangled[] = {2, 1, 1};
  planning.refuses("desc.kind is 0", [](Desc& desc) { desc.kind = 0; });
  planning.refuses("desc.shape[2] is 1, but a DCT-I", [](Desc& desc) { desc.kind = SHEAF_DCT_I; });
  planning.refuses("desc.kind is SHEAF_DCT_II", [&](Desc& desc) { desc.kinds = kinds; });
  planning.refuses("desc.kinds[1]", [&](Desc& desc) { desc.kind = 0, desc.kinds = kinds; });
  planning.refuses("desc.precision", [](Desc& desc) { desc.precision = SHEAF_COMPLEX_F32; });
  planning.refuses("desc.rank", [](Desc& desc) { desc.rank = 33; });
  planning.refuses("desc.axis_count", [](Desc& desc) { desc.axis_count = 4; });
  planning.refuses("desc.shape", [](Desc& desc) { desc.shape = nullptr; });
  planning.refuses("desc.axes[1]", [&](Desc& desc) { desc.axes = twice; });
  planning.refuses("SHEAF_CROP_OR_PAD", [&](Desc& desc) { desc.lengths = longer; });
  planning.refuses("desc.lengths[1]", [&](Desc& desc) { desc.lengths = none; });
  planning.refuses("desc.in_strides[1]", [&](Desc& desc) { desc.in_strides = repeated; });
  planning.refuses("desc.out_strides", [&](Desc& desc) { desc.out_strides = tangled; });
  planning.refuses("desc.scale", [](Desc& desc) { desc.scaling = SHEAF_SCALE_CUSTOM; });
  planning.refuses("desc.reserved", [](Desc& desc) { desc.reserved = 1; });

  const HandlePtr handle = open_handle();
  const PlanPtr plan = plan_of(handle.get(), dct);
  const DeviceMemory memory(handle.get(), 64);
  check_refused(sheaf_dct_execute(plan.get(), nullptr, memory.data(), nullptr), "in is null");
  check_refused(sheaf_dct_execute(plan.get(), memory.data(), memory.data() + 2, nullptr), "out is");
  check_refused(sheaf_fft_execute(plan.get(), memory.data(), memory.data(), nullptr), "a DCT plan");
  const Desc desc = dct.descriptor();
  check_refused(sheaf_dct_output_shape(&desc, nullptr), "shape");
}

TEST_CASE("A fast length is smooth, near, and its own fast length", "[dct]") {
  for (const int32_t kind : {SHEAF_FFT_FORWARD, SHEAF_FFT_REAL_INVERSE}) {
    int64_t before = 1;
    for (int64_t n = 1; n < int64_t{1} << 60; n += 1 + n / 16) {
      const int64_t length = sheaf_fast_length(kind, n);
      int64_t rest = length;
      for (const int64_t prime : {2, 3, 5, 7}) {
        while (rest % prime == 0) rest /= prime;
      }
      INFO(n << " gave " << length);
      REQUIRE((length >= std::max(n, before) && length <= n + n / 2 && rest == 1));
      REQUIRE(sheaf_fast_length(kind, length) == length);
      before = length;
    }
    for (int exponent = 0; exponent <= 60; ++exponent) {
      CHECK(sheaf_fast_length(kind, int64_t{1} << exponent) == int64_t{1} << exponent);
    }
    for (const int64_t n : {int64_t{0}, int64_t{-5}, INT64_MAX}) {
      CHECK(sheaf_fast_length(kind, n) == 0);
      CHECK(std::string(sheaf_last_error()).starts_with("n is"));
    }
  }
  CHECK(sheaf_fast_length(SHEAF_DCT_II, 8) == 0);
  CHECK(std::string(sheaf_last_error()).starts_with("kind is"));
}

}  // namespace
}  // namespace sheaf::test
