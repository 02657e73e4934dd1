#include "backends/common/product/portable.hpp"
#include "backends/cpu/cpu_backend.hpp"

namespace sheaf::impl::cpu {

template <>
Implementations<ProductProblem> implementations() {
  static constexpr Implementation<ProductProblem> kList[] = {kPortableProduct};
  return kList;
}

}  // namespace sheaf::impl::cpu
