#include "bench/peers/lapack.hpp"
#include "bench/peers/linear_blas.hpp"
#include "bench/peers/loading.hpp"

namespace bench {
namespace {

class OpenBlas final : public Peer {
 public:
  explicit OpenBlas(int threads) : threads_(threads) {}

  std::string version() const override { return library_.get<const char*()>("openblas_get_config")(); }

  BlasLibrary blas_library() override { return {"openblas", &library_, threads_}; }

  Offers matrix(const MatrixCase& matrix) override {
    // Unless the matrix is square, imatcopy allocates rows² elements, and exits if it cannot.
    if (matrix.in_place && matrix.rows > 16 * matrix.cols && matrix.rows > 4096) return {};
    return {{"openblas", [this, matrix] {
               return with_blas_type(matrix.type, [&]<class T>(T) { return matrix_loop<T>(matrix); });
             }}};
  }

  Offers cholesky(const CholeskyCase& cholesky) override {
    return batch_loop(cholesky.count, [this, cholesky] { return lapack_loop(library_, cholesky, threads_); });
  }
  Offers factor(const FactorCase& factor) override {
    return batch_loop(factor.count, [this, factor] { return blas_loop(library_, factor, threads_); });
  }
  Offers product(const ProductCase& product) override {
    return batch_loop(product.count, [this, product] { return blas_loop(library_, product, threads_); });
  }

 private:
  // OpenBLAS cannot see that it is called from a parallel loop, and must be told to start no threads of its own.
  Offers batch_loop(int64_t count, const std::function<Kernel()>& make_loop) const {
    if (threads_ == 1 || count == 1) return {{"openblas", make_loop}};
    auto* set_threads = library_.get<void(int)>("openblas_set_num_threads");
    return {{"openblas", [=, threads = threads_]() -> Kernel {
               return [=, loop = make_loop()](const Operands& data) {
                 set_threads(1);
                 loop(data);
                 set_threads(threads);
               };
             }}};
  }

  template <class T>
  Kernel matrix_loop(const MatrixCase& matrix) const {
    const T alpha = scalar_as<T>(matrix.alpha());
    const T beta = scalar_as<T>(matrix.beta());
    using Scalar = decltype(by_cblas_rule(alpha));
    const std::string prefix = "cblas_" + blas_letter(matrix.type);
    const int op = matrix.conjugates ? kConjTrans : matrix.transposes ? kTrans : kNoTrans;
    const int rows = narrow(matrix.rows);
    const int cols = narrow(matrix.cols);
    const int out_rows = narrow(matrix.out_rows());
    const int out_cols = narrow(matrix.out_cols());
    if (matrix.in_place) {
      auto* imatcopy = library_.get<void(int, int, int, int, Scalar, T*, int, int)>(prefix + "imatcopy");
      return for_each_matrix<T>(matrix, threads_, [=](const T*, const T*, T* c) {
        imatcopy(kRowMajor, op, rows, cols, by_cblas_rule(alpha), c, cols, out_cols);
      });
    }
    auto* omatcopy = library_.get<void(int, int, int, int, Scalar, const T*, int, T*, int)>(prefix + "omatcopy");
    auto* geadd = library_.get<void(int, int, int, Scalar, const T*, int, Scalar, T*, int)>(prefix + "geadd");
    return for_each_matrix<T>(matrix, threads_, [=, adds = matrix.adds, one = T(1)](const T* a, const T* b, T* c) {
      omatcopy(kRowMajor, op, rows, cols, by_cblas_rule(alpha), a, cols, c, out_cols);
      if (adds) geadd(kRowMajor, out_rows, out_cols, by_cblas_rule(beta), b, out_cols, by_cblas_rule(one), c, out_cols);
    });
  }

  Library library_{{"libopenblas.so.0"}};
  int threads_;
};

}  // namespace

std::unique_ptr<Peer> make_openblas(const PeerSettings& settings) {
  return std::make_unique<OpenBlas>(settings.threads);
}

}  // namespace bench
