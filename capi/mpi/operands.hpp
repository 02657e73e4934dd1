// One process's boxes and strides: their checks, and how all processes learn of them.
#pragma once

#include "schedule.hpp"
#include "sheaf_mpi.h"

namespace sheaf::distributed {

// The caller's input or output on this process.
struct LocalArray {
  // `strides` is the descriptor's field for this side.
  LocalArray(sheaf_handle* handle, const Transform& transform, bool is_output, const sheaf_mpi_box* given,
             const int64_t* strides);

  void check_pointer(const void* pointer) const;

  // What a process tells the others: its box and its strides.
  void append_record_to(List& record) const;
  // `records` has one of each process, `step` apart.
  Distribution distribution(const List& shape, const int64_t* records, int64_t step, int process_count) const;

  const char* name;
  ElementType type;
  Box box;
  List strides;
  int64_t begin = 0, end = 0;  // of the bytes that it spans, from its pointer
};

}  // namespace sheaf::distributed
