/* Sheaf: batches of FFTs, convolutions, matrix copies and small dense solves, on the CPU or on an NVIDIA GPU.
 *
 * Every operation has three steps. Describe it in a descriptor, which holds shapes and never data; a field that is left
 * zero has its default. Plan it once on a handle. Execute the plan as often as you like, on any arrays of that layout.
 * This program transforms 100 real signals of 64 points. Build it with `cc main.c $(pkg-config --cflags --libs sheaf)`.
 *
 *     #include <sheaf.h>
 *     #include <stdio.h>
 *
 *     int main(void) {
 *       static float signals[100][64], spectra[100][33][2];  // 64/2 + 1 bins, each a real and an imaginary part
 *       const int64_t shape[] = {100, 64};
 *       const sheaf_fft_desc desc = {.struct_size = sizeof desc, .kind = SHEAF_FFT_REAL_FORWARD,
 *                                    .precision = SHEAF_F32, .rank = 2, .axis_count = 1, .shape = shape};
 *       sheaf_handle* handle = NULL;
 *       sheaf_plan* plan = NULL;
 *       sheaf_status status = sheaf_handle_create(SHEAF_BACKEND_CPU, 0, &handle);
 *       if (status == SHEAF_OK) status = sheaf_fft_plan_create(handle, &desc, &plan);
 *       if (status == SHEAF_OK) status = sheaf_fft_execute(plan, signals, spectra, NULL);
 *       if (status != SHEAF_OK) fprintf(stderr, "%s\n", sheaf_last_error());
 *       sheaf_plan_destroy(plan);
 *       sheaf_handle_destroy(handle);
 *       return status;
 *     }
 *
 * These rules hold for every operation.
 *
 * Errors.    No call aborts or throws. One that fails returns a status, and sheaf_last_error() names the argument and
 *            the rule. A refused call changes no data, and sets the plan or handle that it would have made to null.
 * Layouts.   Strides count elements of the array's own type, and may be negative; the data pointer addresses the
 *            element whose indices are all zero. A complex element is a real part followed by an imaginary part.
 *            Pointers need only the alignment of their real type. An output is laid out as some slice or transposition
 *            of a dense array is. Work with an extent or a count of zero succeeds, and takes null pointers.
 * Overlap.   Inputs are not changed, unless a call or a flag says so. If the input and the output of a transform, a
 *            convolution, a copy or an add share memory, the result is as if all input had been read first. The
 *            operands of a factorization or a solve must share no element.
 * Threads.   Any thread may make any call. A plan is immutable, and may execute on many threads at once.
 * Lifetimes. A plan keeps no pointer into its descriptor. Plans and handles may be destroyed in any order, and
 *            destroying null does nothing. The library owns every string that it returns; each call says for how long.
 * CUDA.      Data and `info` lie where the device can reach them; descriptors and scalars stay on the host. A call
 *            returns when its work is queued, whereas on the CPU it returns when the work is done. */
#ifndef SHEAF_H
#define SHEAF_H

#include <stdint.h>

/* The version of this header. sheaf_version() gives that of the library, which may be later. */
#define SHEAF_VERSION_MAJOR 0
#define SHEAF_VERSION_MINOR 2
#define SHEAF_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t sheaf_status;
enum {
  SHEAF_OK = 0,
  SHEAF_INVALID_ARGUMENT = 1,
  SHEAF_UNSUPPORTED = 2, /* valid, but not in this build or not by the implementations that were named */
  SHEAF_OUT_OF_MEMORY = 3,
  SHEAF_BACKEND_UNAVAILABLE = 4,   /* not compiled in, or there is no driver or device */
  SHEAF_BACKEND_FAILURE = 5,       /* CUDA or a vendor's library failed */
  SHEAF_NOT_POSITIVE_DEFINITE = 6, /* a factorization without `info` met such a matrix; the others are done */
  SHEAF_INTERNAL_ERROR = 7         /* a bug in Sheaf */
};

/* Each family has its own range, so a swapped argument is refused. Zero is a default where one exists. */
enum { SHEAF_BACKEND_CPU = 1, SHEAF_BACKEND_CUDA = 2 };
/* Element types: a `dtype`, or for the four real ones also a `precision`. The 16-bit types are computed in f32. */
enum {
  SHEAF_F32 = 11,
  SHEAF_F64 = 12,
  SHEAF_F16 = 13,
  SHEAF_BF16 = 14,
  SHEAF_COMPLEX_F32 = 15,
  SHEAF_COMPLEX_F64 = 16
};
/* What op(A) does to a matrix. */
enum { SHEAF_OP_NONE = 0, SHEAF_OP_TRANSPOSE = 21, SHEAF_OP_CONJ_TRANSPOSE = 22, SHEAF_OP_CONJUGATE = 23 };
enum { SHEAF_LOWER = 31, SHEAF_UPPER = 32 };
enum { SHEAF_STRIDED = 0, SHEAF_POINTER_ARRAY = 41 };
enum { SHEAF_FFT_FORWARD = 51, SHEAF_FFT_INVERSE = 52, SHEAF_FFT_REAL_FORWARD = 53, SHEAF_FFT_REAL_INVERSE = 54 };
/* A transform's result is multiplied by 1, by 1/size, by 1/sqrt(size), or by the descriptor's `scale`. */
enum { SHEAF_SCALE_NONE = 0, SHEAF_SCALE_BY_SIZE = 61, SHEAF_SCALE_BY_SQRT_SIZE = 62, SHEAF_SCALE_CUSTOM = 63 };
enum {
  SHEAF_OPERAND_A = 71,
  SHEAF_OPERAND_B = 72,
  SHEAF_OPERAND_C = 73,
  SHEAF_OPERAND_IN = 74,
  SHEAF_OPERAND_OUT = 75,
  SHEAF_OPERAND_KERNEL = 76,
  SHEAF_OPERAND_PREPARED = 77,
  SHEAF_OPERAND_WINDOW = 78
};
enum { SHEAF_LAYOUT_ROW_MAJOR = 101, SHEAF_LAYOUT_COL_MAJOR = 102 };

