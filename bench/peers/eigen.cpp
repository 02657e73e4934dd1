#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <utility>

#include "bench/peers/eigen_module.hpp"
#include "bench/peers/linear_loops.hpp"
#include "bench/peers/parallel.hpp"
#include "bench/peers/peer.hpp"

namespace bench {
namespace {

// Every fixed size costs seconds to compile, for each type.
#ifdef SHEAF_BENCH_EIGEN_IN_FULL
using MatrixSizes = std::integer_sequence<int, 3, 4, 8, 16, 32>;
using CholeskySizes = std::integer_sequence<int, 2, 3, 4, 6, 8, 12, 16>;
using FactorSizes = std::integer_sequence<int, 2, 3, 4, 8>;
using ProductSizes = std::integer_sequence<int, 2, 3, 4, 8, 16>;
template <class T>
constexpr bool kIsCompiled = true;
#else
using MatrixSizes = std::integer_sequence<int, 4>;
using CholeskySizes = MatrixSizes;
using FactorSizes = MatrixSizes;
using ProductSizes = MatrixSizes;
template <class T>
constexpr bool kIsCompiled = std::is_same_v<T, double>;
#endif

// Column-major, so a row-major matrix appears with its extents swapped.
template <class T, int N>
using Square = Eigen::Matrix<T, N, N>;

template <class T, int N>
Kernel matrix_loop(const MatrixCase& matrix, int threads) {
  using In = Eigen::Map<const Square<T, N>>;
  using Out = Eigen::Map<Square<T, N>>;
  const T alpha = scalar_as<T>(matrix.alpha());
  const T beta = scalar_as<T>(matrix.beta());
  const int64_t m = matrix.cols;
  const int64_t n = matrix.rows;
  const auto loop = [&](const auto& run) { return for_each_matrix<T>(matrix, threads, run); };
  if (matrix.in_place && m == n) return loop([=](const T*, const T*, T* c) { Out(c, n, n).transposeInPlace(); });
  if constexpr (N == Eigen::Dynamic) {
    if (matrix.in_place)
      return loop([=](const T* a, const T*, T* c) { Out(c, n, m) = In(a, m, n).transpose().eval(); });
    if (!matrix.transposes) {
      if (!matrix.adds) return loop([=](const T* a, const T*, T* c) { Out(c, m, n) = alpha * In(a, m, n); });
      return loop([=](const T* a, const T* b, T* c) { Out(c, m, n) = alpha * In(a, m, n) + beta * In(b, m, n); });
    }
  }
  if (matrix.adds) {
    return loop(
        [=](const T* a, const T* b, T* c) { Out(c, n, m) = alpha * In(a, m, n).transpose() + beta * In(b, n, m); });
  }
  if (matrix.scaled) return loop([=](const T* a, const T*, T* c) { Out(c, n, m) = alpha * In(a, m, n).transpose(); });
  if constexpr (kIsComplex<T>) {
    if (matrix.conjugates) return loop([=](const T* a, const T*, T* c) { Out(c, n, m) = In(a, m, n).adjoint(); });
  }
  return loop([=](const T* a, const T*, T* c) { Out(c, n, m) = In(a, m, n).transpose(); });
}

// The factorization is the one that Eigen::LLT calls, without the norm that it also computes.
template <class T, int N>
int32_t factorize(T* a, int64_t n) {
  using Factorization = Eigen::internal::llt_inplace<T, Eigen::Lower>;
  Eigen::Map<Square<T, N>> matrix(a, n, n);
  if constexpr (N == Eigen::Dynamic) {
    return static_cast<int32_t>(Factorization::blocked(matrix) + 1);
  } else {
    return static_cast<int32_t>(Factorization::unblocked(matrix) + 1);
  }
}

// Calls `substitute` with B as a whole, or at a fixed size with each column, for which Eigen unrolls the work.
template <class T, int N, class Substitute>
void with_right_sides(T* b, int64_t n, int64_t columns, const Substitute& substitute) {
  if constexpr (N == Eigen::Dynamic) {
    if (columns > 1) return substitute(Eigen::Map<Square<T, N>>(b, n, columns));
  }
  for (int64_t column = 0; column < columns; ++column)
    substitute(Eigen::Map<Eigen::Matrix<T, N, 1>>(b + column * n, n));
}

template <class T, int N>
Kernel cholesky_loop(const CholeskyCase& cholesky, int threads) {
  const int64_t n = cholesky.order;
  const auto solve = [=, columns = cholesky.right_sides](const T* a, T* b) {
    const Eigen::Map<const Square<T, N>> lower(a, n, n);
    with_right_sides<T, N>(b, n, columns, [&](auto right_side) {
      lower.template triangularView<Eigen::Lower>().solveInPlace(right_side);
      lower.adjoint().template triangularView<Eigen::Upper>().solveInPlace(right_side);
    });
  };
  return for_each_system<T>(
      cholesky, threads, [=](T* a) { return factorize<T, N>(a, n); }, solve);
}

template <class T, int N>
Kernel factor_loop(const FactorCase& factor, int threads) {
  const int64_t n = factor.order;
  const auto substitute = [=](const T* a, T* b, int64_t columns, bool adjoint) {
    const auto lower = Eigen::Map<const Square<T, N>>(a, n, n);
    with_right_sides<T, N>(b, n, columns, [&](auto right_side) {
      if (adjoint) return lower.adjoint().template triangularView<Eigen::Upper>().solveInPlace(right_side);
      lower.template triangularView<Eigen::Lower>().solveInPlace(right_side);
    });
  };
  // Eigen has no potri: its users solve for an identity matrix.
  const auto invert = [=](T* a) {
    Square<T, N> inverse = Square<T, N>::Identity(n, n);
    for (const bool adjoint : {false, true}) substitute(a, inverse.data(), n, adjoint);
    Eigen::Map<Square<T, N>>(a, n, n) = inverse;
  };
  return for_each_factor<T>(
      factor, threads, [=](T* a) { return factorize<T, N>(a, n); },
      [=](const T* a, T* b) { substitute(a, b, factor.right_sides, factor.adjoint); }, invert);
}

// A Gram matrix is computed whole. At a fixed size, the product that goes coefficient by coefficient is the faster one.
template <class T, int N>
Kernel product_loop(const ProductCase& product, int threads) {
  const auto loop = [&](const auto& op_a, const auto& op_b) {
    return for_each_product<T>(product, threads, [=](const T* a, const T* b, T* c) {
      const Eigen::Map<const Square<T, N>> left(a, product.a_rows(), product.a_cols());
      const Eigen::Map<const Square<T, N>> right(b, product.b_rows(), product.b_cols());
      Eigen::Map<Square<T, N>> out(c, product.rows, product.cols);
      const auto assign = [&](const auto& result) { product.adds ? out.noalias() += result : out.noalias() = result; };
      if constexpr (N == Eigen::Dynamic) {
        assign(op_a(left) * op_b(right));
      } else {
        assign(op_a(left).lazyProduct(op_b(right)));
      }
    });
  };
  const auto plain = [](const auto& matrix) { return matrix; };
  const auto adjoint = [](const auto& matrix) { return matrix.adjoint(); };
  return product.adjoint_a ? loop(adjoint, plain) : product.adjoint_b ? loop(plain, adjoint) : loop(plain, plain);
}

// `loop(type, size)` makes the kernel; `size` is a constant, or Eigen::Dynamic. Without FixedComplex, complex types get
// only dynamic sizes: with a factor their fixed ones are slow to compile, and another peer is faster.
template <bool FixedComplex = true, int... Sizes, class Loop>
Offers offers(Type type, int64_t size, std::integer_sequence<int, Sizes...> /*sizes*/, const Loop& loop) {
  Offers result;
  with_blas_type(type, [&]<class T>(T) {
    if constexpr (kIsCompiled<T>) {
      const auto offer = [&](const char* name, auto constant) {
        result.push_back({name, [=] { return loop(T(), constant); }});
      };
      if constexpr (FixedComplex || !kIsComplex<T>) {
        ((size == Sizes ? offer("eigen:fixed", std::integral_constant<int, Sizes>()) : void()), ...);
      }
      offer("eigen:dynamic", std::integral_constant<int, Eigen::Dynamic>());
    }
  });
  return result;
}

class EigenPeer final : public Peer {
 public:
  explicit EigenPeer(int threads) : threads_(threads) { Eigen::setNbThreads(1); }

