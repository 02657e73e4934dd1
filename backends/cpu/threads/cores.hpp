#pragma once

#include <sched.h>

// Which cores the process may use, and so how many threads a handle has by default.
namespace sheaf::impl::cpu {

// Reads the process's limits anew. Each new handle does.
void survey_cores();

// The main thread's affinity mask, and the cores that the host's OpenMP pins its threads to.
cpu_set_t allowed_cores();

// Their number, within the CPU quota. It follows a change of the mask within a few milliseconds.
int usable_core_count();

// That number, unless OMP_NUM_THREADS or omp_set_num_threads asks for fewer.
int default_threads();

}  // namespace sheaf::impl::cpu
