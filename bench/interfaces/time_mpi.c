/* Times the distributed FFT beside FFTW's, on cubes of doubles in slabs.
 *
 *   mpirun -n 2 time-mpi [LENGTH...]
 *
 * FFTW plans with FFTW_MEASURE. The two take turns, and each time is the least of several, on the slowest rank. */

#include <fftw3-mpi.h>
#include <math.h>
#include <sheaf_mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int64_t length;
  int is_real, is_transposed;
} problem;

static void check(sheaf_status status) {
  if (status == SHEAF_OK) return;
  fprintf(stderr, "time-mpi: %s\n", sheaf_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Runs Sheaf's plan if there is one, and otherwise FFTW's. */
static double seconds_of(const sheaf_mpi_plan* ours, fftw_plan theirs, const double* in, double* out) {
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = -MPI_Wtime();
  if (ours != NULL) {
    check(sheaf_mpi_fft_execute(ours, in, out, NULL));
  } else {
    fftw_execute(theirs);
  }
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static void compare(sheaf_handle* handle, problem task, int rank) {
  const int64_t n = task.length, bins = task.is_real ? n / 2 + 1 : n;
  ptrdiff_t x_count = 0, x_first = 0, y_count = 0, y_first = 0;
  const ptrdiff_t scalars =
      2 * fftw_mpi_local_size_3d_transposed(n, n, bins, MPI_COMM_WORLD, &x_count, &x_first, &y_count, &y_first);
  double *in = fftw_alloc_real(scalars), *found = fftw_alloc_real(scalars), *expected = fftw_alloc_real(scalars);
  const unsigned flags = FFTW_MEASURE | (task.is_transposed ? FFTW_MPI_TRANSPOSED_OUT : 0);
  fftw_plan theirs = task.is_real
                         ? fftw_mpi_plan_dft_r2c_3d(n, n, n, in, (fftw_complex*)expected, MPI_COMM_WORLD, flags)
                         : fftw_mpi_plan_dft_3d(n, n, n, (fftw_complex*)in, (fftw_complex*)expected, MPI_COMM_WORLD,
                                                FFTW_FORWARD, flags);

  /* Sheaf gets FFTW's layouts: real rows are padded, and a transposed output has y outermost. */
  const int64_t row = task.is_real ? 2 * bins : n;
  const int64_t shape[] = {n, n, n}, in_strides[] = {n * row, row, 1}, transposed[] = {bins, n * bins, 1};
  const sheaf_fft_desc desc = {.struct_size = sizeof desc,
                               .kind = task.is_real ? SHEAF_FFT_REAL_FORWARD : SHEAF_FFT_FORWARD,
                               .precision = SHEAF_F64,
                               .rank = 3,
                               .axis_count = 3,
                               .shape = shape,
                               .in_strides = in_strides,
                               .out_strides = task.is_transposed ? transposed : NULL};
  const sheaf_mpi_box from = {(int64_t[]){x_first, 0, 0}, (int64_t[]){x_count, n, n}};
  const sheaf_mpi_box along_x = {from.first, (int64_t[]){x_count, n, bins}};
  const sheaf_mpi_box along_y = {(int64_t[]){0, y_first, 0}, (int64_t[]){n, y_count, bins}};
  sheaf_mpi_plan* ours = NULL;
  check(
      sheaf_mpi_fft_plan_create(handle, MPI_COMM_WORLD, &desc, &from, task.is_transposed ? &along_y : &along_x, &ours));

  for (ptrdiff_t index = 0; index < scalars; ++index) in[index] = (double)((index + rank) * 7919 % 1009) / 1009 - 0.5;
  double our_time = INFINITY, their_time = INFINITY;
  for (double spent = 0, rounds = 0; rounds < 3 || spent < 0.3; ++rounds) {
    const double first = seconds_of(ours, NULL, in, found), second = seconds_of(NULL, theirs, in, expected);
    our_time = fmin(our_time, first);
    their_time = fmin(their_time, second);
    spent += first + second;
  }
  double error = 0, norm = 0;
  for (ptrdiff_t index = 0; index < 2 * (task.is_transposed ? y_count : x_count) * n * bins; ++index) {
    error += (found[index] - expected[index]) * (found[index] - expected[index]);
    norm += expected[index] * expected[index];
  }
  if (!(error <= 1e-28 * norm)) {
    fprintf(stderr, "time-mpi: the results differ\n");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  const sheaf_mpi_costs costs = sheaf_mpi_plan_costs(ours);
  if (rank == 0) {
    printf("%6d %-8s %-11s %9.2f %9.2f %6.2f %12lld %9lld\n", (int)n, task.is_real ? "real" : "complex",
           task.is_transposed ? "transposed" : "natural", 1e3 * our_time, 1e3 * their_time, their_time / our_time,
           (long long)costs.bytes_sent, (long long)costs.messages);
  }
  sheaf_mpi_plan_destroy(ours);
  fftw_destroy_plan(theirs);
  fftw_free(in);
  fftw_free(found);
  fftw_free(expected);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fftw_mpi_init();
  /* Measuring takes FFTW longer than all the rest, so its wisdom may be kept in a file. */
  const char* wisdom = getenv("FFTW_WISDOM");
  if (wisdom != NULL) fftw_import_wisdom_from_filename(wisdom);
  sheaf_handle* handle = NULL;
  check(sheaf_handle_create(SHEAF_BACKEND_CPU, 0, &handle));
  check(sheaf_handle_set_threads(handle, 1));

  if (rank == 0) printf("length kind     output       Sheaf ms   FFTW ms  ratio   bytes sent  messages\n");
  for (int index = 1; index < (argc > 1 ? argc : 3); ++index) {
    const int64_t length = argc > 1 ? strtol(argv[index], NULL, 10) : 128 * index;
    for (int variant = 0; variant < 4; ++variant) {
      compare(handle, (problem){length, variant / 2, variant % 2}, rank);
      fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
      if (wisdom != NULL && rank == 0) fftw_export_wisdom_to_filename(wisdom);
      fflush(stdout);
    }
  }
  sheaf_handle_destroy(handle);
  MPI_Finalize();
  return 0;
}
