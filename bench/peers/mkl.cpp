#include <algorithm>
#include <cctype>

#include "bench/peers/fft_loops.hpp"
#include "bench/peers/lapack.hpp"
#include "bench/peers/linear_blas.hpp"
#include "bench/peers/loading.hpp"
#include "bench/peers/mkl_compact.hpp"
#include "bench/text.hpp"

namespace bench {
namespace {

// The values of mkl_dfti.h and mkl_service.h.
enum DftiParameter {
  kForwardScale = 4,
  kBackwardScale = 5,
  kNumberOfTransforms = 7,
  kConjugateEvenStorage = 10,
  kPlacement = 11,
  kInputStrides = 12,
  kOutputStrides = 13,
  kInputDistance = 14,
  kOutputDistance = 15,
  kThreadLimit = 27,
};
enum { kComplex = 32, kReal = 33, kSingle = 35, kDouble = 36, kComplexComplex = 39, kInPlace = 43, kNotInPlace = 44 };
enum { kLp64Interface = 0, kSequentialLayer = 1, kGnuLayer = 3 };

Library open_mkl() {
  const char* root = std::getenv("MKLROOT");
  const std::string folder = root == nullptr ? "" : std::string(root) + "/lib/";
  return Library({folder + "libmkl_rt.so.2", folder + "libmkl_rt.so", folder + "intel64/libmkl_rt.so"});
}

template <class T>
Kernel compact_cholesky(const Library& mkl, const CholeskyCase& cholesky, int threads) {
  const int n = narrow(cholesky.order), columns = narrow(cholesky.right_sides);
  const int triangle = cholesky.upper ? kUpper : kLower;
  const Compact<T> routines(mkl, cholesky.type, cholesky.count, {{{n, n}, {n, columns}}}, threads);
  return [=, compact = routines, one = T(1)](const Operands& data) mutable {
    compact.for_each_group([&](auto& group) {
      group.pack(0, group.in(0, data[0]));
      if (cholesky.factors) {
        int info = 0;
        compact.potrf(kColMajor, triangle, n, group.packed(0), n, &info, compact.format, group.count);
        std::fill_n(static_cast<int32_t*>(data[2]) + group.first, group.count, info);
        group.unpack(0, group.in(0, data[0]));
      }
      if (!cholesky.solves()) return;
      group.pack(1, group.in(1, data[1]));
      for (const bool adjoint : {cholesky.upper, !cholesky.upper}) {
        compact.trsm(kColMajor, kLeft, triangle, cblas_op(adjoint, cholesky.type), kNonUnit, n, columns,
                     by_cblas_rule(one), group.packed(0), n, group.packed(1), n, compact.format, group.count);
      }
      group.unpack(1, group.in(1, data[1]));
    });
  };
}

class Mkl final : public Peer {
 public:
  explicit Mkl(int threads) : threads_(threads) {
    library_.get<int(int)>("MKL_Set_Interface_Layer")(kLp64Interface);
    library_.get<int(int)>("MKL_Set_Threading_Layer")(threads == 1 ? kSequentialLayer : kGnuLayer);
    library_.get<void(int)>("MKL_Set_Num_Threads")(threads);
  }

  std::string version() const override {
    char text[256] = {};
    library_.get<void(char*, int)>("MKL_Get_Version_String")(text, sizeof text - 1);
    return std::string(trimmed(text));
  }

  Offers fft(const FftCase& fft) override {
    return {{"mkl", [this, fft] {
               if (fft.from.empty() && bytes_of(fft.type) > 2) return plan(fft, threads_);
               return with_fft_loops(fft, threads_, true,
                                     [this](const FftCase& part, int threads) { return plan(part, threads); });
             }}};
  }

  FftLibrary fft_library() override {
    return {"mkl", [this](const FftCase& fft, int threads) { return plan(fft, threads); }, threads_, true};
  }
  BlasLibrary blas_library() override { return {"mkl", &library_, threads_}; }

  Offers matrix(const MatrixCase& matrix) override {
    return with_blas_type(matrix.type, [&]<class T>(T) {
      Offers offers{{"mkl:loop", [this, matrix] { return matrix_calls<T>(matrix, false); }}};
      // In place, the batched call wants room for a square around each matrix.
      if (matrix.count > 1 && (!matrix.in_place || matrix.rows == matrix.cols)) {
        offers.push_back({"mkl:batch", [this, matrix] { return matrix_calls<T>(matrix, true); }});
      }
      return offers;
    });
  }

  Offers cholesky(const CholeskyCase& cholesky) override {
    Offers offers{{"mkl:loop", [this, cholesky] { return lapack_loop(library_, cholesky, threads_); }}};
    if (cholesky.count == 1) return offers;
    offers.push_back({"mkl:compact", [this, cholesky] {
                        return with_blas_type(cholesky.type, [&]<class T>(T) -> Kernel {
                          return compact_cholesky<T>(library_, cholesky, threads_);
                        });
                      }});
    return offers;
  }

