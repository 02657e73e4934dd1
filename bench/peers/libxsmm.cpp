#include <libxsmm.h>

#include "bench/peers/linear_loops.hpp"
#include "bench/peers/parallel.hpp"
#include "bench/peers/peer.hpp"

namespace bench {
namespace {

// libxsmm is column-major.
class Xsmm final : public Peer {
 public:
  explicit Xsmm(int threads) : threads_(threads) { libxsmm_init(); }

  std::string version() const override { return std::string(LIBXSMM_VERSION " ") + libxsmm_get_target_arch(); }

  Offers matrix(const MatrixCase& matrix) override {
    if (!matrix.transposes || matrix.conjugates || matrix.adds || matrix.scaled) return {};
    if (matrix.in_place && matrix.rows != matrix.cols) return {};
    return with_blas_type(matrix.type, [&]<class T>(T) { return offers<T>(matrix); });
  }

  // It generates kernels for real types and an A that is not transposed. A Gram matrix is computed whole.
  Offers product(const ProductCase& product) override {
    if (product.adjoint_a || is_complex(product.type)) return {};
    return product.type == Type::f32 ? products<float>(product, libxsmm_smmdispatch)
                                     : products<double>(product, libxsmm_dmmdispatch);
  }

 private:
  template <class T, class Dispatch>
  Offers products(const ProductCase& product, Dispatch* dispatch) const {
    if (std::max({product.rows, product.cols, product.depth}) > 128) return {};
    const int m = narrow(product.rows), n = narrow(product.cols), k = narrow(product.depth),
              ldb = narrow(product.b_rows());
    const T alpha = 1, beta = product.adds ? 1 : 0;
    const int flags = product.adjoint_b ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE;
    const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    const auto generated = dispatch(m, n, k, &m, &ldb, &m, &alpha, &beta, &flags, &prefetch);
    if (generated == nullptr) return {};
    return {{"libxsmm:jit", [=, threads = threads_] {
               return for_each_product<T>(product, threads, [=](const T* a, const T* b, T* c) { generated(a, b, c); });
             }}};
  }

  template <class T>
  Offers offers(const MatrixCase& matrix) const {
    Offers result{{"libxsmm:loop", [matrix, threads = threads_] { return transposition<T>(matrix, threads); }}};
    if (matrix.in_place || matrix.elements() > kLargestGenerated) return result;
    const auto m = static_cast<unsigned>(matrix.cols);
    const auto n = static_cast<unsigned>(matrix.rows);
    libxsmm_descriptor_blob blob;
    const libxsmm_xtransfunction generated =
        libxsmm_dispatch_trans(libxsmm_trans_descriptor_init(&blob, sizeof(T), m, n, n));
    if (generated == nullptr) return result;
    result.push_back({"libxsmm:jit", [=, threads = threads_] {
                        return for_each_matrix<T>(matrix, threads,
                                                  [=](const T* a, const T*, T* c) { generated(a, &m, c, &n); });
                      }});
    return result;
  }

  template <class T>
  static Kernel transposition(const MatrixCase& matrix, int threads) {
    narrow(matrix.elements());
    const int m = narrow(matrix.cols);
    const int n = narrow(matrix.rows);
    if (matrix.in_place) {
      return for_each_matrix<T>(matrix, threads,
                                [=](const T*, const T*, T* c) { libxsmm_itrans(c, sizeof(T), m, n, m); });
    }
    if (matrix.count > 1 || threads == 1 || matrix.elements() <= kLargestGenerated) {
      return for_each_matrix<T>(matrix, threads,
                                [=](const T* a, const T*, T* c) { libxsmm_otrans(c, a, sizeof(T), m, n, m, n); });
    }
    return [=](const Operands& data) {
      in_parallel(threads, threads, [&](int64_t first, int64_t last, int) {
        for (auto part = static_cast<int>(first); part < last; ++part) {
          libxsmm_otrans_thread(data[2], data[0], sizeof(T), m, n, m, n, part, threads);
        }
      });
    };
  }

  static constexpr int64_t kLargestGenerated = 128 * 128;
  int threads_;
};

}  // namespace
}  // namespace bench

bench::Peer* sheaf_bench_make_peer(const char* /*library*/, const bench::PeerSettings& settings) {
  return new bench::Xsmm(settings.threads);
}
