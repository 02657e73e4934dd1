/* Preloaded ahead of FFTW or of libsheaf_fftw3.so, this adds up the time that a program spends planning and executing.
 * At exit it appends both, in seconds, to the file that FFTW_STOPWATCH names. time_fftw_programs.py uses it. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fftw3.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int64_t planning, executing; /* nanoseconds */
static __thread int depth;          /* FFTW's planners call each other. */

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

#define TIME(total, name, statement)                                  \
  static __typeof__(&(name)) next;                                    \
  if (next == NULL) next = (__typeof__(next))dlsym(RTLD_NEXT, #name); \
  const int64_t start = now();                                        \
  ++depth;                                                            \
  statement;                                                          \
  if (--depth == 0) __atomic_fetch_add(&(total), now() - start, __ATOMIC_RELAXED)

#define PLANNER(name, parameters, arguments)               \
  fftw_plan name parameters {                              \
    TIME(planning, name, fftw_plan plan = next arguments); \
    return plan;                                           \
  }
#define EXECUTOR(name, parameters, arguments) \
  void name parameters { TIME(executing, name, next arguments); }

/* These are the calls that the timed programs make. */
typedef fftw_complex* bins;
typedef double* samples;
PLANNER(fftw_plan_dft_2d, (int n0, int n1, bins in, bins out, int sign, unsigned flags), (n0, n1, in, out, sign, flags))
PLANNER(fftw_plan_dft_r2c_2d, (int n0, int n1, samples in, bins out, unsigned flags), (n0, n1, in, out, flags))
PLANNER(fftw_plan_dft_c2r_2d, (int n0, int n1, bins in, samples out, unsigned flags), (n0, n1, in, out, flags))
PLANNER(fftw_plan_r2r_1d, (int n, samples in, samples out, fftw_r2r_kind kind, unsigned flags),
        (n, in, out, kind, flags))
PLANNER(fftw_plan_many_dft,
        (int rank, const int* n, int howmany, bins in, const int* inembed, int istride, int idist, bins out,
         const int* onembed, int ostride, int odist, int sign, unsigned flags),
        (rank, n, howmany, in, inembed, istride, idist, out, onembed, ostride, odist, sign, flags))
EXECUTOR(fftw_execute, (fftw_plan plan), (plan))
EXECUTOR(fftw_execute_dft, (fftw_plan plan, bins in, bins out), (plan, in, out))
EXECUTOR(fftw_execute_dft_r2c, (fftw_plan plan, samples in, bins out), (plan, in, out))
EXECUTOR(fftw_execute_dft_c2r, (fftw_plan plan, bins in, samples out), (plan, in, out))

__attribute__((destructor)) static void report(void) {
  const char* path = getenv("FFTW_STOPWATCH");
  FILE* file = path != NULL ? fopen(path, "a") : NULL;
  if (file == NULL) return;
  fprintf(file, "%.9f %.9f\n", 1e-9 * (double)planning, 1e-9 * (double)executing);
  fclose(file);
}
