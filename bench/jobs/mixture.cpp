// The E step of a Gaussian mixture: 100,000 points, 16 components and 16 dimensions. python_peers.py has NumPy's stack,
// which the target is set against.

#include "cpp/examples/jobs/mixture.hpp"

#include "bench/jobs/chunked.hpp"
#include "bench/peers/lapack.hpp"
#include "bench/workloads/batches.hpp"

namespace bench {
namespace {

constexpr Target kMixtureTarget[] = {{"job-mixture", 3}};
constexpr SuitePart kMixtureSuite[] = {{"mixture", 1}};

// Flattening compiles the example's own loops for the machine at hand too.
SHEAF_BENCH_USER_LOOP [[gnu::flatten]] void run_mixture_chunk(MixtureEStep& step, std::span<const double> points,
                                                              std::span<double> responsibilities) {
  step.run(points, responsibilities);
}

// The stack of BLAS, as scikit-learn has it but in chunks: one product with all components' inverse factors whitens the
// points, and loops do the rest. Sheaf's example sums the log-likelihood too.
class MixtureStack {
 public:
  MixtureStack(const BlasLibrary& blas, const Mixture& mixture, int64_t count)
      : gemm_(blas.symbols->get<Gemm>("cblas_dgemm")),
        count_(count),
        components_(mixture.components),
        n_(mixture.dimensions) {
    for (int64_t k = 0; k < components_; ++k) {
      const CheckedMatrix l = factor_of(
          CheckedMatrix::read(Type::f64, mixture.covariances.data(), sheaf_row_major(SHEAF_F64, 1, n_, n_), k));
      CheckedMatrix inverse = CheckedMatrix::identity(n_);
      substitute(l, inverse);
      offsets_.push_back(std::log(mixture.weights[k]));
      for (int64_t i = 0; i < n_; ++i) {
        offsets_.back() -= std::log(l(i, i).real());
        centres_.push_back(0);
        for (int64_t j = 0; j < n_; ++j) {
          whitening_.push_back(inverse(i, j).real());
          centres_.back() += whitening_.back() * mixture.means[k * n_ + j];
        }
      }
    }
  }

  void operator()(const Operands& data) const {
    const auto whitened = std::reinterpret_pointer_cast<double>(scratch_memory(components_ * n_ * kPoints * 8));
    for (int64_t first = 0; first < count_; first += kPoints) {
      const int points = narrow(std::min(kPoints, count_ - first)), n = narrow(n_);
      gemm_(kRowMajor, kNoTrans, kTrans, narrow(components_ * n_), points, n, 1, whitening_.data(), n,
            static_cast<const double*>(data[0]) + first * n_, n, 0, whitened.get(), kPoints);
      finish(whitened.get(), points, static_cast<double*>(data[1]) + first * components_);
    }
  }

 private:
  using Gemm = void(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*, int);
  static constexpr int64_t kPoints = 64;

  // Each component's terms overwrite the first of its rows.
  SHEAF_BENCH_USER_LOOP void finish(double* whitened, int64_t points, double* responsibilities) const {
    double largest[kPoints], sums[kPoints] = {};
    std::fill_n(largest, kPoints, -HUGE_VAL);
    const auto terms_of = [&](int64_t k) { return whitened + k * n_ * kPoints; };
    for (int64_t k = 0; k < components_; ++k) {
      double forms[kPoints] = {};
      for (int64_t row = k * n_; row < (k + 1) * n_; ++row) {
        for (int64_t i = 0; i < kPoints; ++i) {
          const double centred = whitened[row * kPoints + i] - centres_[row];
          forms[i] += centred * centred;
        }
      }
      for (int64_t i = 0; i < kPoints; ++i) {
        const double term = offsets_[k] - forms[i] / 2, old = largest[i];
        terms_of(k)[i] = term;
        largest[i] = old > term ? old : term;  // std::max would not vectorise
      }
    }
    for (int64_t k = 0; k < components_; ++k) {
      for (int64_t i = 0; i < kPoints; ++i) sums[i] += terms_of(k)[i] = simd_exp(terms_of(k)[i] - largest[i]);
    }
    for (int64_t i = 0; i < points; ++i) {
      const double reciprocal = 1 / sums[i];
      for (int64_t k = 0; k < components_; ++k) responsibilities[i * components_ + k] = terms_of(k)[i] * reciprocal;
    }
  }

