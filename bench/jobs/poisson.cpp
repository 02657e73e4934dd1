// Solves Poisson's equation on 128³ cells of a channel: periodic in x and y, with walls in z.

#include "cpp/examples/jobs/poisson.hpp"

#include <algorithm>

#include "bench/jobs/jobs.hpp"
#include "bench/peers/library.hpp"
#include "bench/peers/parallel.hpp"
#include "bench/peers/spectral_loops.hpp"

namespace bench {
namespace {

constexpr Target kPoissonTarget[] = {{"job-poisson", 2.5}};
constexpr SuitePart kPoissonSuite[] = {{"poisson", 1}};

// `eigenvalues` has each bin's twice, for its real and its imaginary part.
SHEAF_BENCH_USER_LOOP void divide_by_eigenvalues(double* __restrict bins, const double* __restrict eigenvalues,
                                                 double of_plane, int64_t scalars) {
  for (int64_t at = 0; at < scalars; ++at) bins[at] /= eigenvalues[at] + of_plane;
}

// The cosine transform along z, by one call, or on copies of a few columns at a time: those lie a power of two apart,
// which the caches take badly.
Kernel along_z(const DctPlanner& plan_dct, int number, int64_t side, Passes passes, int threads) {
  const int64_t plane = side * side;
  if (passes == Passes::whole) return plan_dct({false, number, Type::f64, {side}, 1, plane, number == 3}, threads);
  const int64_t width = std::gcd(plane, int64_t{32});
  const Kernel transform = plan_dct({false, number, Type::f64, {side}, 1, width, true}, 1);
  std::vector<Buffer> panels(threads);
  for (Buffer& panel : panels) panel = scratch_memory(side * width * bytes_of(Type::f64));
  return [=](const Operands& data) {
    in_parallel(plane / width, threads, [&](int64_t first, int64_t last, int thread) {
      auto* panel = reinterpret_cast<double*>(panels[thread].get());
      for (int64_t column = first * width; column < last * width; column += width) {
        for (int64_t z = 0; z < side; ++z)
          std::copy_n(static_cast<double*>(data[0]) + z * plane + column, width, panel + z * width);
        transform({panel, panel, nullptr});
        for (int64_t z = 0; z < side; ++z)
          std::copy_n(panel + z * width, width, static_cast<double*>(data[1]) + z * plane + column);
      }
    });
  };
}

// FFTW's cosine transforms along z, and between them each plane's FFT, division and inverse while it is in the cache.
Kernel poisson_stack(const DctPlanner& plan_dct, const FftLibrary& library, int64_t side, Passes passes) {
  const int64_t plane = side * side;
  const Kernel to_modes = along_z(plan_dct, 2, side, passes, library.threads);
  const Kernel from_modes = along_z(plan_dct, 3, side, passes, library.threads);
  const Kernel forward = library.plan({FftKind::real_forward, Type::f64, {side, side}, {}}, 1);
  const Kernel inverse = library.plan({FftKind::real_inverse, Type::f64, {side, side}, {}}, 1);

  const auto size = static_cast<double>(2 * side * plane);  // what the four transforms multiply by
  std::vector<double> eigenvalues;
  for (int64_t y = 0; y < side; ++y) {
    for (int64_t x = 0; x <= side / 2; ++x) {
      eigenvalues.insert(eigenvalues.end(), 2,
                         size * (ChannelSolver::eigenvalue(y, side) + ChannelSolver::eigenvalue(x, side)));
    }
  }
  std::vector<Buffer> spectra(library.threads);
  for (Buffer& spectrum : spectra) spectrum = scratch_memory(std::ssize(eigenvalues) * bytes_of(Type::f64));

  return [=](const Operands& data) {
    to_modes(data);
    in_parallel(side, library.threads, [&](int64_t first, int64_t last, int thread) {
      auto* bins = reinterpret_cast<double*>(spectra[thread].get());
      for (int64_t z = first; z < last; ++z) {
        double* values = static_cast<double*>(data[1]) + z * plane;
        forward({values, bins, nullptr});
        divide_by_eigenvalues(bins, eigenvalues.data(), size * ChannelSolver::eigenvalue(z, 2 * side),
                              std::ssize(eigenvalues));
        if (z == 0) bins[0] = bins[1] = 0;
        inverse({bins, values, nullptr});
      }
    });
    from_modes({data[1], data[1], nullptr});
  };
}

class PoissonJob final : public Workload {
 public:
  PoissonJob(const std::string& label, bool /*on_gpu*/) {
    CaseReader reader(label);
    side_ = reader.flag("small") ? 12 : 128;
    reader.finish();
    const int64_t cells = side_ * side_ * side_, bytes = cells * bytes_of(Type::f64);
    facts_ = {.label = label,
              .type = Type::f64,
              .target = kPoissonTarget,
              .size = cells,
              .count = 1,
              .flops = 5 * static_cast<double>(cells) * std::log2(cells),
              .moved_bytes = 2 * bytes,
              .operands = {{{bytes, true, false}, {bytes, false, true}}}};
  }

  Planned plan(const Device& device) const override {
    const auto solver = std::make_shared<ChannelSolver>(device.wrapper(), side_, side_, side_);
    return planned_job(
        solver, solver->plan(), [solver, cells = static_cast<size_t>(facts_.size)](const Operands& data) {
          solver->solve({static_cast<const double*>(data[0]), cells}, {static_cast<double*>(data[1]), cells});
        });
  }

  // MKL has no batched cosine transform, so its stack borrows FFTW's.
  Offers ask_all(const Peers& peers) const override {
    Offers offers;
    for (const auto& with_dct : peers) {
      for (const auto& with_fft : peers) {
        const DctPlanner planner = with_dct->dct_planner();
        const FftLibrary library = with_fft->fft_library();
        if (!planner || !library.plan) continue;
        for (const Passes passes : {Passes::whole, Passes::chunks}) {
          offers.push_back(
              {variant_name(library, passes), [=, this] { return poisson_stack(planner, library, side_, passes); }});
        }
      }
    }
    return offers;
  }

  // There is a solution only if the sources cancel.
  void fill(const Operands& inputs) override {
    fill_randomly(Type::f64, inputs[0], facts_.operands[0].bytes, 1);
    const std::span f(static_cast<double*>(inputs[0]), facts_.size);
    const double mean = std::accumulate(f.begin(), f.end(), 0.0) / static_cast<double>(f.size());
    for (double& source : f) source -= mean;
  }

  bool is_right(const Operands& inputs, const Operands& results) const override {
    const auto u = [&](int64_t z, int64_t y, int64_t x) {
      const int64_t row = std::clamp<int64_t>(z, 0, side_ - 1) * side_ + (y + side_) % side_;
      return static_cast<const double*>(results[1])[row * side_ + (x + side_) % side_];
    };
    for (int64_t cell = 0; cell < facts_.size; ++cell) {
      const int64_t z = cell / side_ / side_, y = cell / side_ % side_, x = cell % side_;
      const double around =
          u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) + u(z, y, x - 1) + u(z, y, x + 1);
      if (!(std::abs(around - 6 * u(z, y, x) - static_cast<const double*>(inputs[0])[cell]) < 1e-11)) return false;
    }
    return true;
  }

 private:
  int64_t side_;
};

}  // namespace

Operation poisson_job() { return {{}, kPoissonTarget, kPoissonSuite, {}, nullptr, make_workload<PoissonJob>}; }

}  // namespace bench