/* A descriptor's flag bits. */
enum {
  SHEAF_IN_PLACE = 1,          /* the output pointer may equal an input pointer; it also pads the rows of a real FFT */
  SHEAF_SPLIT_COMPLEX = 2,     /* FFT: real and imaginary parts are separate arrays */
  SHEAF_KEEP_MATRIX = 4,       /* Cholesky: factor_solve leaves A unchanged */
  SHEAF_CROP_OR_PAD = 8,       /* FFT, DCT: the input's extents may differ from the lengths */
  SHEAF_BROADCAST = 16,        /* an input's stride may be zero */
  SHEAF_DESTROY_INPUT = 32,    /* FFT: the input may be overwritten */
  SHEAF_HALF_ARITHMETIC = 64,  /* FFT on 16-bit data: a backend may compute in it, with less range and accuracy */
  SHEAF_ORTHOGONALIZE = 128,   /* DCT: the end points are weighted as in an orthogonal transform */
  SHEAF_CORRELATE = 256,       /* convolution: the kernel is reversed and conjugated */
  SHEAF_KERNEL_SPECTRUM = 512, /* convolution: the kernel is given by its FFT */
  SHEAF_CENTER_FRAMES = 1024,  /* short-time FFT: frame f is centred on sample f*hop */
  SHEAF_FACTORED = 4096,       /* posdef: A holds its factor already */
  SHEAF_BOTH_TRIANGLES = 8192  /* posdef, product: a Hermitian result is mirrored to its other triangle */
};

enum { SHEAF_MAX_RANK = 32, SHEAF_WORKSPACE_ALIGNMENT = 256 };

typedef struct sheaf_handle sheaf_handle; /* one device, and the settings for plans on it */
typedef struct sheaf_plan sheaf_plan;     /* one operation on one layout, ready to execute */

/* A factor such as alpha, for data of any type. For real data `im` must be 0. */
typedef struct sheaf_scalar {
  double re, im;
} sheaf_scalar;

/* `count` matrices of one shape; sheaf_row_major and sheaf_col_major fill this in for dense ones.
 * Element (i, j) of matrix k is at k*batch_stride + i*row_stride + j*col_stride. With SHEAF_POINTER_ARRAY the data
 * argument is an array of `count` pointers and batch_stride is ignored. rows and cols are as stored, before any op. */
typedef struct sheaf_matrix_batch {
  int32_t dtype, addressing;
  int64_t count, rows, cols;
  int64_t batch_stride, row_stride, col_stride;
} sheaf_matrix_batch;

/* The last argument of each execution; null gives the defaults. Set struct_size to sizeof the struct, here and in every
 * descriptor. Without a workspace the library provides one. A caller's workspace serves one execution at a time. */
typedef struct sheaf_launch {
  uint32_t struct_size, flags;
  void* stream;    /* a cudaStream_t; the CPU ignores it */
  void* workspace; /* null, or sheaf_plan_workspace_bytes() bytes aligned to SHEAF_WORKSPACE_ALIGNMENT */
  int64_t workspace_bytes;
} sheaf_launch;

/* An FFT along some axes of an array; the other axes are the batch. Along an axis of length n,
 *
 *   out[k] = sum over j of in[j] * exp(-2 pi i j k / n)   forward, and with exp(+2 pi i j k / n) inverse.
 *
 * Nothing is scaled by default, so a transform and then its inverse multiply by the size, the product of the lengths.
 * The output has the input's shape, with the transformed axes at their lengths.
 *
 * A real transform stores a half spectrum: n/2 + 1 complex bins along the last listed axis, with n/2 rounded down. For
 * SHEAF_FFT_REAL_INVERSE that is the input, so `shape` is the half spectrum's and `lengths` are the real array's. (In
 * FFTW, `n` is the real array's in both directions.)
 *
 * With SHEAF_IN_PLACE and null strides on the real side, each real row is padded to 2*(n/2 + 1) scalars, so that its
 * bins fit in its place. The plan keeps that layout also when it runs out of place. It needs the halved axis last and
 * no crop or pad; otherwise give the strides. With SHEAF_CROP_OR_PAD the input is cut or zero-padded at the end of each
 * axis to suit `lengths`; `shape` must still be the true shape of the input. */
