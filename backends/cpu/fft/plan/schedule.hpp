// What an estimate finds, and its builder then needs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/common/error.hpp"
#include "backends/common/fft/factoring.hpp"
#include "backends/cpu/fft/kernels/kernels.hpp"

namespace sheaf::impl::cpu::fft {

struct Schedule {
  double cost = kImpossible;  // in cycles
  const KernelSet* set = nullptr;
  std::vector<int64_t> radices{};  // in the order of the passes
  int64_t padded_length = 0;       // of a convolution

  void keep_cheaper(Schedule other) {
    if (other.cost < cost) *this = std::move(other);
  }
};

// Such as "16x8".
inline std::string label_of(std::span<const int64_t> radices) {
  std::string label;
  for (const int64_t radix : radices) label += text(label.empty() ? "" : "x", radix);
  return label;
}

// Such as "avx2 planar line 16x8".
inline std::string label_of(const Schedule& schedule, const char* what) {
  return text(schedule.set->isa, schedule.set->planar ? " planar " : " ", what, " ", label_of(schedule.radices));
}

}  // namespace sheaf::impl::cpu::fft
