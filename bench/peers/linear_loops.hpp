#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

#include "bench/peers/parallel.hpp"

// The loops that a peer's user writes around its calls for one matrix.
namespace bench {

// A kernel that calls multiply(a, b, c) for each matrix.
template <class T, class Multiply>
Kernel for_each_product(const ProductCase& product, int threads, const Multiply& multiply) {
  return [=](const Operands& data) {
    in_parallel(product.count, threads, [&](int64_t first, int64_t last, int) {
      const int64_t a_step = product.rows * product.depth, b_step = product.depth * product.cols;
      const int64_t c_step = product.rows * product.cols;
      const auto [a, b, c] = data;
      for (int64_t item = first; item < last; ++item) {
        multiply(static_cast<const T*>(a) + item * a_step, static_cast<const T*>(b) + item * b_step,
                 static_cast<T*>(c) + item * c_step);
      }
    });
  };
}

// Writes an item's log-determinant, and its quadratic forms from X = L⁻¹·B. One logarithm serves several pivots.
template <class T>
void write_density(const FactorCase& factor, void* results, int64_t item, const T* l, const T* x) {
  using Real = RealOf<T>;
  constexpr int64_t kPivotsTogether = sizeof(Real) == 4 ? 7 : 1;  // Their product in double precision cannot overflow.
  const auto out = factor.results_in<Real>(results);
  const int64_t n = factor.order;
  double sum = 0;
  for (int64_t first = 0; first < n; first += kPivotsTogether) {
    double pivots = 1;
    for (int64_t i = first; i < std::min(first + kPivotsTogether, n); ++i) pivots *= std::real(l[i * (n + 1)]);
    sum += std::log(pivots);
  }
  out.log_determinants[item] = static_cast<Real>(2 * sum);
  const int64_t reals = n * (kIsComplex<T> ? 2 : 1);
  for (int64_t column = 0; column < factor.forms(); ++column) {
    const Real* parts = reinterpret_cast<const Real*>(x) + column * reals;
    Real form = 0;
#pragma omp simd reduction(+ : form)
    for (int64_t i = 0; i < reals; ++i) form += parts[i] * parts[i];
    out.forms[item * factor.forms() + column] = form;
  }
}

// A kernel that does a case's task by three calls: info = factorize(a), substitute(l, b) and invert(l).
template <class T, class Factorize, class Substitute, class Invert>
Kernel for_each_factor(const FactorCase& factor, int threads, const Factorize& factorize, const Substitute& substitute,
                       const Invert& invert) {
  const bool keeps = factor.task == FactorTask::density;
  const int64_t a_size = factor.a_elements(), b_size = factor.b_elements();
  return [=, copies = std::vector(threads, std::vector<T>(a_size + b_size))](const Operands& data) mutable {
    in_parallel(factor.count, threads, [&](int64_t first, int64_t last, int thread) {
      const auto copy = [&](const T* from, int64_t size, int64_t at) {
        return std::copy_n(from, size, copies[thread].data() + at) - size;
      };
      for (int64_t item = first; item < last; ++item) {
        T* a = static_cast<T*>(data[0]) + item * a_size;
        T* b = static_cast<T*>(data[1]) + item * b_size;
        if (keeps && !factor.factored) a = copy(a, a_size, 0);
        if (keeps) b = copy(b, b_size, a_size);
        if (!factor.factored) factor.results_in<RealOf<T>>(data[2]).info[item] = factorize(a);
        if (b_size > 0) substitute(a, b);
        if (factor.task == FactorTask::inverse) invert(a);
        if (factor.has_log_determinant()) write_density(factor, data[2], item, a, b);
      }
    });
  };
}

}  // namespace bench
