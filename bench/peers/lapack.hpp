#pragma once

#include <string>

#include "bench/peers/library.hpp"
#include "bench/peers/parallel.hpp"
#include "bench/peers/peer.hpp"

namespace bench {

inline std::string blas_letter(Type type) {
  return type == Type::f32 ? "s" : type == Type::f64 ? "d" : type == Type::c32 ? "c" : "z";
}

// CBLAS's constants, which MKL's compact routines share.
enum {
  kRowMajor = 101,
  kColMajor,
  kNoTrans = 111,
  kTrans,
  kConjTrans,
  kUpper = 121,
  kLower,
  kNonUnit = 131,
  kLeft = 141
};

inline int cblas_op(bool adjoint, Type type) { return !adjoint ? kNoTrans : is_complex(type) ? kConjTrans : kTrans; }

// CBLAS takes a real scalar by value and a complex one by address.
template <class T>
auto by_cblas_rule(const T& scalar) {
  if constexpr (kIsComplex<T>) {
    return &scalar;
  } else {
    return scalar;
  }
}

// potrf and potrs on each matrix: what LAPACKE calls, without its scan for NaN.
inline Kernel lapack_loop(const Library& library, const CholeskyCase& cholesky, int threads) {
  const std::string letter = blas_letter(cholesky.type);
  auto* potrf = library.get<void(const char*, const int*, void*, const int*, int*, size_t)>(letter + "potrf_");
  auto* potrs =
      library.get<void(const char*, const int*, const int*, void*, const int*, void*, const int*, int*, size_t)>(
          letter + "potrs_");
  const char* triangle = cholesky.upper ? "U" : "L";
  const int n = narrow(cholesky.order);
  const int columns = narrow(cholesky.right_sides);
  const auto factor = [=](void* a) {
    int info = 0;
    potrf(triangle, &n, a, &n, &info, 1);
    return info;
  };
  const auto solve = [=](void* a, void* b) {
    int info = 0;
    potrs(triangle, &n, &columns, a, &n, b, &n, &info, 1);
  };
  return with_blas_type(cholesky.type,
                        [&]<class T>(T) { return for_each_system<T>(cholesky, threads, factor, solve); });
}

}  // namespace bench
