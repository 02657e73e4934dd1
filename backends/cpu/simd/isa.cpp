#include "backends/cpu/simd/isa.hpp"

#include <hwy/targets.h>

#include "backends/common/static_vector.hpp"

namespace sheaf::impl::cpu {
namespace {

struct Isas {
  StaticVector<const char*, 5> names;
  StaticVector<int64_t, 5> targets;

  Isas() {
    const auto offer = [&](int64_t target, const char* name) {
      if ((HWY_TARGETS & target) == 0) return;
      names.push_back(name);
      targets.push_back(target);
    };
    offer(HWY_AVX3, "avx512");
    offer(HWY_AVX2, "avx2");
    offer(HWY_SSE4, "sse4");
    offer(HWY_NEON, "neon");
    if (names.empty() || targets.back() != HWY_STATIC_TARGET) offer(HWY_STATIC_TARGET, "baseline");
  }
};

const Isas& isas() {
  static const Isas compiled;
  return compiled;
}

}  // namespace

std::span<const char* const> isa_names() { return {isas().names.begin(), isas().names.end()}; }

int best_isa() {
  const int64_t supported = hwy::SupportedTargets();
  int isa = isas().targets.size() - 1;
  while (isa > 0 && (supported & highway_target(isa - 1)) != 0) --isa;
  return isa;
}

int64_t highway_target(int isa) { return isas().targets[isa]; }

int vector_bytes_of(int isa) {
  return highway_target(isa) == HWY_AVX3 ? 64 : highway_target(isa) == HWY_AVX2 ? 32 : 16;
}

}  // namespace sheaf::impl::cpu
