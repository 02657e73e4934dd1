/* Standard Fortran cannot ask for an array's strides; its C descriptor has them. */

#include <stddef.h>
#include <stdint.h>

/* Each Fortran compiler lays the descriptor out in its own way, and a C compiler may know another's header. */
#ifdef SHEAF_FORTRAN_BINDING
#include SHEAF_FORTRAN_BINDING
#else
#include <ISO_Fortran_binding.h>
#endif

/* These are as in arguments.F90. */
enum { kMaxRank = 15 };
enum { kUsable = 0, kFractionalStride = 1, kForeignDescriptor = 2 };

typedef struct {
  void* data;
  int32_t dtype, rank, fault;
  int64_t shape[kMaxRank], strides[kMaxRank];
} array_view;

void sheaf_fortran_view(const CFI_cdesc_t* array, int32_t dtype, array_view* view) {
  /* Elements have 4, 8 or 16 bytes, and a shift is much quicker than a division. */
  const int shift = array->elem_len == 4 ? 2 : array->elem_len == 8 ? 3 : 4;
  /* The standard fixes where the version lies, but none of the fields after it. */
  const int is_foreign = array->version != CFI_VERSION || (unsigned char)array->rank > kMaxRank;
  view->data = array->base_addr;
  view->dtype = dtype;
  view->rank = is_foreign ? 0 : (unsigned char)array->rank;
  view->fault = is_foreign ? kForeignDescriptor : kUsable;
  for (int axis = 0; axis < view->rank; ++axis) {
    view->shape[axis] = array->dim[axis].extent;
    view->strides[axis] = array->dim[axis].sm >> shift;
    if (view->shape[axis] > 1 && array->dim[axis].sm & ((1 << shift) - 1)) view->fault = kFractionalStride;
  }
}

/* GNU Fortran's own descriptor of an array of one dimension, since version 8. */
typedef struct {
  const void* data;
  size_t offset, element_bytes;
  int version;
  signed char rank, type;
  short attribute;
  ptrdiff_t span, stride, lower_bound, upper_bound;
} gnu_descriptor;

/* Older GNU Fortran passes `[integer ::]` without data, so that present() takes it for an absent argument. An
 * unallocated array has no data either, and is rightly absent, but only the constructor has the bounds 0:-1. */
int sheaf_is_empty_list_(const gnu_descriptor* list) {
  return list != NULL && list->data == NULL && list->rank == 1 && list->lower_bound == 0 && list->upper_bound == -1;
}
