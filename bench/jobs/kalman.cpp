// Runs 50,000 Kalman filters for 10 steps. peers/eigen_jobs.cpp has the other stack.

#include "cpp/examples/jobs/kalman.hpp"

#include "bench/jobs/chunked.hpp"
#include "bench/jobs/statistics_cases.hpp"
#include "bench/workloads/batches.hpp"

namespace bench {
namespace {

constexpr Target kKalmanTargets[] = {{"job-kalman-12", 3}, {"job-kalman-6", 2}};
constexpr SuitePart kKalmanSuite[] = {{"kalman:12x6,6x3", 1}};

// Random, with this added to the diagonal. If that is not zero, it is symmetric too.
std::vector<double> random_matrix(int64_t rows, int64_t cols, double scale, double diagonal, uint64_t seed) {
  std::vector<double> matrix(rows * cols);
  fill_randomly(Type::f64, matrix.data(), std::ssize(matrix) * 8, seed);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < cols; ++j) {
      double& element = matrix[i * cols + j];
      element = diagonal != 0 && j < i ? matrix[j * cols + i] : scale * element + (i == j ? diagonal : 0);
    }
  }
  return matrix;
}

class KalmanJob final : public Workload {
 public:
  KalmanJob(const std::string& label, bool /*on_gpu*/) {
    CaseReader reader(label);
    const int size = reader.choice({"12x6", "6x3"});
    const int64_t n = size == 0 ? 12 : 6, m = n / 2;
    case_ = {n, m, reader.flag("small") ? 91 : 50'000, 10};
    reader.finish();
    model_ = {n,
              m,
              random_matrix(n, n, 0.4, 0, 1),
              random_matrix(n, n, 0.01, 0.2, 2),
              random_matrix(m, n, 1, 0, 3),
              random_matrix(m, m, 0.05, 0.5, 4)};
    facts_ = {.label = label,
              .type = Type::f64,
              .target = &kKalmanTargets[size],
              .size = n,
              .count = case_.count,
              .flops = static_cast<double>(case_.count * case_.steps * n * (3 * n * n + 3 * n * m + 2 * m * m)),
              .moved_bytes = 8 * (case_.input_size() + case_.output_size()),
              .operands = {{{8 * case_.input_size(), true, false}, {8 * case_.output_size(), false, true}}}};
  }

  Planned plan(const Device& device) const override {
    const auto make = [&](int64_t count) { return std::make_shared<KalmanFilters>(device.wrapper(), count, model_); };
    const auto run = [c = case_](KalmanFilters& filters, const Operands& data, int64_t first) {
      const KalmanCase::Input in = c.input(data[0]);
      const KalmanCase::Output out = c.output(data[1]);
      const auto from = [&](double* all, int64_t each) { return std::span(all, c.count * each).subspan(first * each); };
      filters.load(from(in.x, c.states), from(in.p, c.states * c.states));
      for (int64_t step = 0; step < c.steps; ++step) {
        filters.step(from(in.z + step * c.count * c.measurements, c.measurements));
      }
      filters.store(from(out.x, c.states), from(out.p, c.states * c.states));
    };
    return planned_in_chunks<KalmanFilters>(device, case_.count, make, run);
  }

  Offers ask(Peer& peer) const override {
    return peer.job("kalman", {case_.states, case_.measurements, case_.count, case_.steps});
  }

  void fill(const Operands& inputs) override {
    fill_randomly(Type::f64, inputs[0], facts_.operands[0].bytes, 5);
    const KalmanCase::Input in = case_.input(inputs[0]);
    double* next = in.f;
    for (const auto* matrix : {&model_.f, &model_.q, &model_.h, &model_.r}) next = std::ranges::copy(*matrix, next).out;
    const int64_t n = case_.states;
    for (int64_t item = 0; item < case_.count; ++item) {
      std::ranges::copy(random_matrix(n, n, 0.05, 1, item), in.p + item * n * n);
    }
  }

  bool is_right(const Operands& inputs, const Operands& results) const override {
    const int64_t n = case_.states;
    return sample_is_right(case_.count, 4 * case_.steps * n * n * n, [&](int64_t item) {
      return filter_is_right(case_.input(inputs[0]), case_.output(results[1]), item);
    });
  }

 private:
  // By the textbook's formulas, with the gain K = P·Hᵀ·S⁻¹.
  bool filter_is_right(const KalmanCase::Input& in, const KalmanCase::Output& out, int64_t item) const {
    const int64_t n = case_.states, m = case_.measurements;
    const auto read = [](const double* all, int64_t index, int64_t rows, int64_t cols) {
      return CheckedMatrix::read(Type::f64, all, sheaf_row_major(SHEAF_F64, 1, rows, cols), index);
    };
    const CheckedMatrix f = read(in.f, 0, n, n), h = read(in.h, 0, m, n);
    CheckedMatrix x = read(in.x, item, n, 1), p = read(in.p, item, n, n);
    for (int64_t step = 0; step < case_.steps; ++step) {
      x = f * x;
      p = (f * p * f.adjoint()).plus(1, read(in.q, 0, n, n));
      const CheckedMatrix gain =
          p * h.adjoint() * inverse_from(factor_of((h * p * h.adjoint()).plus(1, read(in.r, 0, m, m))));
      x = x.plus(1, gain * read(in.z, step * case_.count + item, m, 1).plus(-1, h * x));
      p = p.plus(-1, gain * h * p);
    }
    constexpr int64_t kRoundings = 10'000;
    return read(out.x, item, n, 1).is_near(x, Type::f64, kRoundings) &&
           read(out.p, item, n, n).is_near(p, Type::f64, kRoundings);
  }

  KalmanCase case_{};
  KalmanModel model_;
};

}  // namespace

Operation kalman_job() { return {{}, kKalmanTargets, kKalmanSuite, {}, nullptr, make_workload<KalmanJob>}; }

}  // namespace bench
