#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "backends/common/matrix/problem.hpp"
#include "backends/cpu/matrix/box.hpp"
#include "backends/cpu/matrix/lookahead.hpp"
#include "sheaf.h"

// Kernels either move elements, and depend on their width, or compute along contiguous rows. The commonest arithmetic
// is also done on the move; everything else is a sequence of the two through a buffer in the first-level cache.
namespace sheaf::impl::cpu {

struct Factor {
  sheaf_scalar alpha;
  bool conjugate;

  bool is_one() const { return alpha.re == 1 && alpha.im == 0; }
};

using Factors = std::array<Factor, 2>;

using BoxKernel = void (*)(const Box& box, const Factors& factors, Lookahead& ahead);

// 0 to 3 for 2, 4, 8 and 16 bytes.
constexpr size_t width_index(int element_bytes) { return std::countr_zero(static_cast<unsigned>(element_bytes)) - 1; }

template <class Kernel>
struct KernelsByType {
  std::array<Kernel, 4> keep;
  std::array<std::array<Kernel, 4>, 2> compute;  // by the number of sources; f32, f64, and both as complex

  Kernel keeping(int element_bytes) const { return keep[width_index(element_bytes)]; }

  // Null if there is none.
  Kernel computing(ElementType type, int sources) const {
    if (bytes_of(type.real) == 2) return nullptr;
    return compute[sources - 1][(type.real == Real::f64 ? 1 : 0) + (type.complex ? 2 : 0)];
  }
};

using MovingKernels = KernelsByType<BoxKernel>;

// Copies the first source element by element, on any strides.
BoxKernel strided_move(int element_bytes);

// The first source has any strides, and is fastest if it is contiguous along the rows axis. It shares no memory with
// the output. That and the second source, which may be the output, are contiguous along the columns axis.
const MovingKernels& transposing_kernels(int isa);

// One small matrix, which would take less time to transpose than a Box to describe. Each side is at least 16 bytes, and
// no source shares memory with the output, except a second one that is the output and is whole tiles. Strides count
// bytes.
struct Single {
  int64_t rows, cols;
  int64_t in_col_stride, second_row_stride;
  std::array<bool, 2> conjugate;
};

using SingleKernel = void (*)(const Single& matrix, const MatrixOperands& operands, std::byte* out,
                              int64_t out_row_stride);

// Null for 2-byte elements.
const KernelsByType<SingleKernel>& single_kernels(int isa);

// As transposing_kernels, for dense squares only. The first source may be at the output's address.
const MovingKernels& small_square_kernels(int isa);

constexpr bool is_small_square(int64_t side, int element_bytes) {
  return side >= 2 && side <= 8 && side * side * element_bytes <= 256;
}

// Exchanges out(row, col) with in[0](col, row). Both have the same strides and are contiguous along the columns axis;
// they are apart, or the same.
const MovingKernels& swapping_kernels(int isa);

// These transpose one large matrix and write it past the caches, while they prefetch its source themselves. A row of
// the box stands for as many whole cache lines of the output, from the row's first line boundary on. Null for 2-byte
// elements and for narrow vectors.
struct LineKernels {
  static constexpr int kStagedLines = 8;

  // The buffer has one more chunk along each side than a tile. Padding spreads them over the sets of a cache.
  static constexpr int64_t chunk_bytes(int unit) { return (kCacheLineBytes / unit + 1) * kCacheLineBytes; }
  static constexpr int64_t buffer_row_bytes(int unit) { return (kStagedLines + 1) * chunk_bytes(unit); }
  static constexpr int64_t buffer_bytes(int unit) { return (kStagedLines + 1) * buffer_row_bytes(unit); }

  // One line of each row in turn.
  MovingKernels scattering;
  // Square tiles with sides of kStagedLines lines, through a buffer at the base of the second source's view. The box is
  // at least one tile, and its rows are whole lines.
  MovingKernels staging;
};

const LineKernels& line_kernels(int isa);

inline int64_t bytes_to_line(const std::byte* address) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) % kCacheLineBytes);
}

// Whether neighbouring rows at this stride compete for the same few sets of a first-level cache.
constexpr bool crowds_cache(int64_t stride_bytes, int64_t period = 2048) {
  return magnitude(stride_bytes) > period / 2 && ((stride_bytes + 16) & (period - 1)) <= 32;
}

// Computes an output from sources that, like it, are contiguous along the columns axis. A source may be the output.
struct RowKernel {
  BoxKernel store;
  // One row of whole, aligned cache lines, written past the caches.
  void (*stream)(int64_t bytes, std::byte* out, const std::byte* first, const std::byte* second, const Factors& factors,
                 Lookahead& ahead);
};

// Copies whole, aligned cache lines of the output past the caches, and prefetches as many bytes of each source.
using DrainKernel = void (*)(int64_t bytes, std::byte* out, const std::byte* buffer, const std::byte* first,
                             const std::byte* second);

struct RowKernels {
  RowKernel fill, copy;
  std::array<std::array<RowKernel, 4>, 4> scale;  // by the Real of the source, and of the output
  std::array<RowKernel, 4> add;
  std::array<DrainKernel, 2> drain;  // by the number of sources
  void (*finish_streaming)();        // before another thread may read what was streamed
};

const RowKernels& row_kernels(int isa);

}  // namespace sheaf::impl::cpu
