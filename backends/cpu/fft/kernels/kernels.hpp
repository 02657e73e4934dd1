#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/common/element.hpp"

// Kernels take and give interleaved complex numbers. All offsets, strides and steps are in bytes.
namespace sheaf::impl::cpu::fft {

class Prefetcher;

// Where one butterfly is within an item. A list of these is a whole pass: remainders and reordering cost no code.
struct ButterflyPlace {
  int64_t in, out;
  int64_t twiddles;  // for its points from the second on
};

// Each kernel repeats its work for `count` items, and reads those fields that it needs.
struct KernelArguments {
  int64_t in_step = 0, out_step = 0;      // between items
  int64_t in_stride = 0, out_stride = 0;  // between points
  int64_t length = 0;
  std::span<const ButterflyPlace> places{};
  const std::byte* twiddles = nullptr;
  const void* table = nullptr;
  double scale = 1;
  bool inverse = false, inner = false;
  // A side that is far from the core is fetched this many places early; the list goes on that far past its end.
  int in_lookahead = 0, out_lookahead = 0;
  // From `in` to where a fused kernel takes an item to be zero. The register's worth before there must be readable.
  int64_t in_bytes = 0;
};

using Kernel = void (*)(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                        Prefetcher* prefetcher);

inline constexpr int kLargestLanes = 16;
inline constexpr int kLargestButterfly = 32;
inline constexpr int kLargestOddRadix = 97;
// The pairs of outputs that the general odd radix sums at a time.
constexpr int odd_radix_outputs(bool planar) { return planar ? 3 : 4; }

inline constexpr int kLongestMatrixLine = 45;

// Each 16 bytes of a planar vector hold the numbers of the same 16 bytes of two interleaved registers.
constexpr int column_in_planar_lane(int lane, int lanes, int scalar_bytes) {
  const int run = 8 / scalar_bytes;
  return lane / (2 * run) * run + lane % run + lane / run % 2 * (lanes / 2);
}

enum class Stage : uint8_t { first, middle, last };

// Kernels that convert as they load or store, by the Real in memory. Those that load also pad.
using FusedKernels = std::array<Kernel, 4>;

// Null where a radix has no such kernel.
struct RadixKernels {
  // Lanes hold neighbouring columns. A pass that has twiddles multiplies its first point by `scale`.
  Kernel first_pass = nullptr, middle_pass = nullptr, last_pass = nullptr;
  // Only in a planar set: in place without twiddles; from real points to a half spectrum in consecutive vectors; and
  // from such a one to the real parts of its forward transform.
  Kernel plain_middle_pass = nullptr, real_first_pass = nullptr, real_last_pass = nullptr,
         twiddled_real_last_pass = nullptr;
  // Between the half spectra of the columns of a real line, in an array with a column in each lane, and that of the
  // line. A place takes `line_lanes` bins of each column; see spectrum_passes.cpp.
  Kernel joining_pass = nullptr, parting_pass = nullptr;
  // The first pass inside a line, where the outputs of a lane become a row. The rows of each `lanes` outputs are
  // consecutive vectors; the next such group, which may overlap it, is `out_stride` further.
  Kernel transposing_pass = nullptr;
  // Only in a planar set, and for some radices.
  FusedKernels fused_first_pass{}, fused_transposing_pass{}, fused_last_pass{};
  FusedKernels fused_real_first_pass{}, fused_real_last_pass{}, fused_twiddled_real_last_pass{};
  FusedKernels fused_joining_pass{}, fused_parting_pass{};
  // Whole lines, one in each lane. A real line has twice the radix's length, and `table` as for `untangle`.
  Kernel short_lines = nullptr, short_real_forward = nullptr, short_real_inverse = nullptr;
  // One line of the radix's length, a number at a time.
  Kernel lone_line = nullptr, lone_real_forward = nullptr, lone_real_inverse = nullptr;
};

// The kernels of one ISA, for one form of the arrays between passes.
// - Interleaved: a vector is one register. Each pass but the last multiplies its outputs by twiddles, which are one for
//   all lanes, except in a transposing pass. One pass can be a whole transform.
// - Planar: a vector is a register of real parts and one of imaginary parts. Each pass but the first multiplies its
//   inputs, by a vector of twiddles. Such a set has only passes, `multiply`, and the kernels across items.
struct KernelSet {
  // The columns of a line that a transposing pass takes at a time.
  int line_lanes() const { return planar ? lanes / 2 : lanes; }

  const char* isa = "";
  bool planar = false;
  int lanes = 0;
  int vector_bytes = 0;
  int registers = 0;
  double slowness = 1;  // the time of one instruction, relative to AVX2's
  std::array<RadixKernels, kLargestButterfly + 1> radices{};

  // Between items in memory, stored as the Real that indexes these, and buffers with an item in each lane. Each place
  // is a run of `lanes` scalars at `in`. For each such scalar, `table` lists its offset in the buffer, as int32_t, and
  // `twiddles`, unless it is null, a weight.
  FusedKernels gather_items{}, scatter_items{};
  // The same for items that are neighbouring columns, real or complex. A place is one element, and has weights.
  std::array<Kernel, 2> gather_columns{}, scatter_columns{};
  Kernel zero_slots = nullptr;  // at the `length` offsets in `table`

  // Passes of any odd prime `length`, whose cosines and sines are in `table`.
  RadixKernels odd_radix{};
  // Between lines of at least `lanes` points and, for each `lanes` of them, an array of vectors.
  Kernel gather_lines = nullptr, scatter_lines = nullptr;
  // By the elements of `table`; at least `lanes`, and a multiple if in place. In a planar set, items are consecutive
  // runs of `length` bytes.
  Kernel multiply = nullptr;
  // Between the transform of a real line taken as complex pairs, and its half spectrum, out of place: the bins 1 to
  // `length`, their mirror images below `in_stride`, and the two ends unless `inner`.
  Kernel untangle = nullptr;
  FusedKernels fused_untangle_forward{}, fused_untangle_inverse{};
  Kernel real_to_complex = nullptr, real_parts = nullptr;
  // A short real line as the product with a matrix: `length` scalars, of which an inverse skips the second, give
  // `out_stride` bytes. The matrix is in `table`, a pair of vectors of outputs at a time; the last may overlap.
  Kernel matrix_lines = nullptr;
};

// Each fills in its part, as compiled for one ISA.
void add_pass_kernels(KernelSet& set, int isa, Real real);
void add_planar_pass_kernels(KernelSet& set, int isa, Real real);
void add_spectrum_pass_kernels(KernelSet& set, int isa, Real real);
void add_real_pass_kernels(KernelSet& set, int isa, Real real);
void add_across_item_kernels(KernelSet& set, int isa, Real real);
void add_short_line_kernels(KernelSet& set, int isa, Real real);
void add_pointwise_kernels(KernelSet& set, int isa, Real real);

// The set of this ISA, and then those of the narrower ones, which take work too small to fill its lanes.
std::span<const KernelSet> kernel_sets(int isa, Real real, bool planar = false);

}  // namespace sheaf::impl::cpu::fft
