#pragma once

#include <cstdint>

#include "backends/common/element.hpp"
#include "backends/common/layout.hpp"
#include "backends/common/plan.hpp"
#include "backends/common/portable.hpp"

namespace sheaf::impl {

// A sheaf_scalar. Kernels do without sheaf.h, so that a new call does not rebuild them.
struct ProductScalar {
  double re = 0, im = 0;

  SHEAF_HOST_DEVICE bool is_zero() const { return re == 0 && im == 0; }
};

struct ProductOperands {
  // Alpha is zero only if the depth is. With a beta of zero, C is not read. A scalar without an imaginary part
  // multiplies as a real number.
  ProductScalar alpha, beta;
  const void* a;
  const void* b;
  void* c;
  const int32_t* info;  // The C of an item whose entry is not zero stays unchanged. Null says that all are good.
};

// Which parts of the matrices take part. The others may hold anything, and keep it.
enum class ProductShape : uint8_t {
  general,
  lower_a,  // A is square, and counts as zero above its diagonal.
  upper_a,  // A is square, and counts as zero below its diagonal.
  // C is square, and only its lower triangle is read and written. The scalars are real. The imaginary parts of the
  // diagonal are not read, and become zero.
  lower_c,
  mirrored_c,  // As lower_c, and then the upper triangle is written as the conjugate of the lower one.
};

// C = alpha·A·B + beta·C, where A is rows × depth and B is depth × cols. A request turns a transposition, and an upper
// triangle of C, into this by swapping strides. C shares no element with A or B.
struct ProductProblem {
  using Operands = ProductOperands;

  ElementType type;  // f32 or f64, real or complex
  int64_t count = 0, rows = 0, cols = 0;
  int64_t depth = 0;     // Zero only scales C, and A and B are null then.
  BatchStrides a, b, c;  // A and B may have any strides, zero too.
  ProductShape shape = ProductShape::general;
  bool conjugate_a = false, conjugate_b = false;  // Never set for a real type.

  // These matter only to a device, whose vendor library neither skips items nor takes misaligned complex numbers.
  bool may_have_info = true;
  bool complex_aligned = true;

  bool has_triangular_a() const { return shape == ProductShape::lower_a || shape == ProductShape::upper_a; }
  bool has_triangular_c() const { return shape == ProductShape::lower_c || shape == ProductShape::mirrored_c; }
};

using ProductPlan = Plan<ProductProblem>;

}  // namespace sheaf::impl
