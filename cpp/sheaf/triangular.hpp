#pragma once

#include <cstdint>

#include "sheaf/cholesky.hpp"
#include "sheaf/matrix.hpp"

namespace sheaf {

enum class Side : int32_t { left = SHEAF_LEFT, right = SHEAF_RIGHT };
enum class Diagonal : int32_t { non_unit = SHEAF_NON_UNIT_DIAGONAL, unit = SHEAF_UNIT_DIAGONAL };

struct TriangularOptions {
  MatrixBatch a = {}, b = {};
  Side side = Side::left;
  Triangle triangle = Triangle::lower;
  Op op = Op::none;
  Diagonal diagonal = Diagonal::non_unit;
  Flags flags = Flags::none;
};

// B = op(A)⁻¹·B from the left, or B·op(A)⁻¹ from the right, for a triangular A.
template <CholeskyElement T>
class TriangularPlan : public Plan {
 public:
  TriangularPlan(const Handle& handle, const TriangularOptions& options)
      : Plan(sheaf_triangular_plan_create, handle,
             sheaf_triangular_desc{sizeof(sheaf_triangular_desc), static_cast<uint32_t>(options.flags),
                                   static_cast<int32_t>(options.side), static_cast<int32_t>(options.triangle),
                                   static_cast<int32_t>(options.op), static_cast<int32_t>(options.diagonal),
                                   detail::typed<T>(options.a), detail::typed<T>(options.b)}),
        a_{reach(SHEAF_OPERAND_A), options.a.by_pointer},
        b_{reach(SHEAF_OPERAND_B), options.b.by_pointer},
        count_(options.a.count) {}

  void solve(Matrices<const T> a, Matrices<T> b, ConstInfo info = {}, const Launch& launch = {}) const {
    check(sheaf_triangular_solve(get(), a.origin("a", a_), b.origin("b", b_), detail::info_origin(info, count_),
                                 detail::CLaunch(launch).get()));
  }

 private:
  detail::BatchReach a_, b_;
  int64_t count_;
};

}  // namespace sheaf
