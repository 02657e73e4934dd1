#pragma once

#include <cstdint>
#include <span>

namespace sheaf::impl::cpu {

// The instruction sets that are compiled in, best first. An `isa` is an index into them.
std::span<const char* const> isa_names();
// The first that this processor runs. It runs all later ones too.
int best_isa();
int64_t highway_target(int isa);
int vector_bytes_of(int isa);

}  // namespace sheaf::impl::cpu

// In a file that Highway compiles once for each target: the address of `function` as compiled for one ISA. Unlike
// Highway's own dispatch, the choice belongs to a plan and not to the process.
#define SHEAF_FOR_ISA(isa, function)                                                 \
  (::sheaf::impl::cpu::highway_target(isa) == HWY_AVX3   ? HWY_CHOOSE_AVX3(function) \
   : ::sheaf::impl::cpu::highway_target(isa) == HWY_AVX2 ? HWY_CHOOSE_AVX2(function) \
   : ::sheaf::impl::cpu::highway_target(isa) == HWY_SSE4 ? HWY_CHOOSE_SSE4(function) \
   : ::sheaf::impl::cpu::highway_target(isa) == HWY_NEON ? HWY_CHOOSE_NEON(function) \
                                                         : &HWY_STATIC_DISPATCH(function))
