#include "backends/cpu/fft/kernels/kernels.hpp"

#include "backends/common/static_vector.hpp"
#include "backends/cpu/simd/isa.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

struct KernelSets {
  explicit KernelSets(Real real) {
    for (const char* name : isa_names()) {
      const int isa = interleaved.size();
      KernelSet set{.isa = name};
      add_pass_kernels(set, isa, real);
      add_short_line_kernels(set, isa, real);
      add_pointwise_kernels(set, isa, real);
      interleaved.push_back(set);
      KernelSet twin{.isa = name, .planar = true, .registers = set.registers, .slowness = set.slowness};
      add_planar_pass_kernels(twin, isa, real);
      add_real_pass_kernels(twin, isa, real);
      add_spectrum_pass_kernels(twin, isa, real);
      add_across_item_kernels(twin, isa, real);
      planar.push_back(twin);
    }
  }

  StaticVector<KernelSet, 4> interleaved, planar;
};

}  // namespace

std::span<const KernelSet> kernel_sets(int isa, Real real, bool planar) {
  static const KernelSets kSingle(Real::f32);
  static const KernelSets kDouble(Real::f64);
  const KernelSets& both = real == Real::f32 ? kSingle : kDouble;
  const auto& sets = planar ? both.planar : both.interleaved;
  return {sets.begin() + isa, sets.end()};
}

}  // namespace sheaf::impl::cpu::fft