typedef struct sheaf_fft_desc {
  uint32_t struct_size, flags;
  int32_t kind, precision;    /* SHEAF_FFT_*; the real scalar type */
  int32_t rank, axis_count;   /* how many axes the array has, and how many of them are transformed */
  const int64_t* shape;       /* [rank] the input's extents */
  const int64_t* axes;        /* [axis_count] counted from 0, or from the end if negative; null: the last ones */
  const int64_t* lengths;     /* [axis_count] null: the input's extents. A real inverse requires it. */
  const int64_t* in_strides;  /* [rank] null: dense row-major */
  const int64_t* out_strides; /* [rank] null: dense row-major */
  int32_t scaling, reserved;  /* SHEAF_SCALE_*; 0 */
  double scale;               /* the factor of SHEAF_SCALE_CUSTOM, which must not be 0; with any other scaling, 0 */
} sheaf_fft_desc;

/* B = alpha*op(A). The types may differ, if both are real or both complex. */
typedef struct sheaf_copy_desc {
  uint32_t struct_size, flags;
  int32_t op, reserved;
  sheaf_matrix_batch a, b;
} sheaf_copy_desc;

/* B = alpha*A for two arrays of one shape, each with its own strides. To permute axes, give B's shape, and A's strides
 * in B's order of axes. The types may differ, if both are real or both complex. sheaf_copy_execute runs the plan. */
typedef struct sheaf_array_copy_desc {
  uint32_t struct_size, flags;
  int32_t a_dtype, b_dtype;
  int32_t op;               /* SHEAF_OP_NONE or SHEAF_OP_CONJUGATE */
  int32_t rank;             /* 0 to SHEAF_MAX_RANK; an array of rank 0 is one element */
  const int64_t* shape;     /* [rank] */
  const int64_t* a_strides; /* [rank] null: dense row-major */
  const int64_t* b_strides; /* [rank] null: dense row-major */
} sheaf_array_copy_desc;

/* C = alpha*op(A) + beta*op(B), all of one type. */
typedef struct sheaf_add_desc {
  uint32_t struct_size, flags;
  int32_t op_a, op_b;
  sheaf_matrix_batch a, b, c;
} sheaf_add_desc;

/* Solves A*X = B for Hermitian positive definite A of n x n; X overwrites B, which is n x nrhs. Only the `triangle` of
 * A is read, and the factor overwrites it: A = L*L^H for SHEAF_LOWER, and A = U^H*U for SHEAF_UPPER. The types are f32,
 * f64 and the complex ones. An all-zero b makes a plan that only factors. */
typedef struct sheaf_cholesky_desc {
  uint32_t struct_size, flags;
  int32_t triangle, reserved;
  sheaf_matrix_batch a, b;
} sheaf_cholesky_desc;

/* ---- The library ---- */

/* "MAJOR.MINOR.PATCH", and the name of a status's constant. These strings live for ever. */
const char* sheaf_version(void);
const char* sheaf_status_name(sheaf_status status);
/* The message of this thread's latest failure. It lives until the next one; a success does not clear it. */
const char* sheaf_last_error(void);
/* For a library on top of Sheaf, which reports its own failures in the same way. A long message is cut short. */
void sheaf_set_last_error(const char* message);

int32_t sheaf_backend_at(int32_t index);     /* the index-th backend compiled in; 0 past the last */
int32_t sheaf_device_count(int32_t backend); /* 0 if it cannot run here; sheaf_last_error() then says why */

/* ---- Handles ---- */

/* `backend` is SHEAF_BACKEND_*. Devices count from 0, and the CPU is one device. */
sheaf_status sheaf_handle_create(int32_t backend, int32_t device, sheaf_handle** handle);
/* Another handle for the device of `handle`, with the default settings and a lifetime of its own. */
sheaf_status sheaf_handle_create_like(const sheaf_handle* handle, sheaf_handle** another);
void sheaf_handle_destroy(sheaf_handle* handle);
int32_t sheaf_handle_backend(const sheaf_handle* handle);         /* 0 for null */
const char* sheaf_handle_device_name(const sheaf_handle* handle); /* the string lives as long as the handle */

/* Settings hold for later plans. An `isa` is an instruction set, such as "avx2". */
sheaf_status sheaf_handle_set_threads(sheaf_handle* handle, int32_t threads); /* 0: the default */
sheaf_status sheaf_handle_set_isa(sheaf_handle* handle, const char* isa);     /* null or "": the best */
/* With 1, the bits of an FFT's or a Cholesky's item depend only on its values, its lengths, its type and the
 * instruction set: not on the batch, the layout, the alignment or the threads. That costs some speed. CPU only. */
sheaf_status sheaf_handle_set_reproducible(sheaf_handle* handle, int32_t reproducible);

/* A host's own threads, for Sheaf to use in place of its own. `pool` calls task(argument, index) once for each index in
 * [0, count), on any threads and in any order, and returns when all have returned. No task waits for another. `count`
 * is at most the handle's threads. The pool must outlive the plans made with it; null returns to Sheaf's threads. */
typedef void (*sheaf_task)(void* argument, int32_t index);
typedef void (*sheaf_thread_pool)(void* context, int32_t count, sheaf_task task, void* argument);
sheaf_status sheaf_handle_set_thread_pool(sheaf_handle* handle, sheaf_thread_pool pool, void* context);

/* `names` is a comma-separated list; null or "" lifts the limit. A plan of an operation with a name in the list uses
 * one of those, also where another would be faster. Its child plans try them first. */
sheaf_status sheaf_handle_set_implementations(sheaf_handle* handle, const char* names);