  Offers factor(const FactorCase& factor) override { return mkl_offers(library_, factor, threads_); }
  Offers product(const ProductCase& product) override { return mkl_offers(library_, product, threads_); }

 private:
  // A descriptor has one batch axis: `inner` if there is one, with a loop over `count` around it.
  Kernel plan(const FftCase& fft, int threads) const {
    const auto check = [message = library_.get<const char*(long)>("DftiErrorMessage")](long status) {
      if (status != 0) throw std::runtime_error(message(status));
    };
    void* handle = nullptr;
    auto* create = library_.get<long(void**, int, int, long, ...)>("DftiCreateDescriptor");
    const int precision = fft.type == Type::f64 ? kDouble : kSingle;
    const int domain = fft.is_real() ? kReal : kComplex;
    check(fft.rank() == 1 ? create(&handle, precision, domain, 1, fft.lengths[0])
                          : create(&handle, precision, domain, fft.rank(), fft.lengths.data()));
    const std::shared_ptr<void> descriptor(
        handle, [release = library_.get<long(void**)>("DftiFreeDescriptor")](void* made) { release(&made); });

    const auto set = [&](DftiParameter parameter, auto value) {
      check(library_.get<long(void*, int, ...)>("DftiSetValue")(handle, parameter, value));
    };
    const auto set_side = [&](FftCase::Side side, DftiParameter strides, DftiParameter distance) {
      side.strides.insert(side.strides.begin(), 0);
      set(strides, side.strides.data());
      set(distance, fft.inner > 1 ? 1 : side.elements);
    };
    set_side(fft.in(), kInputStrides, kInputDistance);
    set_side(fft.out(), kOutputStrides, kOutputDistance);
    set(kNumberOfTransforms, fft.inner > 1 ? fft.inner : fft.count);
    set(kPlacement, fft.in_place ? kInPlace : kNotInPlace);
    if (fft.is_real()) set(kConjugateEvenStorage, kComplexComplex);
    set(fft.is_inverse() ? kBackwardScale : kForwardScale, fft.scale());
    set(kThreadLimit, long{threads});
    check(library_.get<long(void*)>("DftiCommitDescriptor")(handle));

    auto* compute =
        library_.get<long(void*, void*, ...)>(fft.is_inverse() ? "DftiComputeBackward" : "DftiComputeForward");
    return [=, calls = fft.inner > 1 ? fft.count : 1, in_step = fft.in().bytes,
            out_step = fft.out().bytes](const Operands& data) {
      for (int64_t call = 0; call < calls; ++call) {
        compute(descriptor.get(), static_cast<char*>(data[0]) + call * in_step,
                static_cast<char*>(data[1]) + call * out_step);
      }
    };
  }

  template <class T>
  Kernel matrix_calls(const MatrixCase& matrix, bool batched) const {
    const std::string name = format("MKL_%c%s%s", std::toupper(blas_letter(matrix.type)[0]),
                                    matrix.adds       ? "omatadd"
                                    : matrix.in_place ? "imatcopy"
                                                      : "omatcopy",
                                    batched ? "_batch_strided" : "");
    // The arguments below have exactly the types of the function's parameters.
    const auto call = [function = library_.get<void>(name)]<class... Arguments>(Arguments... arguments) {
      reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
    };
    const char op = matrix.conjugates ? 'C' : matrix.transposes ? 'T' : 'N';
    const T alpha = scalar_as<T>(matrix.alpha());
    const T beta = scalar_as<T>(matrix.beta());
    const size_t rows = matrix.rows;
    const size_t cols = matrix.cols;
    const size_t out_rows = matrix.out_rows();
    const size_t out_cols = matrix.out_cols();
    if (!batched) {
      return for_each_matrix<T>(matrix, threads_, [=](const T* a, const T* b, T* c) {
        if (matrix.adds) return call('R', op, 'N', out_rows, out_cols, alpha, a, cols, beta, b, out_cols, c, out_cols);
        if (matrix.in_place) return call('R', op, rows, cols, alpha, c, cols, out_cols);
        call('R', op, rows, cols, alpha, a, cols, c, out_cols);
      });
    }
    return [=, step = rows * cols, count = static_cast<size_t>(matrix.count)](const Operands& data) {
      const auto [a, b, c] = data;
      if (matrix.adds) {
        return call('R', op, 'N', out_rows, out_cols, alpha, a, cols, step, beta, b, out_cols, step, c, out_cols, step,
                    count);
      }
      if (matrix.in_place) return call('R', op, rows, cols, alpha, c, cols, out_cols, step, count);
      call('R', op, rows, cols, alpha, a, cols, step, c, out_cols, step, count);
    };
  }

  Library library_ = open_mkl();
  int threads_;
};

}  // namespace

std::unique_ptr<Peer> make_mkl(const PeerSettings& settings) { return std::make_unique<Mkl>(settings.threads); }

}  // namespace bench
