#pragma once

#include <sheaf/sheaf.hpp>
#include <span>

// Convolves batches of square images with one square kernel, which is transformed only once.
class ImageFilter {
 public:
  // With ConvolutionMode::same, the images have zeros around them; with circular, they wrap round.
  ImageFilter(const sheaf::Handle& cpu, int64_t count, int64_t side, std::span<const float> kernel, int64_t kernel_side,
              sheaf::ConvolutionMode mode)
      : plan_(cpu, {.shape = {count, side, side},
                    .kernel_shape = {1, kernel_side, kernel_side},  // the 1 gives every image the same kernel
                    .mode = mode,
                    .axes = {1, 2}}),
        prepared_(cpu, plan_.prepared_bytes()) {
    plan_.prepare(kernel, prepared_);
  }

  void apply(std::span<const float> images, std::span<float> filtered) const {
    plan_.execute_prepared(images, prepared_, filtered);
  }

  const sheaf::Plan& plan() const { return plan_; }

 private:
  sheaf::Convolution<float> plan_;
  sheaf::Buffer<std::byte> prepared_;
};
