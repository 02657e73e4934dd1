#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sheaf.h"

namespace sheaf::test {

using Exact = long double;
using Value = std::complex<Exact>;
using Values = std::vector<Value>;

inline constexpr Value kI{0, 1};
using Extents = std::vector<int64_t>;

int64_t product(const Extents& extents);
Extents dense_strides(const Extents& shape);  // row-major
// The offset of each element from the first, in row-major order of their indices.
Extents element_offsets(const Extents& shape, const Extents& strides);

// How a value is stored.
struct Format {
  int32_t precision = SHEAF_F32;
  bool complex = false;

  static Format of(int32_t dtype);

  int64_t scalar_bytes() const { return precision == SHEAF_F64 ? 8 : precision == SHEAF_F32 ? 4 : 2; }
  int64_t bytes() const { return scalar_bytes() * (complex ? 2 : 1); }
  int fraction_bits() const;
  int exponent_bias() const;
  Exact epsilon() const;
  Exact least() const;  // the smallest subnormal

  Value load(const std::byte* from) const;
  void store(std::byte* to, Value value) const;  // rounds to nearest even
  Value rounded(Value value) const;

  bool operator==(const Format&) const = default;
};

}  // namespace sheaf::test
