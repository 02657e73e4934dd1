/* A host that runs an OpenMP region and forks, and whose child is the first to load the library. Built without OpenMP,
 * it shows that OMP_NUM_THREADS holds in a process that has no such runtime. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/host/loaded_fft.h"

int main(int argc, char** argv) {
  int status = 1;
  if (argc != 2) return 2;
#ifdef _OPENMP
  const int threads = 3, expected = 3;
#pragma omp parallel num_threads(2)
  (void)getpid();
#else
  const int threads = 0, expected = 1;
#endif
  if (fork() == 0) {
    alarm(300);
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL) fprintf(stderr, "%s\n", dlerror());
    if (library == NULL || !transforms(library, threads)) return 1;
    /* The process then ends with its last thread, so Sheaf's must end too. */
    if (thread_count() == expected) pthread_exit(NULL);
    fprintf(stderr, "the child has %d threads, not %d\n", thread_count(), expected);
    return 1;
  }
  return wait(&status) < 0 || status != 0;
}
