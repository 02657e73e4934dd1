// A block loads a group of batch items into shared memory, transforms them there in place, and stores them. It computes
// no index: tables that the plan makes say where each element goes, and which elements each butterfly takes. So one
// kernel serves every rank, kind, layout and padding. A slot is a place in shared memory.
#pragma once

#include <cstdint>

#include "backends/common/axes.hpp"
#include "backends/common/element.hpp"
#include "backends/cuda/runtime/kernel.hpp"

namespace sheaf::impl::cuda {

template <int... Points>
struct RadixList {};
using SharedRadices = RadixList<2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16>;

// Slots count scalars in 16 bits, and each pass but one at least halves the length.
inline constexpr int kMostSharedScalars = 0xFFFF;
inline constexpr int kMostSharedPasses = 16;
// Groups count in 32 bits, with room for the step of a grid.
inline constexpr int64_t kMostSharedItems = 1 << 30;

// The twiddles of this many neighbouring butterflies form a block, with a row for each output but the first.
inline constexpr int kTwiddleColumns = 16;

// A table is given by its offset in bytes.
inline constexpr int kNoTable = -1;

// Where a butterfly's points lie in memory, in pairs of scalars: the pass's `access_stride` apart, from `offset`.
struct alignas(8) SharedAccess {
  int32_t offset;
  int32_t extra;  // of a load, how many points are not padding; of a store, the true offset of the first point
};

// The first pass loads its own points, and the last one stores its own, if that coalesces. Otherwise a transfer does.
struct SharedSide {
  void* data[2];  // the second for the imaginary parts of split data, or null
  bool pairs;     // an element is two scalars, and aligned to both
  int count;      // of elements in a whole group, by rising address; 0 if there is no transfer
  int slots;      // uint16_t for each, in scalars
  int offsets;    // int32_t for each, in elements; none if it is the index
  int accesses;   // without a transfer, a SharedAccess for each task of the pass
};

// Besides butterflies, which have their radix for a kind. Each takes the bins k and n − k of a real transform.
enum SharedPassKind : int {
  kUntangles = -1,  // the spectrum of the even and odd samples, as real and imaginary parts, becomes the half spectrum
  kTangles = -2,    // the reverse
  kMirrors = -3,    // of an odd length: the half spectrum becomes the whole
  // Only the kernel for the DCT and the convolution has these two. No task reads a slot that another writes.
  kSums = -4,      // of SharedSum
  kProducts = -5,  // of SharedProduct
};

// One scalar becomes a weighted sum of none, one or two others. The slots count scalars.
template <class T>
struct alignas(8) SharedSum {
  uint16_t to, count, from[2];
  T weights[2];
};

// One bin is multiplied by a bin of the kernel's spectrum. The slots count scalars.
struct alignas(8) SharedProduct {
  uint16_t from, to;
  int32_t bin;  // from the spectrum of the group's first item
};

// The spectra of a convolution's kernels.
struct SharedSpectra {
  const void* data;
  double scale;
  bool conjugate;
  int64_t strides[kMaxAxes];  // in bins, along the batch axes
};

struct alignas(4) SharedTask {
  uint16_t slot, twiddle;  // the first of each, counted in complex numbers; for a pair of bins, the twiddle is k
};

struct SharedPass {
  int kind;
  int count, tasks;
  int stride;    // between a butterfly's slots
  int twiddles;  // complex; none in the last pass of an axis
  int partners;  // int32_t for each k: from the slot of that bin to the slot of n − k
  int access_stride = 0;
};

struct SharedBatchAxis {
  int64_t length, in_stride, out_stride;  // in bytes
};

struct SharedFftArguments {
  const char* tables;
  SharedSide in, out;
  Real stored;
  bool clears;  // not every slot is loaded
  double scale;
  int items, item_scalars;  // of a whole group, which lies along the first of `batch`
  int groups_along, group_count;
  int prefetch_bytes, prefetch_ahead;  // a block asks for the input of a group that is soon to start
  int pass_count, batch_axes;
  SharedPass passes[kMostSharedPasses];
  SharedBatchAxis batch[kMaxAxes];  // innermost first; at least one
  SharedSpectra spectra;
};

Kernel<SharedFftArguments> shared_fft_kernel(Real precision);
// The same with the two further kinds of pass, for f32 and f64.
Kernel<SharedFftArguments> shared_spectral_kernel(Real precision);

}  // namespace sheaf::impl::cuda