/* The names of instruction sets and implementations, in order of preference; null past the last. The strings live as
 * long as the handle. */
const char* sheaf_handle_isa_at(const sheaf_handle* handle, int32_t index);
const char* sheaf_handle_implementation_at(const sheaf_handle* handle, int32_t index);

/* ---- Memory that the handle's device can reach ---- */

/* On the CPU any memory will do, but this is aligned for speed and for a workspace. Free it before its handle. */
sheaf_status sheaf_malloc(sheaf_handle* handle, int64_t bytes, void** memory);
void sheaf_free(sheaf_handle* handle, void* memory);
sheaf_status sheaf_memcpy(sheaf_handle* handle, void* to, const void* from, int64_t bytes); /* any direction; waits */
sheaf_status sheaf_synchronize(sheaf_handle* handle, void* stream);

/* ---- Describing ---- */

/* `count` dense matrices, one after the other. */
sheaf_matrix_batch sheaf_row_major(int32_t dtype, int64_t count, int64_t rows, int64_t cols);
sheaf_matrix_batch sheaf_col_major(int32_t dtype, int64_t count, int64_t rows, int64_t cols);
/* `count` matrices with a batch_stride of 1, so that a vector holds the same element of neighbouring matrices. Factors,
 * solves and products then work where the data lies, which is the fast way to chain them. The other two strides are
 * padded to suit the cache: allocate rows*row_stride elements, best with sheaf_malloc. */
sheaf_matrix_batch sheaf_interleaved(int32_t dtype, int64_t count, int64_t rows, int64_t cols);

sheaf_status sheaf_fft_output_shape(const sheaf_fft_desc* desc, int64_t* shape); /* writes desc->rank extents */

/* ---- Planning ---- */