  Gemm* gemm_;
  int64_t count_, components_, n_;
  std::vector<double> whitening_, centres_, offsets_;
};

class MixtureJob final : public Workload {
 public:
  MixtureJob(const std::string& label, bool /*on_gpu*/) {
    CaseReader reader(label);
    const int64_t count = reader.flag("small") ? 700 : 100'000;
    reader.finish();
    const auto random = [](int64_t size) {
      std::vector<double> values(size);
      fill_randomly(Type::f64, values.data(), size * 8, size);
      return values;
    };
    mixture_ = {kSize, kSize, random(kSize), random(kSize * kSize), random(kSize * kSize * kSize)};
    for (double& weight : mixture_.weights) weight = (2 + weight) / (2 * kSize);
    for (int64_t at = 0; at < kSize * kSize * kSize; ++at) {
      const int64_t i = at / kSize % kSize, j = at % kSize;
      double& element = mixture_.covariances[at];
      element = j < i ? mixture_.covariances[at + (j - i) * (kSize - 1)] : element / kSize + (i == j ? 1 : 0);
    }
    facts_ = {.label = label,
              .type = Type::f64,
              .target = kMixtureTarget,
              .size = kSize,
              .count = count,
              .flops = static_cast<double>(count * kSize * kSize * (kSize + 3)),
              .moved_bytes = 2 * count * kSize * 8,
              .operands = {{{count * kSize * 8, true, false}, {count * kSize * 8, false, true}}}};
  }

  Planned plan(const Device& device) const override {
    const auto make = [&](int64_t count) {
      auto step = std::make_shared<MixtureEStep>(device.wrapper(), count, kSize, kSize);
      step->set(mixture_);
      return step;
    };
    const auto run = [size = facts_.count * kSize](MixtureEStep& step, const Operands& data, int64_t first) {
      const auto from = [&](void* all) { return std::span(static_cast<double*>(all), size).subspan(first * kSize); };
      run_mixture_chunk(step, from(data[0]), from(data[1]));
    };
    return planned_in_chunks<MixtureEStep>(device, facts_.count, make, run);
  }

  Offers ask(Peer& peer) const override {
    const BlasLibrary blas = peer.blas_library();
    if (blas.symbols == nullptr) return {};
    return {{blas.name, [=, this]() -> Kernel { return MixtureStack(blas, mixture_, facts_.count); }}};
  }

  void fill(const Operands& inputs) override { fill_randomly(Type::f64, inputs[0], facts_.operands[0].bytes, 1); }

  bool is_right(const Operands& inputs, const Operands& results) const override {
    const auto read = [](const void* all, int64_t item, int64_t cols) {
      return CheckedMatrix::read(Type::f64, all, sheaf_row_major(SHEAF_F64, 1, kSize, cols), item);
    };
    return sample_is_right(facts_.count, kSize * kSize * kSize * kSize / 4, [&](int64_t point) {
      CheckedMatrix densities(kSize, 1);
      double sum = 0;
      for (int64_t k = 0; k < kSize; ++k) {
        const CheckedMatrix l = factor_of(read(mixture_.covariances.data(), k, kSize));
        CheckedMatrix x = read(inputs[0], point, 1).plus(-1, read(mixture_.means.data(), k, 1));
        substitute(l, x);
        double density = mixture_.weights[k];
        for (int64_t i = 0; i < kSize; ++i) density *= std::exp(-std::norm(x(i, 0)) / 2) / l(i, i).real();
        densities(k, 0) = density;
        sum += density;
      }
      return read(results[1], point, 1).is_near(CheckedMatrix(kSize, 1).plus(1 / sum, densities), Type::f64, 1000);
    });
  }

 private:
  static constexpr int64_t kSize = 16;  // the components, and the dimensions

  Mixture mixture_;
};

}  // namespace

Operation mixture_job() { return {{}, kMixtureTarget, kMixtureSuite, {}, nullptr, make_workload<MixtureJob>}; }

}  // namespace bench
