#include "tests/abi/spectral.hpp"

namespace sheaf::test {
namespace {

TEST_CASE("Frames are cut, reflected, padded and added up as sheaf.h says", "[stft]") {
  Sweep sweep;
  const ArrayCase signal{.shape = {5}, .values = {1, 2, 3, 4, 5}, .second_values = {1, 10, 100}};
  // The frames are (1, 20, 300, 0) and (3, 40, 500, 0).
  const Values spectra{321, {-299, -20}, 281, 543, {-497, -40}, 463};
  CHECK(sweep.check(StftCase{SHEAF_STFT_FORWARD, SHEAF_F64, signal, 3, 2, 4}, near(spectra, 1e-12)) == "");

  // The frames are (2, 10, 200, 0) and (4, 50, 400, 0).
  ArrayCase centred = signal;
  centred.flags = SHEAF_CENTER_FRAMES;
  const Values powers{212 * 212, 198 * 198 + 100, 192 * 192, 454 * 454, 396 * 396 + 2500, 354 * 354};
  CHECK(sweep.check(StftCase{SHEAF_STFT_POWER, SHEAF_F64, centred, 3, 4, 4}, near(powers, 1e-9)) == "");

  // No frame reaches the sixth sample.
  const ArrayCase frames{.shape = {6}, .values = spectra, .second_values = signal.second_values};
  CHECK(sweep.check(StftCase{SHEAF_STFT_INVERSE, SHEAF_F64, frames, 3, 2, 4}, near({1, 2, 3, 4, 5, 0}, 1e-12)) == "");
}

TEST_CASE("A short-time FFT's trial notices a wrong result", "[stft]") {
  for (const int32_t kind : {SHEAF_STFT_FORWARD, SHEAF_STFT_POWER, SHEAF_STFT_INVERSE}) {
    const StftCase stft{kind, SHEAF_F32, {.shape = {27}}, 16, 10};
    StftCase other = stft;
    other.hop = 11;
    CHECK(fault_of_other_plan(stft, other).starts_with("the error of item"));
  }
}

TEST_CASE("Small random short-time FFTs on every implementation", "[stft]") {
  REQUIRE(Sweep().explore(random_stft, 2000, 700, 40) == "");
}

TEST_CASE("Random short-time FFTs that are worth threads and segments", "[stft]") {
  REQUIRE(Sweep().explore(random_stft, 120'000, 40) == "");
}

TEST_CASE("Long signals, with frames that overlap much, little or not at all", "[stft]") {
  Sweep sweep({}, 3);
  for (const int32_t kind : {SHEAF_STFT_FORWARD, SHEAF_STFT_INVERSE}) {
    for (const int64_t hop : {19, 32, 100, 128, 150}) {
      const ArrayCase array{.flags = sweep.random().pick<uint32_t>({0, SHEAF_CENTER_FRAMES}), .shape = {601 * hop + 7}};
      CHECK(sweep.sample(StftCase{kind, SHEAF_F32, array, 128, hop}) == "");
    }
  }
}

TEST_CASE("A reproducible short-time FFT has the same bits in any batch, layout and threads", "[stft]") {
  Random random(settings().seed);
  for (int done = 0; done < settings().scaled(60) && settings().on_cpu(); ++done) {
    const int64_t window = fft_length(random, 300), hop = random.between(1 + window / 8, window);
    const StftCase alone{static_cast<int32_t>(random.between(SHEAF_STFT_FORWARD, SHEAF_STFT_INVERSE)),
                         random.pick({SHEAF_F32, SHEAF_F64}),
                         {.shape = {1, window + any_size(random, 3000)}},
                         window,
                         hop};
    StftCase batch = alone;
    batch.array.shape[0] = 4;
    batch.array.in_strides = random_strides(random, batch.in_shape());
    batch.array.out_strides = random_strides(random, batch.out_shape());
    check_reproducible(alone, batch, product(alone.in_shape()), window, random);
  }
}

TEST_CASE("A short-time FFT's workspace does not grow with its signal", "[stft]") {
  check_workspace_is_bounded(huge_stfts);
  for (const int32_t kind : {SHEAF_STFT_POWER, SHEAF_STFT_INVERSE}) {
    check_out_of_memory(StftCase{kind, SHEAF_F32, {.shape = {100}}, 8, 200, int64_t{1} << 44});
  }
}

TEST_CASE("A bad short-time FFT is refused by the name of its fault", "[stft]") {
  using Desc = sheaf_stft_desc;
  const StftCase stft{SHEAF_STFT_FORWARD, SHEAF_F32, {.shape = {2, 20}}, 8, 4};
  const Planning<Desc> planning(sheaf_stft_plan_create, stft.descriptor());
  planning.check_common_rules(SHEAF_CENTER_FRAMES | SHEAF_BROADCAST);
  const int64_t zeros[] = {0, 0, 0};
  planning.refuses("desc.kind", [](Desc& desc) { desc.kind = SHEAF_FFT_REAL_FORWARD; });
  planning.refuses("desc.precision", [](Desc& desc) { desc.precision = SHEAF_F16; });
  planning.refuses("desc.rank", [](Desc& desc) { desc.rank = SHEAF_MAX_RANK; });
  planning.refuses("desc.reserved", [](Desc& desc) { desc.reserved = 1; });
  planning.refuses("desc.hop is 0", [](Desc& desc) { desc.hop = 0; });
  planning.refuses("desc.window_length is 0", [](Desc& desc) { desc.window_length = 0; });
  planning.refuses("desc.fft_length is 7", [](Desc& desc) { desc.fft_length = 7; });
  planning.refuses("desc.shape[1] is 20", [](Desc& desc) { desc.window_length = 21; });
  planning.refuses("reflect", [](Desc& desc) { desc.flags = SHEAF_CENTER_FRAMES, desc.window_length = 40; });
  planning.refuses("desc.signal_strides[0]", [&](Desc& desc) { desc.signal_strides = zeros; });
  planning.refuses("desc.spectra_strides", [&](Desc& desc) { desc.spectra_strides = zeros; });

  const Desc desc = stft.descriptor();
  Extents shape(3);
  must(sheaf_stft_spectra_shape(&desc, shape.data()));
  CHECK(shape == Extents{2, 4, 5});
  const HandlePtr handle = open_handle();
  const DeviceMemory memory(handle.get(), 320);
  check_refused(sheaf_stft_execute(plan_of(handle.get(), stft).get(), memory.data(), nullptr, memory.data(), nullptr),
                "window is null");
  const PlanPtr no_work = plan_of(handle.get(), StftCase{SHEAF_STFT_INVERSE, SHEAF_F64, {.shape = {0, 20}}, 8, 4});
  CHECK(sheaf_stft_execute(no_work.get(), nullptr, nullptr, nullptr, nullptr) == SHEAF_OK);
}

}  // namespace
}  // namespace sheaf::test
