#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "bench/linear_cases.hpp"
#include "bench/scalars.hpp"

namespace bench {

using Extents = std::vector<int64_t>;

inline int64_t product(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies<>());
}

// Whether no prime factor is above 7.
inline bool is_smooth(int64_t length) {
  for (const int prime : {2, 3, 5, 7}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

// An FFT's {in, out}, a matrix operation's {A, B, C} or a Cholesky solve's {A, B, info}.
using Operands = std::array<void*, 3>;
using Kernel = std::function<void(const Operands&)>;

enum class FftKind : uint8_t { forward, inverse, real_forward, real_inverse };

// Both arrays are dense and row-major, [count][extents...][inner]. A real inverse may destroy its input.
struct FftCase {
  FftKind kind = FftKind::forward;
  Type type = Type::f32;  // of the real scalars
  Extents lengths;
  Extents from;  // if given, the input is that of these lengths, to be cropped or padded
  int64_t count = 1;
  int64_t inner = 1;
  bool scaled = false;
  bool in_place = false;

  bool is_real() const { return kind == FftKind::real_forward || kind == FftKind::real_inverse; }
  bool is_inverse() const { return kind == FftKind::inverse || kind == FftKind::real_inverse; }
  bool is_plain() const { return from.empty() && !scaled && bytes_of(type) > 2; }
  int rank() const { return static_cast<int>(lengths.size()); }
  double scale() const { return scaled ? 1 / std::sqrt(static_cast<double>(product(lengths))) : 1; }

  // One side of one item.
  struct Side {
    Extents extents;
    Extents stored;   // the same, but with the padding of real rows in place
    Extents strides;  // in elements
    int64_t parts;    // scalars in an element
    int64_t elements;
    int64_t bytes;
  };
  Side in() const { return side(from.empty() ? lengths : from, kind != FftKind::real_forward); }
  Side out() const { return side(lengths, kind != FftKind::real_inverse); }

 private:
  Side side(Extents extents, bool complex) const {
    const int64_t bins = extents.back() / 2 + 1;
    if (is_real() && complex) extents.back() = bins;
    Side result{extents, extents, extents, complex ? 2 : 1, inner, 0};
    if (in_place && !complex) result.stored.back() = 2 * bins;
    for (int axis = rank() - 1; axis >= 0; --axis) {
      result.strides[axis] = result.elements;
      result.elements *= result.stored[axis];
    }
    result.bytes = result.elements * result.parts * bytes_of(type);
    return result;
  }
};

// A cosine or sine transform of one kind along every axis. Both arrays are [count][lengths...][inner].
struct DctCase {
  bool sine = false;
  int number = 2;  // of the type, 1 to 4
  Type type = Type::f32;
  Extents lengths;
  int64_t count = 1;
  int64_t inner = 1;
  bool in_place = false;

  int64_t elements() const { return product(lengths) * inner; }  // of one item
  int64_t item_bytes() const { return elements() * bytes_of(type); }
};

// C = alpha*op(A) + beta*B on dense row-major matrices; A is rows × cols. In place, C is A.
struct MatrixCase {
  Type type = Type::f32;
  int64_t rows = 1, cols = 1, count = 1;
  bool transposes = true;
  bool conjugates = false;  // only with a transposition
  bool adds = false;
  bool scaled = false;
  bool in_place = false;

  int64_t elements() const { return rows * cols; }
  int64_t out_rows() const { return transposes ? cols : rows; }
  int64_t out_cols() const { return transposes ? rows : cols; }

  // Products with these are exact, so every library must give the same bits.
  std::complex<double> alpha() const { return scaled || adds ? of_size(2) : 1; }
  std::complex<double> beta() const { return adds ? of_size(0.5) : 0; }

 private:
  std::complex<double> of_size(double size) const { return is_complex(type) ? std::complex<double>(0, size) : size; }
};

// Dense column-major matrices. A solve alone is given the factor in A.
struct CholeskyCase {
  Type type = Type::f32;
  int64_t order = 1, count = 1;
  int64_t right_sides = 0;
  bool factors = true;
  bool upper = false;
  bool interleaved = false;  // the batch is the innermost axis; peers are not asked then

  bool solves() const { return right_sides > 0; }
  int64_t a_elements() const { return order * order; }
  int64_t b_elements() const { return order * right_sides; }
};

}  // namespace bench
