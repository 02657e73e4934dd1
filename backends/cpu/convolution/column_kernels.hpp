// The passes of a circular convolution down a panel of complex columns, one column in each lane.
//
// The panel lies in a buffer of planar vectors, one for each point. The forward passes split it into ever shorter
// blocks and leave the bins in digit-reversed order, which is the order that the inverse passes need, so nothing is
// reordered. The first pass loads from memory and the last stores to it. The innermost forward butterfly, the product
// with the kernel's spectrum and the innermost inverse butterfly are one step, in registers. Strides count bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/common/element.hpp"

namespace sheaf::impl::cpu {

class Prefetcher;

// Point p of a column is in row p + first of memory, if that is one of the `count` rows. Other points are loaded as
// zero, and are not stored.
struct ColumnRows {
  int64_t stride, first, count;
};

struct ColumnPass {
  int64_t butterflies;   // in a block, which is also how many points apart a butterfly's are
  const void* twiddles;  // a complex factor for each point of each butterfly of a block; those of first points are real
};

struct ColumnSpectrum {
  const int64_t* first_bins;  // the offset, for each innermost block, of the bin that its butterfly gives first
  int64_t bin_stride;         // between the bins of one butterfly
  bool conjugate;
};

struct ColumnKernels {
  int radix;
  void (*enter)(const ColumnPass& pass, const ColumnRows& rows, const std::byte* in, std::byte* buffer, Prefetcher*);
  void (*leave)(const ColumnPass& pass, const ColumnRows& rows, const std::byte* buffer, std::byte* out, Prefetcher*);
  void (*forward)(const ColumnPass& pass, std::byte* buffer, int64_t blocks, Prefetcher*);
  void (*inverse)(const ColumnPass& pass, std::byte* buffer, int64_t blocks, Prefetcher*);
  // With a spectrum for each column, which lie side by side, and with one for them all.
  using Multiply = void (*)(const ColumnSpectrum& where, const std::byte* spectrum, std::byte* buffer, int64_t blocks,
                            Prefetcher*);
  Multiply multiply_each, multiply_all;
};

// Each kernel reports one unit of work for each point. The list is constant, so any processor can read it.
std::span<const ColumnKernels> column_kernels(int isa, Real real);

}  // namespace sheaf::impl::cpu
