/* Sheaf on many ranks: solves Poisson's equation on a periodic 3-D grid, of which each rank holds a part. Each rank has
 * one handle, on a GPU of its own where there are any.
 *
 *   mpirun -n 3 sheaf-sharded */

#include <complex.h>
#include <math.h>
#include <sheaf_mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const int64_t kGrid[3] = {25, 19, 32};
static const double kTwoPi = 6.283185307179586;

static void fail(const char* message) {
  fprintf(stderr, "sheaf-sharded: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(sheaf_status status) {
  if (status != SHEAF_OK) fail(sheaf_last_error());
}

static sheaf_handle* open_handle(void) {
  MPI_Comm host;
  int rank_on_host = 0, ranks_on_host = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank_on_host);
  MPI_Comm_size(host, &ranks_on_host);
  MPI_Comm_free(&host);

  sheaf_handle* handle = NULL;
  const int32_t gpus = sheaf_device_count(SHEAF_BACKEND_CUDA);
  check(sheaf_handle_create(gpus > 0 ? SHEAF_BACKEND_CUDA : SHEAF_BACKEND_CPU, gpus > 0 ? rank_on_host % gpus : 0,
                            &handle));
  /* Ranks that share a host would each start a thread for every core. */
  if (ranks_on_host > 1) check(sheaf_handle_set_threads(handle, 1));
  return handle;
}

/* This rank's box of an array. It has a copy on the host, since the handle's device may be a GPU. */
typedef struct {
  sheaf_mpi_box box;
  int64_t count, bytes;
  void *on_host, *on_device;
} part;

static part allocate(sheaf_handle* handle, const int64_t* first, const int64_t* extents, int64_t element_bytes) {
  const int64_t count = extents[0] * extents[1] * extents[2];
  part made = {{first, extents}, count, count * element_bytes, malloc(count * element_bytes + 1), NULL};
  if (made.on_host == NULL) fail("out of memory");
  check(sheaf_malloc(handle, made.bytes, &made.on_device));
  return made;
}

static void release(sheaf_handle* handle, part array) {
  free(array.on_host);
  sheaf_free(handle, array.on_device);
}

static void transform(sheaf_handle* handle, const sheaf_mpi_plan* plan, part from, part to) {
  check(sheaf_memcpy(handle, from.on_device, from.on_host, from.bytes));
  check(sheaf_mpi_fft_execute(plan, from.on_device, to.on_device, NULL));
  check(sheaf_memcpy(handle, to.on_host, to.on_device, to.bytes));
}

/* Where along an axis of the whole array an element of a box is. */
static int64_t index_of(sheaf_mpi_box box, int64_t element, int axis) {
  for (int inner = 2; inner > axis; --inner) element /= box.extents[inner];
  return box.first[axis] + element % box.extents[axis];
}

/* The solution is sin(x + 2y + 3z), whose Laplacian is -14 times as large. */
static double solution_at(sheaf_mpi_box box, int64_t element) {
  double phase = 0;
  for (int axis = 0; axis < 3; ++axis)
    phase += (axis + 1) * kTwoPi * (double)index_of(box, element, axis) / (double)kGrid[axis];
  return sin(phase);
}

static void invert_laplacian(part spectrum) {
  double complex* bins = spectrum.on_host;
  for (int64_t element = 0; element < spectrum.count; ++element) {
    int64_t squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t index = index_of(spectrum.box, element, axis);
      const int64_t wave_number = 2 * index <= kGrid[axis] ? index : index - kGrid[axis];
      squared += wave_number * wave_number;
    }
    bins[element] = squared > 0 ? -bins[element] / (double)squared : 0;
  }
}

int main(int argc, char** argv) {
  int provided = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  sheaf_handle* handle = open_handle();

  const sheaf_fft_desc there = {.struct_size = sizeof there,
                                .kind = SHEAF_FFT_REAL_FORWARD,
                                .precision = SHEAF_F64,
                                .rank = 3,
                                .axis_count = 3,
                                .shape = kGrid};
  int64_t half_spectrum[3];
  check(sheaf_fft_output_shape(&there, half_spectrum));
  sheaf_fft_desc back = there;
  back.kind = SHEAF_FFT_REAL_INVERSE;
  back.shape = half_spectrum;
  back.lengths = kGrid;
  back.scaling = SHEAF_SCALE_BY_SIZE;

  /* The field is in slabs of x. The spectrum stays in slabs of y, which saves an exchange each way. */
  sheaf_mpi_boxes boxes;
  check(sheaf_mpi_fft_boxes(&there, SHEAF_MPI_SLABS, rank, ranks, &boxes));
  const part field = allocate(handle, boxes.in_first, boxes.in_extents, sizeof(double));
  const part spectrum = allocate(handle, boxes.out_first, boxes.out_extents, sizeof(double complex));
  sheaf_mpi_plan *forward = NULL, *inverse = NULL;
  check(sheaf_mpi_fft_plan_create(handle, MPI_COMM_WORLD, &there, &field.box, &spectrum.box, &forward));
  check(sheaf_mpi_fft_plan_create(handle, MPI_COMM_WORLD, &back, &spectrum.box, &field.box, &inverse));

  double* values = field.on_host;
  for (int64_t element = 0; element < field.count; ++element) values[element] = -14 * solution_at(field.box, element);
  transform(handle, forward, field, spectrum);
  invert_laplacian(spectrum);
  transform(handle, inverse, spectrum, field);

  double squared_error = 0;
  for (int64_t element = 0; element < field.count; ++element)
    squared_error += pow(values[element] - solution_at(field.box, element), 2);
  MPI_Allreduce(MPI_IN_PLACE, &squared_error, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  const double error = sqrt(squared_error / (double)(kGrid[0] * kGrid[1] * kGrid[2]));
  const sheaf_mpi_costs costs = sheaf_mpi_plan_costs(forward);
  printf("rank %d, on %s, sends %lld bytes in %lld messages; the error is %.1e\n", rank,
         sheaf_handle_device_name(handle), (long long)costs.bytes_sent, (long long)costs.messages, error);

  sheaf_mpi_plan_destroy(forward);
  sheaf_mpi_plan_destroy(inverse);
  release(handle, field);
  release(handle, spectrum);
  sheaf_handle_destroy(handle);
  MPI_Finalize();
  return error < 1e-13 ? EXIT_SUCCESS : EXIT_FAILURE;
}
