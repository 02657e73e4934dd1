#include "backends/cuda/loops/loop_kernels.hpp"
#include "backends/cuda/runtime/scalars.cuh"

namespace sheaf::impl::cuda {
namespace {

template <class Loop, class N>
struct LoopBody : ThreadEach<Loop> {
  static SHEAF_DEVICE void run(const Loop& loop) {
    for_each_in_grid(loop.places.size(), [&](int64_t index) { loop.template run<N>(loop.places[index]); });
  }
};

template <class Loop>
Kernel<void> kernel_for(const Loop& loop) {
  return with_number(loop.type, [](auto number) {
    const Kernel<Loop> kernel = kernel_of<LoopBody<Loop, decltype(number)>>();
    return Kernel<void>{kernel.function, kernel.most_threads};
  });
}

}  // namespace

Kernel<void> loop_kernel(const PortableLoop& portable) {
  return std::visit([](const auto& loop) { return kernel_for(loop); }, portable.loop);
}

}  // namespace sheaf::impl::cuda
