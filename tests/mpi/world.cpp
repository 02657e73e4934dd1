#include "tests/mpi/world.hpp"

#include <cstdlib>

namespace sheaf::test {
namespace {

bool mpi_takes_device_memory = false;

Group group_of(MPI_Comm comm) {
  Group group{comm};
  MPI_Comm_rank(comm, &group.process);
  MPI_Comm_size(comm, &group.count);
  return group;
}

}  // namespace

const Group& world() {
  static const Group all = [] {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    std::atexit([] { MPI_Finalize(); });
    return group_of(MPI_COMM_WORLD);
  }();
  return all;
}

void for_each_group_size(const std::function<void(const Group&)>& body) {
  for (int size = 0; 2 * size <= world().count; ++size) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(world().comm, world().process < size ? 0 : 1, 0, &comm);
    body(group_of(comm));
    MPI_Comm_free(&comm);
  }
}

void set_mpi_takes_device_memory(bool takes) { mpi_takes_device_memory = takes; }

}  // namespace sheaf::test

// This replaces MPI's own answer. The stand-in's device memory is the host's, so any MPI can in fact read it.
extern "C" int MPIX_Query_cuda_support() { return sheaf::test::mpi_takes_device_memory ? 1 : 0; }
