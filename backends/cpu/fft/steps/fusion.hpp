#pragma once

#include <cstdint>
#include <optional>

#include "backends/cpu/fft/kernels/kernels.hpp"

namespace sheaf::impl::cpu::fft {

// What a transform's first pass does as it loads, and its last as it stores, in place of a copy.
struct Fusion {
  // The type in memory, on a side that is converted or padded.
  std::optional<Real> in{}, out{};
  int64_t in_bytes = 0;  // of an item, after which it is zero

  int sides() const { return (in ? 1 : 0) + (out ? 1 : 0); }
  Fusion only_in() const { return {in, {}, in_bytes}; }
  Fusion only_out() const { return {{}, out}; }
  Fusion of_real_side(bool inverse) const { return inverse ? only_out() : only_in(); }
};

inline Kernel plain_or_fused(Kernel plain, const FusedKernels& fused, std::optional<Real> stored) {
  return stored ? fused[static_cast<int>(*stored)] : plain;
}

}  // namespace sheaf::impl::cpu::fft
