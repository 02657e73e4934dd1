// Every process runs every test case. A case must not leave early on one process alone, so it uses CHECK, not REQUIRE.
#pragma once

#include <functional>
#include <vector>

#include "sheaf_mpi.h"
#include "tests/support/catch.hpp"
#include "tests/support/library.hpp"

namespace sheaf::test {

struct Group {
  MPI_Comm comm;
  int process, count;
};

// All processes. The first call starts MPI.
const Group& world();
// Runs `body` in groups of every size up to the world's, two at a time.
void for_each_group_size(const std::function<void(const Group&)>& body);

// What MPI is taken to answer when Sheaf asks whether it reads a GPU's memory.
void set_mpi_takes_device_memory(bool takes);

struct DestroyMpiPlan {
  void operator()(sheaf_mpi_plan* plan) const { sheaf_mpi_plan_destroy(plan); }
};
using MpiPlanPtr = std::unique_ptr<sheaf_mpi_plan, DestroyMpiPlan>;

}  // namespace sheaf::test
