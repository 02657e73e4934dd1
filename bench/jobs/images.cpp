// Convolves 256 images of 256 x 256 with one kernel of 31 x 31. python_peers.py has the stacks of ducc and SciPy.

#include "cpp/examples/jobs/images.hpp"

#include "bench/jobs/jobs.hpp"
#include "bench/workloads/convolution.hpp"

namespace bench {
namespace {

constexpr Target kImagesTarget[] = {{"job-images", 3}};
constexpr SuitePart kImagesSuite[] = {{"images:same,circular", 1}};

ConvolutionCase read_images(const std::string& label) {
  CaseReader reader(label);
  const ConvolutionMode mode =
      reader.choice({"same", "circular"}) == 0 ? ConvolutionMode::same : ConvolutionMode::circular;
  const bool small = reader.flag("small");
  reader.finish();
  return small ? ConvolutionCase{mode, Type::f32, {20, 20}, {5, 5}, 3}
               : ConvolutionCase{mode, Type::f32, {256, 256}, {31, 31}, 256};
}

class ImagesJob final : public ConvolutionWorkload {
 public:
  ImagesJob(const std::string& label, bool /*on_gpu*/)
      : ConvolutionWorkload(label, read_images(label), kImagesTarget[0]) {}

  Planned plan(const Device& device) const override {
    const std::vector<std::byte> taps = kernel();
    const auto filter = std::make_shared<ImageFilter>(
        device.wrapper(), convolution_.count, convolution_.extents[0],
        std::span(reinterpret_cast<const float*>(taps.data()), taps.size() / sizeof(float)), convolution_.kernel[0],
        convolution_.mode == ConvolutionMode::same ? sheaf::ConvolutionMode::same : sheaf::ConvolutionMode::circular);
    const size_t pixels = facts_.count * facts_.size;
    return planned_job(filter, filter->plan(), [filter, pixels](const Operands& data) {
      filter->apply({static_cast<const float*>(data[0]), pixels}, {static_cast<float*>(data[1]), pixels});
    });
  }
};

}  // namespace

Operation images_job() { return {{}, kImagesTarget, kImagesSuite, {}, nullptr, make_workload<ImagesJob>}; }

}  // namespace bench
