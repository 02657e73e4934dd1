#pragma once

#include "backends/common/batch_arguments.hpp"
#include "backends/common/matrix/request.hpp"
#include "backends/common/product/problem.hpp"

namespace sheaf::impl {

// A checked product descriptor. A and B have had their `op` applied.
struct ProductRequest {
  MatrixRequest::Source a, b;
  CheckedBatch c;
  ProductShape shape = ProductShape::general;
  // An upper triangle of C is the lower one of Cᵀ = Bᵀ·Aᵀ, so the problem is that product.
  bool transposed = false;

  ProductProblem problem() const;
};

ProductRequest checked_request(const sheaf_product_desc* desc);

}  // namespace sheaf::impl
