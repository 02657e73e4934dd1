/* Passes for a serial build of OpenBLAS, but can only be planned with. Loaded beside the real one, it is a second copy.
 */
#include <stdlib.h>

const char* openblas_get_config(void) { return "SINGLE_THREADED"; }
int openblas_get_parallel(void) { return 0; }
int openblas_get_num_threads(void) { return 1; }

#define ABORTS(name) \
  void name(void) { abort(); }
#define BLAS(name) ABORTS(s##name##_) ABORTS(d##name##_) ABORTS(c##name##_) ABORTS(z##name##_)

/* clang-format off */
BLAS(potrf) BLAS(trsm) BLAS(trsv) BLAS(gemm) ABORTS(blas_memory_alloc)
