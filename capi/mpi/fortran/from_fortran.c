/* What Fortran cannot do for itself: tell the type of an untyped array, and make C's form of a communicator. */

#ifdef SHEAF_FORTRAN_BINDING
#include SHEAF_FORTRAN_BINDING
#else
#include <ISO_Fortran_binding.h>
#endif

#include "sheaf_mpi.h"

/* 0 for a type that no transform takes. */
int32_t sheaf_mpi_fortran_dtype(const CFI_cdesc_t* array) {
  if (array->type == CFI_type_float) return SHEAF_F32;
  if (array->type == CFI_type_double) return SHEAF_F64;
  if (array->type == CFI_type_float_Complex) return SHEAF_COMPLEX_F32;
  return array->type == CFI_type_double_Complex ? SHEAF_COMPLEX_F64 : 0;
}

/* One of the two descriptors is null. */
sheaf_status sheaf_mpi_fortran_create(sheaf_handle* handle, MPI_Fint comm, const sheaf_fft_desc* fft,
                                      const sheaf_dct_desc* dct, const sheaf_mpi_boxes* boxes, sheaf_mpi_plan** plan) {
  const sheaf_mpi_box in = {boxes->in_first, boxes->in_extents}, out = {boxes->out_first, boxes->out_extents};
  if (dct != NULL) return sheaf_mpi_dct_plan_create(handle, MPI_Comm_f2c(comm), dct, &in, &out, plan);
  return sheaf_mpi_fft_plan_create(handle, MPI_Comm_f2c(comm), fft, &in, &out, plan);
}

sheaf_status sheaf_mpi_fortran_refuse(MPI_Fint comm, const char* message) {
  return sheaf_mpi_refuse_plan(MPI_Comm_f2c(comm), SHEAF_INVALID_ARGUMENT, message);
}
