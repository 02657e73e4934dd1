#pragma once

#include <cstdint>
#include <optional>

#include "sheaf/cholesky.hpp"
#include "sheaf/matrix.hpp"

namespace sheaf {

struct ProductOptions {
  MatrixBatch a = {}, b = {}, c = {};
  Op op_a = Op::none, op_b = Op::none;
  std::optional<Triangle> triangle_a = {};  // A is triangular
  std::optional<Triangle> triangle_c = {};  // C is Hermitian, and only this triangle of it is computed
  Flags flags = Flags::none;
};

// C = alpha·op_a(A)·op_b(B) + beta·C.
template <CholeskyElement T>
class ProductPlan : public Plan {
 public:
  ProductPlan(const Handle& handle, const ProductOptions& options)
      : Plan(sheaf_product_plan_create, handle,
             sheaf_product_desc{sizeof(sheaf_product_desc), static_cast<uint32_t>(options.flags),
                                static_cast<int32_t>(options.op_a), static_cast<int32_t>(options.op_b),
                                static_cast<int32_t>(options.triangle_a.value_or(Triangle{})),
                                static_cast<int32_t>(options.triangle_c.value_or(Triangle{})),
                                detail::typed<T>(options.a), detail::typed<T>(options.b), detail::typed<T>(options.c)}),
        a_{reach(SHEAF_OPERAND_A), options.a.by_pointer},
        b_{reach(SHEAF_OPERAND_B), options.b.by_pointer},
        c_{reach(SHEAF_OPERAND_C), options.c.by_pointer},
        count_(options.c.count) {}

  void execute(Scalar alpha, Matrices<const T> a, Matrices<const T> b, Scalar beta, Matrices<T> c, ConstInfo info = {},
               const Launch& launch = {}) const {
    check(sheaf_product_execute(get(), &alpha, detail::scaled_origin("a", alpha, a, a_),
                                detail::scaled_origin("b", alpha, b, b_), &beta, c.origin("c", c_),
                                detail::info_origin(info, count_), detail::CLaunch(launch).get()));
  }
  // C = op_a(A)·op_b(B).
  void execute(Matrices<const T> a, Matrices<const T> b, Matrices<T> c, ConstInfo info = {},
               const Launch& launch = {}) const {
    execute(1, a, b, 0, c, info, launch);
  }

 private:
  detail::BatchReach a_, b_, c_;
  int64_t count_;
};

}  // namespace sheaf
