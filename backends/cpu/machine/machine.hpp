#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/machine/cholesky_costs.hpp"
#include "backends/cpu/machine/fft_costs.hpp"
#include "backends/cpu/machine/matrix_costs.hpp"
#include "backends/cpu/machine/thread_costs.hpp"

namespace sheaf::impl {
class Planner;
}

// The processor as a value. Planners take every size and cost from it, so a test can make one up, and tuning for
// another processor means editing one file in families/.
namespace sheaf::impl::cpu {

struct Cache {
  int64_t bytes;  // as one core sees it
  int ways;
};

struct Caches {
  Cache level1, level2, level3;
};

// The members' defaults describe a generic processor, and each family overrides those that differ.
struct Costs {
  FftCosts fft;
  MatrixCosts matrix;
  CholeskyCosts cholesky;
  ThreadCosts threads;
};

// Processors that share their costs.
struct Family {
  const char* name;
  Caches usual_caches;  // for a system that does not report its own
  void (*set_costs)(Costs& costs);
};

extern const Family kGeneric, kZen, kZenAvx512, kIntelAvx512, kArm;
std::span<const Family* const> families();

struct Machine : Caches, Costs {
  // `isa` indexes isa_names().
  Machine(const Family& family, const Caches& caches, int isa);

  const Family* family;
  int isa;           // the instruction set to plan for
  int vector_bytes;  // of that instruction set
};

// The processor that this runs on, with its best instruction set.
const Machine& detected_machine();

// The machine of the planner's backend, with the instruction set that the handle has chosen.
const Machine& machine_of(const Planner& planner);

}  // namespace sheaf::impl::cpu
