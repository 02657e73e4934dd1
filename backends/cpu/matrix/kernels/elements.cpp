// Copies one element at a time. This is what remains for an output without an axis of stride 1.

#include <algorithm>
#include <cstring>

#include "backends/cpu/matrix/kernels/kernels.hpp"

namespace sheaf::impl::cpu {
namespace {

template <int Unit>
void move_elements(const Box& box, const KernelContext& context) {
  constexpr int64_t kShortLoop = 8;
  const View &in = box.in[0], &out = box.out;
  // The innermost loop takes the first axis that is long enough to repay it.
  BoxAxis inner = kColsAxis;
  for (const BoxAxis axis : {kRowsAxis, box.has_pointer_arrays() ? kRowsAxis : kItemsAxis}) {
    if (box.size.*inner.length < std::min(kShortLoop, box.size.*axis.length)) inner = axis;
  }
  const int64_t length = box.size.*inner.length, in_step = in.*inner.stride, out_step = out.*inner.stride;
  Extents outer = box.size;
  outer.*inner.length = 1;
  // Where it is not the columns, it comes back to each line several times, and so goes a stretch at a time.
  const int64_t stretch = inner.length == &Extents::cols ? length : 16 * kShortLoop;
  WorkMeter meter(context.prefetcher);
  for (int64_t item = 0; item < outer.items; ++item) {
    for (int64_t done = 0; done < length; done += stretch) {
      const int64_t count = std::min(stretch, length - done);
      for (int64_t row = 0; row < outer.rows; ++row) {
        for (int64_t col = 0; col < outer.cols; ++col) {
          const std::byte* from = in.item(item) + row * in.row_stride + col * in.col_stride + done * in_step;
          std::byte* to = out.item(item) + row * out.row_stride + col * out.col_stride + done * out_step;
#pragma GCC unroll 4
          for (int64_t index = 0; index < count; ++index)
            std::memmove(to + index * out_step, from + index * in_step, Unit);
          meter.report(count * Unit);
        }
      }
    }
  }
}

}  // namespace

const MovingKernels& element_kernels() {
  static constexpr MovingKernels kKernels{{move_elements<2>, move_elements<4>, move_elements<8>, move_elements<16>},
                                          {}};
  return kKernels;
}

}  // namespace sheaf::impl::cpu