sheaf_status sheaf_fft_plan_create(sheaf_handle* handle, const sheaf_fft_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_copy_plan_create(sheaf_handle* handle, const sheaf_copy_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_array_copy_plan_create(sheaf_handle* handle, const sheaf_array_copy_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_add_plan_create(sheaf_handle* handle, const sheaf_add_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_cholesky_plan_create(sheaf_handle* handle, const sheaf_cholesky_desc* desc, sheaf_plan** plan);
void sheaf_plan_destroy(sheaf_plan* plan);

int64_t sheaf_plan_workspace_bytes(const sheaf_plan* plan);
/* Which implementations run, on which instruction set or device. The string lives as long as the plan. */
const char* sheaf_plan_describe(const sheaf_plan* plan);

/* The plan touches an operand within [*begin, *end), in bytes from its data pointer; *begin is below zero only with
 * negative strides. For a pointer array that is the array of pointers, and for split complex each of the two parts.
 * An FFT has SHEAF_OPERAND_IN and SHEAF_OPERAND_OUT; the other plans have the letters of their descriptors. */
sheaf_status sheaf_plan_operand_bytes(const sheaf_plan* plan, int32_t operand, int64_t* begin, int64_t* end);

/* ---- Executing ---- */

sheaf_status sheaf_fft_execute(const sheaf_plan* plan, const void* in, void* out, const sheaf_launch* launch);
/* For a plan with SHEAF_SPLIT_COMPLEX. A real side passes null for its imaginary part. */
sheaf_status sheaf_fft_execute_split(const sheaf_plan* plan, const void* in_re, const void* in_im, void* out_re,
                                     void* out_im, const sheaf_launch* launch);

/* A null scalar means 1. An operand scaled by 0 is not read and may be null. */
sheaf_status sheaf_copy_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a, void* b,
                                const sheaf_launch* launch);
sheaf_status sheaf_add_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a,
                               const sheaf_scalar* beta, const void* b, void* c, const sheaf_launch* launch);

/* info[k] is 0, or the order of the first leading minor of matrix k whose pivot is not positive and finite. A failed
 * matrix leaves its B unchanged. With a null info a factorization waits, and returns SHEAF_NOT_POSITIVE_DEFINITE if
 * any matrix failed; a solve takes every factor as good. */
sheaf_status sheaf_cholesky_factor(const sheaf_plan* plan, void* a, int32_t* info, const sheaf_launch* launch);
sheaf_status sheaf_cholesky_solve(const sheaf_plan* plan, const void* factor, void* b, const int32_t* info,
                                  const sheaf_launch* launch);
sheaf_status sheaf_cholesky_factor_solve(const sheaf_plan* plan, void* a, void* b, int32_t* info,
                                         const sheaf_launch* launch);

/* ---- Positive definite matrices: shift, log-determinant, quadratic form and inverse ----
 *
 * One call factors each A as a Cholesky plan does, or takes its factor, and computes every result that the descriptor
 * describes while the factor is in cache. Leave the other batches all-zero. A is n x n, and all have its count.
 *
 *   batch            each item       meaning
 *   shift            1 x 1, real     Input: A + shift*I is factored. Broadcast it to give one for all matrices.
 *   log_determinant  1 x 1, real     Result: log det A. It never overflows.
 *   b                n x nrhs        Overwritten by inv(A)*B. With quadratic_form it is an input instead.
 *   quadratic_form   1 x nrhs, real  Result: (b - mean)^H * inv(A) * (b - mean), for each column b of B.
 *   mean             n x 1           Input, for quadratic_form only. Without it the mean is zero.
 *   inverse          n x n           Result: inv(A), in the triangle that `triangle` names. It excludes b.
 *
 * "Real" is SHEAF_F32 or SHEAF_F64, whichever A is made of; the others have A's type. The factor overwrites A, unless
 * the plan has SHEAF_KEEP_MATRIX. With SHEAF_BROADCAST any input's strides may be zero. With SHEAF_IN_PLACE the inverse
 * has A's layout, and may be written over A; otherwise nothing that is written shares an element with another operand.
 * A failed matrix leaves its B unchanged, and its other results are NaN. With SHEAF_FACTORED, A holds its factor
 * already: it and `info` are only read, and there is no shift. SHEAF_BOTH_TRIANGLES gives the whole inverse. */
enum {
  SHEAF_OPERAND_SHIFT = 81,
  SHEAF_OPERAND_MEAN = 82,
  SHEAF_OPERAND_LOG_DETERMINANT = 83,
  SHEAF_OPERAND_QUADRATIC_FORM = 84,
  SHEAF_OPERAND_INVERSE = 85
};

typedef struct sheaf_posdef_desc {
  uint32_t struct_size, flags;
  int32_t triangle, reserved;
  sheaf_matrix_batch a, b, shift, mean, log_determinant, quadratic_form, inverse;
} sheaf_posdef_desc;

/* The data of each batch that the descriptor describes; the other pointers are ignored. There are no flags yet. */
typedef struct sheaf_posdef_data {
  uint32_t struct_size, flags;
  void *a, *b;
  const void *shift, *mean;
  void *log_determinant, *quadratic_form, *inverse;
  int32_t* info; /* as for sheaf_cholesky_factor, or with SHEAF_FACTORED as for sheaf_cholesky_solve */
} sheaf_posdef_data;

sheaf_status sheaf_posdef_plan_create(sheaf_handle* handle, const sheaf_posdef_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_posdef_execute(const sheaf_plan* plan, const sheaf_posdef_data* data, const sheaf_launch* launch);

/* ---- Triangular solve and small matrix product ----
 *
 * The operands of a plan have one count and one type: SHEAF_F32, SHEAF_F64 or a complex one. With SHEAF_BROADCAST an
 * input's strides may be zero. The output shares no element with an input. `info` may be null, or else is that of a
 * factorization: the output of an item whose entry is not 0 stays unchanged. */
enum { SHEAF_LEFT = 0, SHEAF_RIGHT = 111 };
enum { SHEAF_NON_UNIT_DIAGONAL = 0, SHEAF_UNIT_DIAGONAL = 121 };

/* B = inv(op(A))*B for SHEAF_LEFT, or B*inv(op(A)) for SHEAF_RIGHT. Only A's `triangle` is read, and a unit diagonal
 * is not read at all. As in BLAS, a zero on the diagonal gives infinities or NaNs in that item. */
typedef struct sheaf_triangular_desc {
  uint32_t struct_size, flags;
  int32_t side, triangle, op, diagonal;
  sheaf_matrix_batch a, b;
} sheaf_triangular_desc;

sheaf_status sheaf_triangular_plan_create(sheaf_handle* handle, const sheaf_triangular_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_triangular_solve(const sheaf_plan* plan, const void* a, void* b, const int32_t* info,
                                    const sheaf_launch* launch);

/* C = alpha*op(A)*op(B) + beta*C. At most one of the two triangles is SHEAF_LOWER or SHEAF_UPPER; 0 means the whole.
 *
 * With triangle_a, A is triangular: only that triangle of it, as stored, is read.
 * With triangle_c, the product is taken to be Hermitian, as a Gram matrix A^H*A or a covariance (F*P)*F^H is. Only that
 * triangle of C is read and computed, its diagonal is real, and so must the scalars be. The flag SHEAF_BOTH_TRIANGLES
 * then mirrors it to the other one. */
typedef struct sheaf_product_desc {
  uint32_t struct_size, flags;
  int32_t op_a, op_b;
  int32_t triangle_a, triangle_c;
  sheaf_matrix_batch a, b, c;
} sheaf_product_desc;

sheaf_status sheaf_product_plan_create(sheaf_handle* handle, const sheaf_product_desc* desc, sheaf_plan** plan);
/* A null scalar means 1, for beta too. With a beta of 0, C is not read. With an alpha of 0, A and B are not read and
 * may be null. */
sheaf_status sheaf_product_execute(const sheaf_plan* plan, const sheaf_scalar* alpha, const void* a, const void* b,
                                   const sheaf_scalar* beta, void* c, const int32_t* info, const sheaf_launch* launch);

/* ---- Cosine and sine transforms ----
 *
 * Real to real, and unscaled as FFTW's REDFT and RODFT and as scipy.fft.dctn and dstn. For n points, with sums over j:
 *
 *   kind     out[k]                                                                     logical size   its inverse
 *   DCT_I    in[0] + (-1)^k in[n-1] + 2 sum(0 < j < n-1) in[j] cos(pi j k / (n-1))      2(n-1)         DCT_I
 *   DCT_II   2 sum in[j] cos(pi (j + 1/2) k / n)                                        2n             DCT_III
 *   DCT_III  in[0] + 2 sum(j > 0) in[j] cos(pi j (k + 1/2) / n)                         2n             DCT_II
 *   DCT_IV   2 sum in[j] cos(pi (j + 1/2) (k + 1/2) / n)                                2n             DCT_IV
 *   DST_I    2 sum in[j] sin(pi (j + 1) (k + 1) / (n+1))                                2(n+1)         DST_I
 *   DST_II   2 sum in[j] sin(pi (j + 1/2) (k + 1) / n)                                  2n             DST_III
 *   DST_III  (-1)^k in[n-1] + 2 sum(j < n-1) in[j] sin(pi (j + 1) (k + 1/2) / n)        2n             DST_II
 *   DST_IV   2 sum in[j] sin(pi (j + 1/2) (k + 1/2) / n)                                2n             DST_IV
 *
 * A transform and then its inverse multiply by the logical size. The size that `scaling` divides by is the product of
 * the axes' logical sizes. SHEAF_SCALE_BY_SQRT_SIZE with SHEAF_ORTHOGONALIZE is an orthogonal transform. */
enum {
  SHEAF_DCT_I = 131,
  SHEAF_DCT_II = 132,
  SHEAF_DCT_III = 133,
  SHEAF_DCT_IV = 134,
  SHEAF_DST_I = 135,
  SHEAF_DST_II = 136,
  SHEAF_DST_III = 137,
  SHEAF_DST_IV = 138
};

/* The flag SHEAF_ORTHOGONALIZE is SciPy's `orthogonalize`. It multiplies by sqrt(2) each input that stands outside the
 * sum above, and divides by sqrt(2) each output that stands outside the sum of the inverse.
 *
 * The other flags are SHEAF_IN_PLACE, SHEAF_CROP_OR_PAD and SHEAF_BROADCAST. The output has the input's shape, with the
 * transformed axes at their lengths. */
typedef struct sheaf_dct_desc {
  uint32_t struct_size, flags;
  int32_t kind, precision; /* SHEAF_DCT_* or SHEAF_DST_* for every axis, or 0 with `kinds`; the real scalar type */
  int32_t rank, axis_count;
  const int64_t* shape;       /* [rank] the input's extents */
  const int64_t* axes;        /* [axis_count] null: the last ones */
  const int64_t* lengths;     /* [axis_count] n, the points that are transformed; null: the input's extents */
  const int64_t* in_strides;  /* [rank] null: dense row-major */
  const int64_t* out_strides; /* [rank] null: dense row-major */
  int32_t scaling, reserved;
  double scale;         /* only with SHEAF_SCALE_CUSTOM */
  const int32_t* kinds; /* [axis_count] a kind for each listed axis; null: `kind` */
} sheaf_dct_desc;

sheaf_status sheaf_dct_output_shape(const sheaf_dct_desc* desc, int64_t* shape); /* writes desc->rank extents */
sheaf_status sheaf_dct_plan_create(sheaf_handle* handle, const sheaf_dct_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_dct_execute(const sheaf_plan* plan, const void* in, void* out, const sheaf_launch* launch);

/* ---- Convolution and correlation ----
 *
 * Along an axis where the input has n points and the kernel m, the full convolution is
 * full[i] = sum over j of kernel[j] * in[i - j], with zeros outside the input. The mode says what the output is. */
enum {
  SHEAF_CONVOLVE_FULL = 141,    /* all n + m - 1 points */
  SHEAF_CONVOLVE_SAME = 142,    /* the n points from (m - 1)/2 */
  SHEAF_CONVOLVE_VALID = 143,   /* the |n - m| + 1 points from min(n, m) - 1, which use none of those zeros */
  SHEAF_CONVOLVE_CIRCULAR = 144 /* n points, with in[(i - j) mod n]; m is at most n */
};

/* The flag SHEAF_CORRELATE convolves with the reversed and conjugated kernel, as scipy.signal.correlate does. The
 * circular correlation is out[i] = sum over j of conj(kernel[j]) * in[(i + j) mod n].
 *
 * With SHEAF_KERNEL_SPECTRUM, `kernel` holds the unscaled forward FFT of the kernel along the listed axes, in natural
 * order. kernel_shape still counts samples. For a real dtype that is a half spectrum, with m/2 + 1 complex bins along
 * the last listed axis; kernel_strides count complex elements.
 *
 * The other flags are SHEAF_IN_PLACE (out may equal in) and SHEAF_BROADCAST. Along a batch axis the two shapes are
 * equal, or one of them is 1 and that operand is broadcast, as in NumPy; this needs no flag. */
typedef struct sheaf_convolution_desc {
  uint32_t struct_size, flags;
  int32_t mode, dtype; /* SHEAF_CONVOLVE_*; SHEAF_F32, SHEAF_F64 or a complex type, for all three arrays */
  int32_t rank, axis_count;
  const int64_t* shape;          /* [rank] the input's extents */
  const int64_t* kernel_shape;   /* [rank] */
  const int64_t* axes;           /* [axis_count] the convolved axes; null: the last ones */
  const int64_t* in_strides;     /* [rank] null: dense row-major */
  const int64_t* kernel_strides; /* [rank] null: dense row-major */
  const int64_t* out_strides;    /* [rank] null: dense row-major */
} sheaf_convolution_desc;

/* Writes desc->rank extents. */
sheaf_status sheaf_convolution_output_shape(const sheaf_convolution_desc* desc, int64_t* shape);
sheaf_status sheaf_convolution_plan_create(sheaf_handle* handle, const sheaf_convolution_desc* desc, sheaf_plan** plan);
sheaf_status sheaf_convolution_execute(const sheaf_plan* plan, const void* in, const void* kernel, void* out,
                                       const sheaf_launch* launch);
/* The same in two steps, for a kernel that serves many calls. `prepared` is the caller's memory, aligned to 16 bytes
 * and apart from the other operands; sheaf_plan_operand_bytes gives its size as the end of SHEAF_OPERAND_PREPARED.
 * Only the plan that filled it can use it. */
sheaf_status sheaf_convolution_prepare(const sheaf_plan* plan, const void* kernel, void* prepared,
                                       const sheaf_launch* launch);
sheaf_status sheaf_convolution_execute_prepared(const sheaf_plan* plan, const void* in, const void* prepared, void* out,
                                                const sheaf_launch* launch);

/* ---- The short-time FFT ----
 *
 * The signal is real, with shape (..., samples); the spectra have shape (..., frames, fft_length/2 + 1). Frame f is the
 * window_length samples from f*hop, times the window, followed by zeros up to fft_length. There are
 * 1 + (samples - window_length)/hop frames. */
enum {
  SHEAF_STFT_FORWARD = 151, /* signal to complex spectra, unscaled */
  SHEAF_STFT_POWER = 152,   /* signal to the squared magnitudes of those spectra, which are real */
  /* Spectra to signal: each frame's inverse FFT, divided by fft_length and times the window, is added in at its place.
   * Each sample is then divided by the sum of the squared window values that met it, or is zero where that sum is. */
  SHEAF_STFT_INVERSE = 153
};

/* With the flag SHEAF_CENTER_FRAMES, the signal is first extended at each end by window_length/2 reflected samples
 * (..., x[2], x[1], x[0], x[1], ...), and the inverse leaves those samples out again. The other flag is
 * SHEAF_BROADCAST. A transform and its inverse differ only in `kind`. */
typedef struct sheaf_stft_desc {
  uint32_t struct_size, flags;
  int32_t kind, precision;        /* SHEAF_STFT_*; SHEAF_F32 or SHEAF_F64 */
  int32_t rank, reserved;         /* of the signal: 1 to SHEAF_MAX_RANK - 1 */
  const int64_t* shape;           /* [rank] the signal's extents, for an inverse too */
  const int64_t* signal_strides;  /* [rank] null: dense row-major */
  const int64_t* spectra_strides; /* [rank + 1] null: dense row-major */
  int64_t window_length, hop;
  int64_t fft_length; /* at least window_length; 0: equal to it */
} sheaf_stft_desc;

sheaf_status sheaf_stft_spectra_shape(const sheaf_stft_desc* desc, int64_t* shape); /* writes desc->rank + 1 extents */
sheaf_status sheaf_stft_plan_create(sheaf_handle* handle, const sheaf_stft_desc* desc, sheaf_plan** plan);
/* `window` is window_length contiguous values of the plan's precision. */
sheaf_status sheaf_stft_execute(const sheaf_plan* plan, const void* in, const void* window, void* out,
                                const sheaf_launch* launch);

/* ---- A fast length ---- */

/* The length of at least n at which an FFT of this SHEAF_FFT_* kind is cheapest, for data that may be padded. It is the
 * same on every machine. 0 if the kind is unknown or n is not 1 to 2^60; sheaf_last_error() then says why. */
int64_t sheaf_fast_length(int32_t kind, int64_t n);

/* ---- BLAS-style calls ----
 *
 * Each plans, executes and forgets, with the promises of the plans above and oneMath's argument order. A leading
 * dimension is at least the extent that it spans. No stride is negative, and only an input's may be zero. An operand
 * that is scaled by 0 is not read, and its pointer, leading dimension and strides are ignored. */

/* B = alpha*op(A), where A is m x n. In omatcopy2, inca and incb step along a leading dimension; imatcopy overwrites
 * A with B. */
sheaf_status sheaf_omatcopy(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m, int64_t n,
                            const sheaf_scalar* alpha, const void* a, int64_t lda, void* b, int64_t ldb, void* stream);
sheaf_status sheaf_omatcopy2(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m, int64_t n,
                             const sheaf_scalar* alpha, const void* a, int64_t lda, int64_t inca, void* b, int64_t ldb,
                             int64_t incb, void* stream);
sheaf_status sheaf_imatcopy(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m, int64_t n,
                            const sheaf_scalar* alpha, void* ab, int64_t lda, int64_t ldb, void* stream);
/* C = alpha*op(A) + beta*op(B), where C is m x n. */
sheaf_status sheaf_omatadd(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t transa, int32_t transb,
                           int64_t m, int64_t n, const sheaf_scalar* alpha, const void* a, int64_t lda,
                           const sheaf_scalar* beta, const void* b, int64_t ldb, void* c, int64_t ldc, void* stream);

/* Strided batches. */
sheaf_status sheaf_omatcopy_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m,
                                  int64_t n, const sheaf_scalar* alpha, const void* a, int64_t lda, int64_t stride_a,
                                  void* b, int64_t ldb, int64_t stride_b, int64_t batch_size, void* stream);
sheaf_status sheaf_imatcopy_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t trans, int64_t m,
                                  int64_t n, const sheaf_scalar* alpha, void* ab, int64_t lda, int64_t ldb,
                                  int64_t stride, int64_t batch_size, void* stream);
sheaf_status sheaf_omatadd_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t transa, int32_t transb,
                                 int64_t m, int64_t n, const sheaf_scalar* alpha, const void* a, int64_t lda,
                                 int64_t stride_a, const sheaf_scalar* beta, const void* b, int64_t ldb,
                                 int64_t stride_b, void* c, int64_t ldc, int64_t stride_c, int64_t batch_size,
                                 void* stream);
/* As sheaf_cholesky_factor, sheaf_cholesky_solve and sheaf_cholesky_factor_solve. */
sheaf_status sheaf_potrf_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n, void* a,
                               int64_t lda, int64_t stride_a, int64_t batch_size, int32_t* info, void* stream);
sheaf_status sheaf_potrs_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n,
                               int64_t nrhs, const void* a, int64_t lda, int64_t stride_a, void* b, int64_t ldb,
                               int64_t stride_b, int64_t batch_size, const int32_t* info, void* stream);
