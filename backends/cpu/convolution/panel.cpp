#include "backends/cpu/convolution/panel.hpp"

#include <algorithm>

#include "backends/common/error.hpp"
#include "backends/common/fft/factoring.hpp"
#include "backends/common/fft/roots.hpp"
#include "backends/cpu/machine/machine.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu {

std::optional<PanelPasses> PanelPasses::for_length(int64_t length, Real real, const Planner& planner) {
  const Machine& machine = machine_of(planner);
  if (length == 1 || length > machine.level2.bytes / machine.vector_bytes) return {};
  // In instructions for each point. A butterfly whose points fill the registers spills some of them.
  constexpr double kSweep = 9;
  constexpr double kEachSpill = 2;
  const int registers = machine.vector_bytes == 32 ? 16 : 32;
  const std::span<const ColumnKernels> kernels = column_kernels(planner.isa(), real);
  std::vector<Radix> costs;
  for (const ColumnKernels& each : kernels) {
    const double spills = std::max(2 * each.radix + 4 - registers, 0);
    if (each.radix == length) continue;
    costs.push_back({each.radix, kSweep + (2 * butterfly_operations(each.radix) + kEachSpill * spills) / each.radix});
  }
  Factoring factoring(costs);
  if (factoring.cost(length) == kImpossible) return {};
  std::vector<int> points = factoring.radices(length);
  // The innermost step has no twiddle factors, so it takes the largest radix, and the outermost takes the next.
  std::sort(points.begin(), points.end());
  std::reverse(points.begin(), points.end() - 1);
  std::vector<const ColumnKernels*> radices;
  radices.reserve(points.size());
  for (const int radix : points) {
    radices.push_back(&*std::find_if(kernels.begin(), kernels.end(), [&](auto& each) { return each.radix == radix; }));
  }
  return PanelPasses(length, real, std::move(radices), planner);
}

PanelPasses::PanelPasses(int64_t length, Real real, std::vector<const ColumnKernels*> radices, const Planner& planner)
    : length_(length),
      lanes_(machine_of(planner).vector_bytes / bytes_of(real)),
      point_bytes_(2 * machine_of(planner).vector_bytes),
      goes_depth_first_(buffer_bytes() > machine_of(planner).level1.bytes),
      isa_(isa_names()[planner.isa()]),
      radices_(std::move(radices)) {
  real == Real::f32 ? make_twiddles<float>() : make_twiddles<double>();
}

template <class T>
void PanelPasses::make_twiddles() {
  const Roots roots(length_, false);
  // Each pass has at most half of the factors of the one before it, and the outermost has two sets.
  table_ = allocate_array<std::byte>(3 * length_ * int64_t{sizeof(std::complex<T>)});
  auto* next = reinterpret_cast<std::complex<T>*>(table_.get());
  const auto pass_of = [&](int64_t block, int radix, double scale) {
    const ColumnPass pass{block / radix, next};
    for (int64_t at = 0; at < block; ++at) {
      *next++ = std::complex<T>(roots[at / radix * (at % radix) * (length_ / block)] * scale);
    }
    return pass;
  };
  scaled_pass_ = pass_of(length_, radices_[0]->radix, 1 / static_cast<double>(length_));
  for (int64_t block = length_; passes_.size() + 1 < radices_.size(); block = passes_.back().butterflies) {
    passes_.push_back(pass_of(block, radices_[passes_.size()]->radix, 1));
  }
}

std::string PanelPasses::label() const {
  std::string radices;
  for (const ColumnKernels* each : radices_) radices += text(radices.empty() ? "" : "x", each->radix);
  return text(isa_, " ", radices);
}

std::vector<int64_t> PanelPasses::bins() const {
  std::vector<int64_t> bins{0};
  for (const ColumnKernels* each : radices_) {
    std::vector<int64_t> longer;
    for (const int64_t bin : bins) {
      for (int digit = 0; digit < each->radix; ++digit) longer.push_back(bin + digit * std::ssize(bins));
    }
    bins = std::move(longer);
  }
  return bins;
}

// If the buffer outgrows the first-level cache, one block of the outermost pass goes after the other.
void PanelPasses::convolve_inside(ColumnSpectrum where, const std::byte* spectrum, bool shared, std::byte* buffer,
                                  Prefetcher* prefetcher) const {
  const int64_t points = goes_depth_first_ ? passes_[0].butterflies : length_;
  const auto multiply = shared ? radices_.back()->multiply_all : radices_.back()->multiply_each;
  const int64_t innermost = points / innermost_radix();
  for (int64_t done = 0; done < length_; done += points, buffer += points * point_bytes_) {
    for (size_t index = 1; index < passes_.size(); ++index) {
      radices_[index]->forward(passes_[index], buffer, points / passes_[index - 1].butterflies, prefetcher);
    }
    multiply(where, spectrum, buffer, innermost, prefetcher);
    for (size_t index = passes_.size() - 1; index > 0; --index) {
      radices_[index]->inverse(passes_[index], buffer, points / passes_[index - 1].butterflies, prefetcher);
    }
    where.first_bins += innermost;
  }
}

}  // namespace sheaf::impl::cpu
