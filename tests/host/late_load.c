/* Hosts that load the library late, with OMP_NUM_THREADS=1. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/host/loaded_fft.h"

static void transform_on(const char* file, int setting, int expected_threads) {
  void* library = dlopen(file, RTLD_NOW);
  if (library == NULL) fprintf(stderr, "%s\n", dlerror());
  if (library == NULL || !transforms(library, setting)) exit(1);
  if (thread_count() == expected_threads) return;
  fprintf(stderr, "the process has %d threads, not %d\n", thread_count(), expected_threads);
  exit(1);
}

#ifndef _OPENMP
static void* transform_twice(void* file) {
  transform_on(file, 0, 2);
  transform_on(file, 3, 4);
  return NULL;
}
#endif

int main(int argc, char** argv) {
  if (argc != 2) return 2;
#ifdef _OPENMP
  /* The parent runs a region and forks, and the child is the first to load the library. */
  int status = 1;
#pragma omp parallel num_threads(2)
  (void)getpid();
  if (fork() != 0) return wait(&status) < 0 || status != 0;
  transform_on(argv[1], 3, 3);
  return 0;
#else
  /* The variable holds without a runtime. The process then ends with its last thread, so Sheaf's must end too. */
  if (fork() == 0) {
    /* Here the main thread never meets the library. */
    pthread_t loader;
    if (pthread_create(&loader, NULL, transform_twice, argv[1]) != 0) return 1;
    pthread_exit(NULL);
  }
  int status = 1;
  if (wait(&status) < 0 || status != 0) return 1;
  transform_on(argv[1], 0, 1);
  transform_on(argv[1], 3, 3);
  pthread_exit(NULL);
#endif
}
