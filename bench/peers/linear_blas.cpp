#include "bench/peers/linear_blas.hpp"

#include "bench/peers/linear_loops.hpp"
#include "bench/peers/mkl_compact.hpp"

namespace bench {
namespace {

// Calls a routine with arguments that have exactly the types of its parameters.
class Routine {
 public:
  Routine(const Library& library, const char* prefix, Type type, const char* name)
      : address_(library.get<void>(prefix + blas_letter(type) + name)) {}

  template <class Result = void, class... Arguments>
  Result call(Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(address_)(arguments...);
  }

 private:
  void* address_;
};

// The arguments of gemm.
template <class T>
struct Gemm {
  explicit Gemm(const ProductCase& product)
      : op_a(cblas_op(product.adjoint_a, product.type)),
        op_b(cblas_op(product.adjoint_b, product.type)),
        m(narrow(product.rows)),
        n(narrow(product.cols)),
        k(narrow(product.depth)),
        lda(narrow(product.a_rows())),
        ldb(narrow(product.b_rows())),
        beta(product.adds ? 1 : 0) {}

  int op_a, op_b, m, n, k, lda, ldb;
  T alpha = 1, beta;
};

template <class T>
Kernel product_loop(const Library& library, const ProductCase& product, int threads) {
  const Gemm<T> g(product);
  if (product.gram) {
    const Routine herk(library, "cblas_", product.type, kIsComplex<T> ? "herk" : "syrk");
    return for_each_product<T>(product, threads, [=](const T* a, const T*, T* c) {
      herk.call(+kColMajor, +kLower, g.op_a, g.n, g.k, std::real(g.alpha), a, g.lda, std::real(g.beta), c, g.m);
    });
  }
  const Routine gemm(library, "cblas_", product.type, "gemm");
  return for_each_product<T>(product, threads, [=](const T* a, const T* b, T* c) {
    gemm.call(+kColMajor, g.op_a, g.op_b, g.m, g.n, g.k, by_cblas_rule(g.alpha), a, g.lda, b, g.ldb,
              by_cblas_rule(g.beta), c, g.m);
  });
}

template <class T>
Kernel batched_products(const Library& mkl, const ProductCase& product) {
  const Routine gemm(mkl, "cblas_", product.type, "gemm_batch_strided");
  return [=, g = Gemm<T>(product), count = narrow(product.count)](const Operands& data) {
    gemm.call(+kColMajor, g.op_a, g.op_b, g.m, g.n, g.k, by_cblas_rule(g.alpha), data[0], g.lda, g.m * g.k, data[1],
              g.ldb, g.k * g.n, by_cblas_rule(g.beta), data[2], g.m, g.m * g.n, count);
  };
}

template <class T>
Kernel generated_products(const Library& mkl, const ProductCase& product, int threads) {
  constexpr int kJitError = 2;  // A status of 1 gives a kernel that calls gemm.
  const Gemm<T> g(product);
  void* made = nullptr;
  if (Routine(mkl, "mkl_cblas_jit_create_", product.type, "gemm")
          .call<int>(&made, +kColMajor, g.op_a, g.op_b, g.m, g.n, g.k, by_cblas_rule(g.alpha), g.lda, g.ldb,
                     by_cblas_rule(g.beta), g.m) == kJitError) {
    throw std::runtime_error("no kernel was generated");
  }
  const std::shared_ptr<void> jitter(made, mkl.get<int(void*)>("mkl_jit_destroy"));
  using Generated = void (*)(void*, const T*, const T*, T*);
  const auto kernel = Routine(mkl, "mkl_jit_get_", product.type, "gemm_ptr").call<Generated>(made);
  return for_each_product<T>(product, threads, [=](const T* a, const T* b, T* c) { kernel(jitter.get(), a, b, c); });
}

template <class T>
Kernel compact_products(const Library& mkl, const ProductCase& product, int threads) {
  const Compact<T> routines(
      mkl, product.type, product.count,
      {{{product.a_rows(), product.a_cols()}, {product.b_rows(), product.b_cols()}, {product.rows, product.cols}}},
      threads);
  return [=, compact = routines, g = Gemm<T>(product)](const Operands& data) mutable {
    const auto multiply = [&](void* a, void* b, void* c, int count) {
      compact.gemm(kColMajor, g.op_a, g.op_b, g.m, g.n, g.k, by_cblas_rule(g.alpha), a, g.lda, product.gram ? a : b,
                   g.ldb, by_cblas_rule(g.beta), c, g.m, compact.format, count);
    };
    if (product.interleaved) return multiply(data[0], data[1], data[2], narrow(product.count));
    compact.for_each_group([&](auto& group) {
      group.pack(0, group.in(0, data[0]));
      if (!product.gram) group.pack(1, group.in(1, data[1]));
      if (product.adds) group.pack(2, group.in(2, data[2]));
      multiply(group.packed(0), group.packed(1), group.packed(2), group.count);
      group.unpack(2, group.in(2, data[2]));
    });
  };
}

template <class T>
Kernel factor_loop(const Library& library, const FactorCase& factor, int threads) {
  const Routine potrf(library, "", factor.type, "potrf_"), potri(library, "", factor.type, "potri_");
  const Routine trsm(library, "cblas_", factor.type, "trsm"), trsv(library, "cblas_", factor.type, "trsv");
  const int n = narrow(factor.order), columns = narrow(factor.right_sides), op = cblas_op(factor.adjoint, factor.type);
  const auto on_triangle = [n](const Routine& routine) {
    return [=](T* a) {
      int info = 0;
      routine.call("L", &n, a, &n, &info, size_t{1});
      return info;
    };
  };
  const auto substitute = [=, one = T(1)](const T* l, T* b) {
    if (columns == 1) return trsv.call(+kColMajor, +kLower, op, +kNonUnit, n, l, n, b, 1);
    trsm.call(+kColMajor, +kLeft, +kLower, op, +kNonUnit, n, columns, by_cblas_rule(one), l, n, b, n);
  };
  return for_each_factor<T>(factor, threads, on_triangle(potrf), substitute, on_triangle(potri));
}

template <class T>
Kernel batched_substitutions(const Library& mkl, const FactorCase& factor) {
  const Routine trsm(mkl, "cblas_", factor.type, "trsm_batch_strided");
  const int n = narrow(factor.order), columns = narrow(factor.right_sides), op = cblas_op(factor.adjoint, factor.type);
  return [=, one = T(1), count = narrow(factor.count)](const Operands& data) {
    trsm.call(+kColMajor, +kLeft, +kLower, op, +kNonUnit, n, columns, by_cblas_rule(one), data[0], n, n * n, data[1], n,
              n * columns, count);
  };
}

// There is no compact potri, so an inverse is two substitutions in an identity matrix.
template <class T>
Kernel compact_factors(const Library& mkl, const FactorCase& factor, int threads) {
  const bool inverts = factor.task == FactorTask::inverse;
  const int n = narrow(factor.order), columns = inverts ? n : narrow(factor.right_sides);
  const Compact<T> routines(mkl, factor.type, factor.count, {{{n, n}, {n, columns}}}, threads);
  const int64_t a_size = routines.group_size * n * n;
  // For each thread, a group's unpacked factors or identity matrices, and then its unpacked solutions.
  std::vector<T> dense(a_size + routines.group_size * n * columns);
  for (int64_t column = 0; column < routines.group_size * n && inverts; ++column) dense[column * n + column % n] = 1;
  return [=, compact = routines, scratch = std::vector(threads, dense), one = T(1)](const Operands& data) mutable {
    compact.for_each_group([&](auto& group) {
      const auto substitute = [&](bool adjoint) {
        compact.trsm(kColMajor, kLeft, kLower, cblas_op(adjoint, factor.type), kNonUnit, n, columns, by_cblas_rule(one),
                     group.packed(0), n, group.packed(1), n, compact.format, group.count);
      };
      T* a = group.in(0, data[0]);
      T* own = scratch[group.thread].data();
      group.pack(0, a);
      if (!factor.factored) {
        int info = 0;
        compact.potrf(kColMajor, kLower, n, group.packed(0), n, &info, compact.format, group.count);
        std::fill_n(factor.results_in<RealOf<T>>(data[2]).info + group.first, group.count, info);
        if (factor.has_log_determinant()) group.unpack(0, a = factor.task == FactorTask::density ? own : a);
      }
      if (columns > 0) {
        group.pack(1, inverts ? own : group.in(1, data[1]));
        substitute(factor.adjoint);
        if (inverts) substitute(true);
        group.unpack(1, inverts ? a : factor.task == FactorTask::density ? own + a_size : group.in(1, data[1]));
      }
      for (int64_t item = 0; item < group.count && factor.has_log_determinant(); ++item) {
        write_density(factor, data[2], group.first + item, a + item * n * n, own + a_size + item * n * columns);
      }
    });
  };
}

}  // namespace

Kernel blas_loop(const Library& library, const FactorCase& factor, int threads) {
  return with_blas_type(factor.type, [&]<class T>(T) { return factor_loop<T>(library, factor, threads); });
}

Kernel blas_loop(const Library& library, const ProductCase& product, int threads) {
  return with_blas_type(product.type, [&]<class T>(T) { return product_loop<T>(library, product, threads); });
}

Offers mkl_offers(const Library& mkl, const FactorCase& factor, int threads) {
  Offers offers{{"mkl:loop", [=] { return blas_loop(mkl, factor, threads); }}};
  if (factor.count == 1) return offers;
  with_blas_type(factor.type, [&]<class T>(T) {
    offers.push_back({"mkl:compact", [=] { return compact_factors<T>(mkl, factor, threads); }});
    if (factor.task == FactorTask::trsm)
      offers.push_back({"mkl:batch", [=] { return batched_substitutions<T>(mkl, factor); }});
  });
  return offers;
}

Offers mkl_offers(const Library& mkl, const ProductCase& product, int threads) {
  Offers offers{{"mkl:loop", [=] { return blas_loop(mkl, product, threads); }}};
  if (product.count == 1) return offers;
  with_blas_type(product.type, [&]<class T>(T) {
    offers.push_back({"mkl:batch", [=] { return batched_products<T>(mkl, product); }});
    offers.push_back({"mkl:jit", [=] { return generated_products<T>(mkl, product, threads); }});
    offers.push_back({"mkl:compact", [=] { return compact_products<T>(mkl, product, threads); }});
  });
  return offers;
}

}  // namespace bench
