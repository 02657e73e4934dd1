#pragma once

#include "backends/cpu/fft/plan/builder.hpp"

// The tables of roots that passes read.
namespace sheaf::impl::cpu::fft {

// One planar vector, to a table of complex numbers.
template <class Append>
void append_planar(std::span<const std::complex<double>> lanes, const Append& append) {
  for (size_t lane = 0; lane < lanes.size(); lane += 2) append({lanes[lane].real(), lanes[lane + 1].real()});
  for (size_t lane = 0; lane < lanes.size(); lane += 2) append({lanes[lane].imag(), lanes[lane + 1].imag()});
}

// The cosines and sines of the general odd radix.
const std::byte* odd_radix_roots(Builder& builder, int64_t points, int outputs);

// For an interleaved pass down `length` rows, one for all lanes; and for a transposing one, one for each.
const std::byte* pass_twiddles(Builder& builder, int64_t length, int64_t points, bool inverse, double scale);
const std::byte* lane_twiddles(Builder& builder, const KernelSet& set, int64_t length, int64_t points, bool inverse,
                               double scale);

// Each block of a planar pass continues one bin of the passes before it, and those of neighbouring blocks are `step`
// apart. In a line it continues `columns` consecutive ones, in its lanes.
struct Bins {
  int64_t blocks, step = 1, columns = 1;
};

// For a planar pass that makes `length` bins.
const std::byte* input_twiddles(Builder& builder, const KernelSet& set, int64_t length, int64_t points,
                                const Bins& bins, bool inverse, double scale);

}  // namespace sheaf::impl::cpu::fft