sheaf_status sheaf_posv_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n,
                              int64_t nrhs, void* a, int64_t lda, int64_t stride_a, void* b, int64_t ldb,
                              int64_t stride_b, int64_t batch_size, int32_t* info, void* stream);
/* Replaces each factor by the same triangle of inv(A). It reads `info`, and a failed matrix becomes NaN. */
sheaf_status sheaf_potri_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int64_t n, void* a,
                               int64_t lda, int64_t stride_a, int64_t batch_size, const int32_t* info, void* stream);
/* B = alpha*inv(op(A))*B or alpha*B*inv(op(A)), where B is m x n. */
sheaf_status sheaf_trsm_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t side, int32_t uplo,
                              int32_t trans, int32_t diag, int64_t m, int64_t n, const sheaf_scalar* alpha,
                              const void* a, int64_t lda, int64_t stride_a, void* b, int64_t ldb, int64_t stride_b,
                              int64_t batch_size, void* stream);
/* C = alpha*op(A)*op(B) + beta*C, where C is m x n and op(A) is m x k. */
sheaf_status sheaf_gemm_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t transa, int32_t transb,
                              int64_t m, int64_t n, int64_t k, const sheaf_scalar* alpha, const void* a, int64_t lda,
                              int64_t stride_a, const void* b, int64_t ldb, int64_t stride_b, const sheaf_scalar* beta,
                              void* c, int64_t ldc, int64_t stride_c, int64_t batch_size, void* stream);
