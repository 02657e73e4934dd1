// Plain loops that every backend runs from this one source: the host place after place, and CUDA with a thread for each
// place. They are the small steps between the child plans of a composed plan, and the last resort of a product.
//
// A loop has a `type`, its `places`, and a function `run` that does the work of one place, for the Number of that type.
#pragma once

#include <cmath>
#include <cstdint>
#include <variant>

#include "backends/common/loops/elements.hpp"
#include "backends/common/product/problem.hpp"

namespace sheaf::impl {

// Adds a real number to each diagonal. A place is one row of a matrix.
struct ShiftLoop {
  ElementType type;
  Places places;
  BatchView a, shift;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    N::real_at(a.at(place.item, place.row, place.row)) += N::real_at(shift.at(place.item));
  }
};

// A place is one factor. The logarithms are summed in double precision, whatever the type.
struct LogDeterminantLoop {
  ElementType type;
  Places places;
  int64_t order;
  BatchView factor, out;
  const int32_t* info;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    const bool failed = has_failed(info, place.item);
    double sum = failed ? NAN : 0;
    for (int64_t i = 0; i < order && !failed; ++i) {
      sum += std::log(std::fabs(static_cast<double>(N::real_at(factor.at(place.item, i, i)))));
    }
    N::real_at(out.at(place.item)) = static_cast<typename N::Part>(2 * sum);
  }
};

// A place is one column of X, whose squared norm goes to that column of `out`.
struct SquaredNormLoop {
  ElementType type;
  Places places;
  int64_t rows;
  BatchView x, out;
  const int32_t* info;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    const bool failed = has_failed(info, place.item);
    typename N::Part sum = failed ? NAN : 0;
    for (int64_t i = 0; i < rows && !failed; ++i) sum += N::load(x.at(place.item, i, place.col)).norm();
    N::real_at(out.at(place.item, 0, place.col)) = sum;
  }
};

// Writes identity matrices. A place is one element.
struct IdentityLoop {
  ElementType type;
  Places places;
  BatchView out;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    N{static_cast<typename N::Part>(place.row == place.col)}.store(out.at(place.item, place.row, place.col));
  }
};

// Fills the failed matrices with NaN, or their lower triangles. A place is one element.
struct MarkFailedLoop {
  ElementType type;
  Places places;
  BatchView out;
  bool whole;
  const int32_t* info;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    if (!has_failed(info, place.item) || (!whole && place.row < place.col)) return;
    N{NAN, NAN}.store(out.at(place.item, place.row, place.col));
  }
};

// What the two loops below share: the update of one element of the C of a ProductProblem.
struct ProductOutput {
  BatchView c;
  ProductShape shape;
  ProductScalar alpha, beta;
  const int32_t* info;

  SHEAF_HOST_DEVICE bool is_triangle() const {
    return shape == ProductShape::lower_c || shape == ProductShape::mirrored_c;
  }
  SHEAF_HOST_DEVICE bool wants(Place place) const {
    return !has_failed(info, place.item) && !(is_triangle() && place.row < place.col);
  }

  template <class N>
  SHEAF_HOST_DEVICE void update(Place place, N product) const {
    char* element = c.at(place.item, place.row, place.col);
    const bool is_real = is_triangle() && place.row == place.col;
    N value = scaled(product, alpha);
    if (!beta.is_zero()) value = value + scaled(is_real ? N{N::real_at(element)} : N::load(element), beta);
    if (is_real) value.im = 0;
    value.store(element);
    if (shape == ProductShape::mirrored_c && !is_real) value.conjugated().store(c.at(place.item, place.col, place.row));
  }

  template <class N>
  static SHEAF_HOST_DEVICE N scaled(N value, ProductScalar factor) {
    using T = typename N::Part;
    return factor.im == 0 ? value * static_cast<T>(factor.re)
                          : value * N{static_cast<T>(factor.re), static_cast<T>(factor.im)};
  }
};

// A whole ProductProblem. A place is one element of C.
struct ProductLoop {
  ElementType type;
  Places places;
  int64_t depth;
  BatchView a, b;
  bool conjugate_a, conjugate_b;
  ProductOutput out;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    if (!out.wants(place)) return;
    N sum;
    if (depth > 0) {
      const char* row = a.at(place.item, place.row, 0);
      const char* col = b.at(place.item, 0, place.col);
      const int64_t end = out.shape == ProductShape::lower_a ? place.row + 1 : depth;
      for (int64_t k = out.shape == ProductShape::upper_a ? place.row : 0; k < end; ++k) {
        sum = sum + N::load(row + k * a.col, conjugate_a) * N::load(col + k * b.row, conjugate_b);
      }
    }
    out.update(place, sum);
  }
};

// The rest of a ProductProblem, after a vendor's library has computed A·B in scratch memory.
struct ProductUpdateLoop {
  ElementType type;
  Places places;
  BatchView product;
  ProductOutput out;

  template <class N>
  SHEAF_HOST_DEVICE void run(Place place) const {
    if (out.wants(place)) out.update(place, N::load(product.at(place.item, place.row, place.col)));
  }
};

// What Backend::run_loop takes.
struct PortableLoop {
  std::variant<ShiftLoop, LogDeterminantLoop, SquaredNormLoop, IdentityLoop, MarkFailedLoop, ProductLoop,
               ProductUpdateLoop>
      loop;
};

}  // namespace sheaf::impl
