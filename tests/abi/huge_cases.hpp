// Spectral cases of gigabytes, which are only planned. Tiles are cut to fit the array, so a workspace varies with the
// size, but it stays a few blocks of the cache, or of a device's chunks.
#pragma once

#include <vector>

#include "tests/support/cases.hpp"

namespace sheaf::test {

// About how many elements each case has.
inline constexpr int64_t kHugeSizes[] = {200'000'000, 2'000'000'000};

inline std::vector<Case> huge_convolutions(int64_t size) {
  return {
      ConvolutionCase{SHEAF_CONVOLVE_FULL, SHEAF_F32, {.shape = {size}}, {513}},
      ConvolutionCase{SHEAF_CONVOLVE_SAME, SHEAF_F64, {.shape = {size / 20'000, 20'000}}, {15, 15}, 2},
      ConvolutionCase{
          SHEAF_CONVOLVE_SAME, SHEAF_F32, {.flags = SHEAF_IN_PLACE, .shape = {size / 50'000, 50'000}}, {1, 9}},
      ConvolutionCase{SHEAF_CONVOLVE_FULL, SHEAF_F32, {.flags = SHEAF_IN_PLACE, .shape = {size}}, {513}},
      ConvolutionCase{SHEAF_CONVOLVE_CIRCULAR, SHEAF_F64, {.flags = SHEAF_IN_PLACE, .shape = {2, size / 2}}, {2, 33}},
      ConvolutionCase{
          SHEAF_CONVOLVE_SAME, SHEAF_F32, {.flags = SHEAF_IN_PLACE, .shape = {size / 500, 500}}, {5, 5}, 2}};
}

inline std::vector<Case> huge_dcts(int64_t size) {
  return {DctCase{.array = {.shape = {size / 1000, 1000}}},
          DctCase{SHEAF_DST_I, SHEAF_F16, {.flags = SHEAF_IN_PLACE, .shape = {size / 1000, 40, 25}}, 2}};
}

inline std::vector<Case> huge_stfts(int64_t size) {
  std::vector<Case> cases;
  for (const int32_t kind : {SHEAF_STFT_POWER, SHEAF_STFT_INVERSE}) {
    cases.emplace_back(StftCase{kind, SHEAF_F32, {.shape = {size}}, 1024, 256});
    cases.emplace_back(StftCase{kind, SHEAF_F32, {.shape = {size}}, 4096, 1});
  }
  return cases;
}

}  // namespace sheaf::test