/* One triangle of C = alpha*op(A)*op(A)^H + beta*C, where op(A) is n x k. For a real type this is syrk. */
sheaf_status sheaf_herk_batch(sheaf_handle* handle, int32_t dtype, int32_t layout, int32_t uplo, int32_t trans,
                              int64_t n, int64_t k, const sheaf_scalar* alpha, const void* a, int64_t lda,
                              int64_t stride_a, const sheaf_scalar* beta, void* c, int64_t ldc, int64_t stride_c,
                              int64_t batch_size, void* stream);

/* Grouped batches. Group g has group_size[g] matrices, and entry g of each array of sizes, ops and scalars; those
 * arrays are on the host, and a null alpha or beta means 1 throughout. a, b, c and ab are arrays of pointers and, like
 * info, have an entry for each matrix, group after group. Groups may run at once, so none writes what another uses. */
sheaf_status sheaf_omatcopy_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* trans,
                                    const int64_t* m, const int64_t* n, const sheaf_scalar* alpha, const void* a,
                                    const int64_t* lda, const void* b, const int64_t* ldb, int64_t group_count,
                                    const int64_t* group_size, void* stream);
sheaf_status sheaf_imatcopy_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* trans,
                                    const int64_t* m, const int64_t* n, const sheaf_scalar* alpha, const void* ab,
                                    const int64_t* lda, const int64_t* ldb, int64_t group_count,
                                    const int64_t* group_size, void* stream);
