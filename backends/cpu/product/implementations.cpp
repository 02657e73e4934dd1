#include "backends/cpu/product/implementations.hpp"

#include "backends/common/product/portable.hpp"
#include "backends/cpu/cpu_backend.hpp"

namespace sheaf::impl::cpu {

template <>
Implementations<ProductProblem> implementations() {
  static constexpr Implementation<ProductProblem> kList[] = {
      {"product.blas", plan_blas_product},
      {"product.lanes", plan_lanes_product},
      {"product.blocked", plan_blocked_product},
      kPortableProduct,
  };
  return kList;
}

}  // namespace sheaf::impl::cpu