  std::string version() const override { return eigen_version(); }

  Offers matrix(const MatrixCase& matrix) override {
    if (matrix.in_place ? matrix.scaled || matrix.conjugates : matrix.scaled && matrix.conjugates) return {};
    return offers(matrix.type, matrix.transposes && matrix.rows == matrix.cols ? matrix.rows : 0, MatrixSizes(),
                  [matrix, threads = threads_]<class T, class Size>(T, Size) {
                    return matrix_loop<T, Size::value>(matrix, threads);
                  });
  }

  Offers cholesky(const CholeskyCase& cholesky) override {
    if (cholesky.upper) return {};
    return offers(cholesky.type, cholesky.order, CholeskySizes(),
                  [cholesky, threads = threads_]<class T, class Size>(T, Size) {
                    return cholesky_loop<T, Size::value>(cholesky, threads);
                  });
  }

  Offers factor(const FactorCase& factor) override {
    return offers<false>(factor.type, factor.order, FactorSizes(),
                         [factor, threads = threads_]<class T, class Size>(T, Size) {
                           return factor_loop<T, Size::value>(factor, threads);
                         });
  }

  Offers product(const ProductCase& product) override {
    if (product.adjoint_a && product.adjoint_b) return {};
    const bool is_square = product.rows == product.cols && product.rows == product.depth;
    return offers(product.type, is_square ? product.rows : 0, ProductSizes(),
                  [product, threads = threads_]<class T, class Size>(T, Size) {
                    return product_loop<T, Size::value>(product, threads);
                  });
  }

 private:
  int threads_;
};

}  // namespace
}  // namespace bench

bench::Peer* sheaf_bench_make_peer(const char* /*library*/, const bench::PeerSettings& settings) {
  return new bench::EigenPeer(settings.threads);
}