sheaf_status sheaf_omatadd_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* transa,
                                   const int32_t* transb, const int64_t* m, const int64_t* n, const sheaf_scalar* alpha,
                                   const void* a, const int64_t* lda, const sheaf_scalar* beta, const void* b,
                                   const int64_t* ldb, const void* c, const int64_t* ldc, int64_t group_count,
                                   const int64_t* group_size, void* stream);
sheaf_status sheaf_potrf_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* uplo,
                                 const int64_t* n, const void* a, const int64_t* lda, int64_t group_count,
                                 const int64_t* group_size, int32_t* info, void* stream);
sheaf_status sheaf_potrs_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* uplo,
                                 const int64_t* n, const int64_t* nrhs, const void* a, const int64_t* lda,
                                 const void* b, const int64_t* ldb, int64_t group_count, const int64_t* group_size,
                                 const int32_t* info, void* stream);
sheaf_status sheaf_posv_grouped(sheaf_handle* handle, int32_t dtype, int32_t layout, const int32_t* uplo,
                                const int64_t* n, const int64_t* nrhs, const void* a, const int64_t* lda, const void* b,
                                const int64_t* ldb, int64_t group_count, const int64_t* group_size, int32_t* info,
                                void* stream);

#ifdef __cplusplus
}
#endif

#endif /* SHEAF_H */
