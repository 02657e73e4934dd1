#pragma once

#include <sched.h>

// Sheaf links no OpenMP, but respects that of its host, if the host has one.
namespace sheaf::impl::cpu::host_openmp {

// Looks among the libraries that the process has loaded by now. The calls below use what was found.
void look_for_runtime();

// What omp_set_num_threads or OMP_NUM_THREADS asks for on this thread; zero if nothing does.
int thread_limit();

bool in_parallel_region();

// With OMP_PROC_BIND the runtime pins the main thread to one core. This adds all those that it pins threads to.
void add_places(cpu_set_t& cores);

}  // namespace sheaf::impl::cpu::host_openmp
