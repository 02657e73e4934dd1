// The Kalman filters and the Vecchia likelihood with Eigen, at fixed sizes.

#include <Eigen/Cholesky>
#include <numbers>

#include "bench/jobs/statistics_cases.hpp"
#include "bench/peers/eigen_module.hpp"
#include "bench/peers/parallel.hpp"
#include "bench/peers/peer.hpp"

namespace bench {
namespace {

template <int Rows, int Cols = 1>
using Fixed = Eigen::Matrix<double, Rows, Cols>;

template <int Rows, int Cols = 1>
Fixed<Rows, Cols> from_rows(const double* elements) {
  return Eigen::Map<const Fixed<Cols, Rows>>(elements).transpose();
}

// In place, and without the norm that Eigen::LLT also computes.
template <int N>
void factor(Fixed<N, N>& matrix) {
  Eigen::internal::llt_inplace<double, Eigen::Lower>::unblocked(matrix);
}

// The formulas are those of Sheaf's example. Eigen's general product and triangular solve are slower at these sizes
// than the coefficient-wise product and a substitution by whole columns.
template <int N, int M>
void run_filters(const KalmanCase& c, const Operands& data, int64_t first, int64_t last) {
  const KalmanCase::Input in = c.input(data[0]);
  const KalmanCase::Output out = c.output(data[1]);
  const Fixed<N, N> f = from_rows<N, N>(in.f), q = from_rows<N, N>(in.q);
  const Fixed<M, N> h = from_rows<M, N>(in.h);
  const Fixed<M, M> r = from_rows<M, M>(in.r);
  for (int64_t item = first; item < last; ++item) {
    Fixed<N> x(in.x + item * N);
    Fixed<N, N> p(in.p + item * N * N);
    for (int64_t step = 0; step < c.steps; ++step) {
      x = f.lazyProduct(x).eval();
      const Fixed<N, N> fp = f.lazyProduct(p);
      p = q + fp.lazyProduct(f.transpose());
      Fixed<M> y = Fixed<M>(in.z + (step * c.count + item) * M) - h.lazyProduct(x);
      Fixed<N, M> w = p.lazyProduct(h.transpose());
      Fixed<M, M> s = r + h.lazyProduct(w);
      factor(s);
      s.template triangularView<Eigen::Lower>().solveInPlace(y);
      for (int j = 0; j < M; ++j) {
        for (int k = 0; k < j; ++k) w.col(j) -= s(j, k) * w.col(k);
        w.col(j) *= 1 / s(j, j);
      }
      x += w.lazyProduct(y);
      p -= w.lazyProduct(w.transpose());
    }
    Eigen::Map<Fixed<N>>(out.x + item * N) = x;
    Eigen::Map<Fixed<N, N>>(out.p + item * N * N) = p;
  }
}

// The covariances go column by column, from the last whole vector above the diagonal, so that the exponentials
// vectorise.
template <int N>
void run_vecchia(const VecchiaCase& c, const Operands& data, int64_t first, int64_t last) {
  constexpr int kLanes = Eigen::internal::packet_traits<double>::size, kPadded = (N + kLanes - 1) / kLanes * kLanes;
  const auto* all = static_cast<const double*>(data[0]);
  Eigen::Array<double, kPadded, 1> x, y;
  x = y = 0;
  Fixed<N> values;
  Fixed<kPadded, N> padded;
  for (int64_t point = first; point < last; ++point) {
    for (int i = 0; i < N; ++i) {
      const double* member = all + 3 * (i < N - 1 ? c.indices(data[0])[point * (N - 1) + i] : point);
      x[i] = member[0];
      y[i] = member[1];
      values[i] = member[2];
    }
    for (int j = 0; j < N; ++j) {
      const int rows = kPadded - (j + 1) / kLanes * kLanes;
      const auto distances = ((x.tail(rows) - x[j]).square() + (y.tail(rows) - y[j]).square()).sqrt();
      padded.col(j).tail(rows) = VecchiaCase::kVariance * (distances * (-1 / VecchiaCase::kRange)).exp();
      padded(j, j) = VecchiaCase::kVariance + VecchiaCase::kNugget;
    }
    auto covariances = padded.template topRows<N>();
    Eigen::internal::llt_inplace<double, Eigen::Lower>::unblocked(covariances);
    covariances.template triangularView<Eigen::Lower>().solveInPlace(values);
    const double deviation = covariances(N - 1, N - 1), residual = values[N - 1];
    static_cast<double*>(data[1])[point] =
        -(std::log(2 * std::numbers::pi * deviation * deviation) + residual * residual) / 2;
  }
}

class EigenJobs final : public Peer {
 public:
  explicit EigenJobs(int threads) : threads_(threads) { Eigen::setNbThreads(1); }

  std::string version() const override { return eigen_version(); }

  Offers job(const std::string& name, const Extents& sizes) override {
    if (name == "vecchia" && sizes[1] == 30) return offer(VecchiaCase{sizes[0], sizes[1]}, run_vecchia<31>);
    if (name != "kalman") return {};
    const KalmanCase kalman{sizes[0], sizes[1], sizes[2], sizes[3]};
    return offer(kalman, kalman.states == 12 ? run_filters<12, 6> : run_filters<6, 3>);
  }

 private:
  template <class Case>
  Offers offer(const Case& c, void (*run)(const Case&, const Operands&, int64_t, int64_t)) const {
    const Kernel kernel = [=, threads = threads_](const Operands& data) {
      in_parallel(c.count, threads, [&](int64_t first, int64_t last, int) { run(c, data, first, last); });
    };
    return {{"eigen:fixed", [kernel] { return Kernel(kernel); }}};
  }

  int threads_;
};

}  // namespace
}  // namespace bench

bench::Peer* sheaf_bench_make_peer(const char* /*library*/, const bench::PeerSettings& settings) {
  return new bench::EigenJobs(settings.threads);
}
