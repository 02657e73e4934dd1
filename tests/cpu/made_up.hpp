#pragma once

#include <string>
#include <vector>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/machine/machine.hpp"
#include "backends/cpu/simd/isa.hpp"
#include "capi/handle.hpp"
#include "tests/support/library.hpp"

// Processors that a test makes up, so that what it checks does not depend on the one that it runs on. Such a test links
// the static library, through `sheaf_internals_dep`.
namespace sheaf::test {

using impl::cpu::Family;
using impl::cpu::Machine;

// With the family's usual caches. If the build lacks that instruction set, the machine has its narrowest.
inline Machine made_up(const Family& family, const std::string& isa) {
  const auto names = impl::cpu::isa_names();
  int index = 0;
  while (index + 1 < std::ssize(names) && isa != names[index]) ++index;
  return {family, family.usual_caches, index};
}

// Any machine can be planned for, but its plans execute only if this is true.
inline bool can_run(const Machine& machine) { return machine.isa >= impl::cpu::best_isa(); }

// Every family, with the best instruction set that runs here.
inline std::vector<Machine> runnable_machines() {
  std::vector<Machine> machines;
  for (const Family* family : impl::cpu::families()) {
    machines.emplace_back(*family, family->usual_caches, impl::cpu::best_isa());
  }
  return machines;
}

inline HandlePtr handle_for(const Machine& machine, int threads = 1) {
  HandlePtr handle(new sheaf_handle(impl::cpu::make_backend_for(machine)));
  must(sheaf_handle_set_threads(handle.get(), threads));
  return handle;
}

}  // namespace sheaf::test
