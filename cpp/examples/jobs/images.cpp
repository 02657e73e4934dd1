// Blurs images that each hold one bright pixel, which must become a square of the kernel's size.

#include "images.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

int main() try {
  constexpr int64_t kCount = 10, kSide = 64, kKernelSide = 9, kTaps = kKernelSide * kKernelSide;
  std::vector<float> images(kCount * kSide * kSide), blurred(images.size());
  for (int64_t image = 0; image < kCount; ++image) images[(image * kSide + 30) * kSide + 20 + image] = kTaps;

  const std::vector<float> mean(kTaps, 1.0F / kTaps);
  const ImageFilter blur(sheaf::Handle(), kCount, kSide, mean, kKernelSide, sheaf::ConvolutionMode::same);
  blur.apply(images, blurred);

  const auto lit = std::ranges::count_if(blurred, [](float pixel) { return std::abs(pixel - 1) < 1e-4F; });
  std::printf("%td pixels are lit, of %td expected\n", lit, kCount * kTaps);
  return lit == kCount * kTaps ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
