#pragma once

#include "bench/peers/peer.hpp"

// The cases around a Cholesky factor, by a library with BLAS and LAPACK.
namespace bench {

class Library;

// A call for each matrix.
Kernel blas_loop(const Library& library, const FactorCase& factor, int threads);
Kernel blas_loop(const Library& library, const ProductCase& product, int threads);

// Those loops, and MKL's batched, compact and generated routines.
Offers mkl_offers(const Library& mkl, const FactorCase& factor, int threads);
Offers mkl_offers(const Library& mkl, const ProductCase& product, int threads);

}  // namespace bench
