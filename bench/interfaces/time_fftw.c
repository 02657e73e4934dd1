/* Times common calls of FFTW's interface on FFTW and on libsheaf_fftw3.so, in double precision and on one thread.
 *
 *   time-fftw [measure]      FFTW plans with FFTW_ESTIMATE, or with that word with FFTW_MEASURE
 *
 * The two have the same names, so each is opened privately. They take turns, and each time is the least of several. */

#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A kind of 0 or more is an fftw_r2r_kind. */
enum { kComplex = -1, kRealForward = -2, kRealBackward = -3 };

typedef struct {
  const char* name;
  int kind, rank, n[3], count;
} problem;

static const problem kProblems[] = {
    {"complex 16", kComplex, 1, {16}, 1},
    {"complex 64", kComplex, 1, {64}, 1},
    {"complex 1000", kComplex, 1, {1000}, 1},
    {"complex 4096", kComplex, 1, {4096}, 1},
    {"complex 65536", kComplex, 1, {65536}, 1},
    {"complex 96, 500 times", kComplex, 1, {96}, 500},
    {"complex 900 x 1200", kComplex, 2, {900, 1200}, 1},
    {"complex 60 x 60 x 60", kComplex, 3, {60, 60, 60}, 1},
    {"r2c 512", kRealForward, 1, {512}, 1},
    {"r2c 4096", kRealForward, 1, {4096}, 1},
    {"r2c 900 x 1200", kRealForward, 2, {900, 1200}, 1},
    {"c2r 900 x 1200", kRealBackward, 2, {900, 1200}, 1},
    {"r2c 48 x 48 x 48", kRealForward, 3, {48, 48, 48}, 1},
    {"R2HC 1024", FFTW_R2HC, 1, {1024}, 1},
    {"HC2R 1024", FFTW_HC2R, 1, {1024}, 1},
    {"DHT 256 x 256", FFTW_DHT, 2, {256, 256}, 1},
    {"REDFT10 512", FFTW_REDFT10, 1, {512}, 1},
    {"REDFT10 256 x 256", FFTW_REDFT10, 2, {256, 256}, 1},
};

#define CALL(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static fftw_plan plan_on(void* library, problem task, int size, void* in, void* out, unsigned flags) {
  const fftw_r2r_kind kinds[] = {(fftw_r2r_kind)task.kind, (fftw_r2r_kind)task.kind};
  if (task.kind == kRealForward) return CALL(library, fftw_plan_dft_r2c)(task.rank, task.n, in, out, flags);
  if (task.kind == kRealBackward) return CALL(library, fftw_plan_dft_c2r)(task.rank, task.n, in, out, flags);
  if (task.kind != kComplex) return CALL(library, fftw_plan_r2r)(task.rank, task.n, in, out, kinds, flags);
  return CALL(library, fftw_plan_many_dft)(task.rank, task.n, task.count, in, NULL, 1, size, out, NULL, 1, size,
                                           FFTW_FORWARD, flags);
}

static void compare(void* const libraries[2], problem task, unsigned flags) {
  int size = 1;
  for (int axis = 0; axis < task.rank; ++axis) size *= task.n[axis];
  const size_t scalars = 2 * (size_t)size * task.count;
  const int calls = 1 + 100000 / (size * task.count);
  double planning[2], executing[2] = {INFINITY, INFINITY}, *in[2], *out[2];
  fftw_plan plans[2];
  for (int side = 0; side < 2; ++side) {
    in[side] = CALL(libraries[side], fftw_alloc_real)(scalars);
    out[side] = CALL(libraries[side], fftw_alloc_real)(scalars);
    const double start = now();
    plans[side] = plan_on(libraries[side], task, size, in[side], out[side], flags);
    planning[side] = now() - start;
    /* Zeros stay finite when a transform overwrites its input again and again. */
    for (size_t index = 0; index < scalars; ++index) in[side][index] = 0;
  }
  for (int round = 0; round < 2 * 8; ++round) {
    const int side = round % 2;
    void (*execute)(fftw_plan) = CALL(libraries[side], fftw_execute);
    const double start = now();
    for (int call = 0; call < calls; ++call) execute(plans[side]);
    executing[side] = fmin(executing[side], (now() - start) / calls);
  }
  printf("%-24s %12.0f %7.0f %19.3f %9.3f %6.2f\n", task.name, 1e6 * planning[0], 1e6 * planning[1], 1e6 * executing[0],
         1e6 * executing[1], executing[0] / executing[1]);
  for (int side = 0; side < 2; ++side) {
    CALL(libraries[side], fftw_destroy_plan)(plans[side]);
    CALL(libraries[side], fftw_free)(in[side]);
    CALL(libraries[side], fftw_free)(out[side]);
  }
}

int main(int argc, char** argv) {
  void* const libraries[] = {dlopen("libfftw3.so.3", RTLD_NOW), dlopen(SHEAF_FFTW3_PATH, RTLD_NOW)};
  if (libraries[0] == NULL || libraries[1] == NULL) {
    fprintf(stderr, "%s: %s\n", argv[0], dlerror());
    return EXIT_FAILURE;
  }
  puts("problem             planning us: FFTW   Sheaf  executing us: FFTW     Sheaf  ratio");
  for (size_t index = 0; index < sizeof kProblems / sizeof *kProblems; ++index) {
    compare(libraries, kProblems[index], argc > 1 ? FFTW_MEASURE : FFTW_ESTIMATE);
  }
  return EXIT_SUCCESS;
}
