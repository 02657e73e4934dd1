/* A plug-in host: loads the library, runs a threaded transform and unloads it, again and again. */
#include "tests/host/loaded_fft.h"

enum { kRounds = 200 };

int main(int argc, char** argv) {
  int first_threads = 0;
  if (argc != 2) return 2;
  for (int round = 0; round < kRounds; ++round) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL) fprintf(stderr, "%s\n", dlerror());
    if (library == NULL || !transforms(library, 3) || dlclose(library) != 0) return 1;
    if (round == 0) first_threads = thread_count();
  }
  if (thread_count() <= first_threads) return 0;
  fprintf(stderr, "threads grew from %d to %d\n", first_threads, thread_count());
  return 1;
}
