#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "backends/common/constant_names.hpp"
#include "backends/common/element.hpp"
#include "backends/common/error.hpp"
#include "backends/common/layout.hpp"

namespace sheaf::impl {

void check_unknown_fields(const char* name, const void* versioned, size_t given_size, size_t known_size);

// Checks a struct that begins with struct_size and flags. Each is still at its first version.
template <class Versioned>
const Versioned& checked_struct(const char* name, const Versioned* versioned, uint32_t allowed_flags) {
  if (versioned == nullptr) refuse(name, " is null");
  if (versioned->struct_size != sizeof(Versioned)) {
    check_unknown_fields(name, versioned, versioned->struct_size, sizeof(Versioned));
  }
  if ((versioned->flags & ~allowed_flags) != 0) {
    refuse(name, ".flags has ", NamedFlags{versioned->flags & ~allowed_flags},
           ", which is unknown or belongs to another operation");
  }
  return *versioned;
}

inline void check_reserved(int32_t reserved) {
  if (reserved != 0) refuse("desc.reserved is ", reserved, ", but must be 0");
}

// The types from SHEAF_F32 to SHEAF_COMPLEX_F64.
inline constexpr ElementType kPublicTypes[] = {{Real::f32, false},  {Real::f64, false}, {Real::f16, false},
                                               {Real::bf16, false}, {Real::f32, true},  {Real::f64, true}};

// A refusal calls the argument `name` followed by `field`.
inline ElementType checked_type(const char* name, const char* field, int32_t dtype) {
  if (dtype < SHEAF_F32 || dtype > SHEAF_COMPLEX_F64) {
    refuse(name, field, " is ", Named{dtype}, ", which is not one of SHEAF_F32 to SHEAF_COMPLEX_F64");
  }
  return kPublicTypes[dtype - SHEAF_F32];
}

// The constant of one of those types, for a message.
Named dtype_of(ElementType type);

// One operand of a matrix plan.
struct CheckedBatch {
  const char* name = "";
  ElementType type;
  int64_t count = 0, rows = 0, cols = 0;
  BatchStrides strides;
  ByteRange range;  // of the elements, or of the array of pointers

  bool empty() const { return count == 0 || rows == 0 || cols == 0; }
  int pointer_alignment() const { return strides.by_pointer ? int{sizeof(void*)} : bytes_of(type.real); }
  Layout layout() const;  // of one item, for a pointer array

  void transpose() {
    std::swap(rows, cols);
    std::swap(strides.row, strides.col);
  }
  void check_as_input(bool may_broadcast) const;
  void check_as_output() const;
};

CheckedBatch checked_batch(const char* name, const sheaf_matrix_batch& batch);

// These refuse two operands of one plan that differ. The message about counts says how to broadcast.
void check_same_type(const CheckedBatch& first, const CheckedBatch& second);
void check_same_count(const CheckedBatch& first, const CheckedBatch& second);

}  // namespace sheaf::impl
