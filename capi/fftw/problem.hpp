// The one description that each of FFTW's planners reduces to, for either precision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sheaf.h"

namespace sheaf::fftw {

enum class Transform { forward, backward, real_to_complex, complex_to_real, real_to_real };

// The values are those of fftw_r2r_kind.
enum class RealKind { r2hc, hc2r, dht, redft00, redft01, redft10, redft11, rodft00, rodft01, rodft10, rodft11 };

// Strides count elements of each side's own type, and scalars if the arrays are split.
struct Dimension {
  int64_t length, in_stride, out_stride;
  RealKind kind = RealKind::r2hc;  // only of an axis of a real-to-real transform
};
using Dimensions = std::vector<Dimension>;

// The second pointer of a side is to its imaginary parts, if those are an array of their own.
struct Arrays {
  void* in[2];
  void* out[2];
};

struct Problem {
  Transform transform;
  int32_t precision;  // SHEAF_F32 or SHEAF_F64
  Dimensions axes;    // the transformed dimensions; a real DFT halves the last
  Dimensions loops;   // the batch
  bool split = false;
  bool in_place = false;
  bool destroy_input = false;
  // Where both split sides turned out to be interleaved arrays, the pointer of each that comes first in memory.
  int leading_part = 0;

  bool complex_in() const { return transform != Transform::real_to_complex && transform != Transform::real_to_real; }
  bool complex_out() const { return transform != Transform::complex_to_real && transform != Transform::real_to_real; }
  int64_t scalar_bytes() const { return precision == SHEAF_F32 ? 4 : 8; }

  // The loops and then the axes, with the lengths that they have in the output.
  Dimensions output_dimensions() const;
};

// Planning throws this for a problem that gets a null plan.
struct Unplannable {};

// What every planner is told, whichever way it gives the dimensions.
struct Request {
  Transform transform;
  Arrays arrays;
  unsigned flags;
  bool split = false;
  const int* kinds = nullptr;  // one for each axis of a real-to-real transform
  // The legacy Fortran calls list their kinds from the last axis to the first. So they do their extents, except in the
  // guru interface.
  bool reversed = false;
};

inline Request complex_dft(void* in, void* out, int sign, unsigned flags) {
  return {sign == -1 ? Transform::forward : Transform::backward, {{in}, {out}}, flags};
}
inline Request r2c(void* in, void* out, unsigned flags) { return {Transform::real_to_complex, {{in}, {out}}, flags}; }
inline Request c2r(void* in, void* out, unsigned flags) { return {Transform::complex_to_real, {{in}, {out}}, flags}; }
inline Request r2r(void* in, void* out, const int* kinds, unsigned flags) {
  return {Transform::real_to_real, {{in}, {out}}, flags, false, kinds};
}
inline Request split_dft(void* in_re, void* in_im, void* out_re, void* out_im, unsigned flags) {
  return {Transform::forward, {{in_re, in_im}, {out_re, out_im}}, flags, true};
}
inline Request split_r2c(void* in, void* out_re, void* out_im, unsigned flags) {
  return {Transform::real_to_complex, {{in}, {out_re, out_im}}, flags, true};
}
inline Request split_c2r(void* in_re, void* in_im, void* out, unsigned flags) {
  return {Transform::complex_to_real, {{in_re, in_im}, {out}}, flags, true};
}

// The dimensions as the advanced interface gives them. The defaults are those of the basic interface.
struct Advanced {
  struct Side {
    const int* embed = nullptr;
    int stride = 1, distance = 0;
  };
  int rank;
  const int* n;
  int howmany = 1;
  Side in = {}, out = {};
};

// The dimensions as the guru interface gives them: entry i of each list is at index i*step.
template <class Integer>
struct Guru {
  struct List {
    int rank;
    const Integer *lengths, *in_strides, *out_strides;
    int step;
  };
  List axes, loops;
};

// These check the problem, and leave out the dimensions that change nothing.
Problem problem_of(int32_t precision, const Request& request, const Advanced& shape);
template <class Integer>
Problem problem_of(int32_t precision, const Request& request, const Guru<Integer>& shape);

}  // namespace sheaf::fftw
