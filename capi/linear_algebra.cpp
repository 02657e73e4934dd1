// The plans around the Cholesky factor: positive definite matrices, the triangular solve and the product.
#include "backends/common/cholesky/factor_operation.hpp"
#include "backends/common/product/operation.hpp"
#include "capi/plans.hpp"

namespace sheaf::impl {

static void require_addressable(const FactorRequest& request) {
  for (const CheckedBatch* batch :
       {&request.a, &request.b, &request.shift, &request.mean, &request.log_determinant, &request.quadratic_form}) {
    require_addressable(*batch);
  }
}

static void require_addressable(const ProductRequest& request) {
  require_addressable(request.a);
  require_addressable(request.b);
  require_addressable(request.c);
}

}  // namespace sheaf::impl

using namespace sheaf::impl;

sheaf_status sheaf_posdef_plan_create(sheaf_handle* handle, const sheaf_posdef_desc* desc, sheaf_plan** plan) {
  return create_plan<FactorOperation>(handle, desc, plan);
}

sheaf_status sheaf_triangular_plan_create(sheaf_handle* handle, const sheaf_triangular_desc* desc, sheaf_plan** plan) {
  return create_plan<FactorOperation>(handle, desc, plan);
}

sheaf_status sheaf_product_plan_create(sheaf_handle* handle, const sheaf_product_desc* desc, sheaf_plan** plan) {
  return create_plan<ProductOperation>(handle, desc, plan);
}

sheaf_status sheaf_posdef_execute(const sheaf_plan* plan, const sheaf_posdef_data* data, const sheaf_launch* launch) {
  return guarded([&] { plan_as<FactorOperation>(kPosdefKind, plan).execute(data, launch); });
}

sheaf_status sheaf_triangular_solve(const sheaf_plan* plan, const void* a, void* b, const int32_t* info,
                                    const sheaf_launch* launch) {
  return guarded([&] { plan_as<FactorOperation>(kTriangularKind, plan).solve(a, b, info, launch); });
}

sheaf_status sheaf_product_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a, const void* b,
                                   const sheaf_scalar* beta, void* c, const int32_t* info, const sheaf_launch* launch) {
  return guarded([&] { plan_as<ProductOperation>(kProductKind, plan).execute({alpha, beta, a, b, c, info}, launch); });
}
