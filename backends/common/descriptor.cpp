#include "backends/common/descriptor.hpp"

#include <algorithm>

namespace sheaf::impl {
namespace {

// Past this, struct_size is garbage, and the bytes that it claims may not be readable.
constexpr size_t kLargestStruct = 4096;

std::string describe_strides(const CheckedBatch& batch) {
  return text(batch.name, ".batch_stride, row_stride and col_stride are ", batch.strides.batch, ", ", batch.strides.row,
              " and ", batch.strides.col, " for ", batch.count, " matrices of ", batch.rows, " x ", batch.cols);
}

}  // namespace

void check_unknown_fields(const char* name, const void* versioned, size_t given_size, size_t known_size) {
  if (given_size < known_size || given_size > kLargestStruct) {
    refuse(name, ".struct_size is ", given_size, ", but must be the struct's size, ", known_size);
  }
  for (size_t offset = known_size; offset < given_size; ++offset) {
    if (static_cast<const unsigned char*>(versioned)[offset] != 0) {
      refuse(name, ".struct_size is ", given_size, ", but this version knows ", known_size, " bytes and byte ", offset,
             " is not zero");
    }
  }
}

Layout CheckedBatch::layout() const {
  return {type.bytes(),
          {{strides.by_pointer && count > 0 ? 1 : count, strides.batch}, {rows, strides.row}, {cols, strides.col}}};
}

void CheckedBatch::check_as_input(bool may_broadcast) const {
  if (may_broadcast || empty()) return;
  const auto check = [&](const char* field, int64_t extent, int64_t stride) {
    if (extent > 1 && stride == 0) refuse(name, field, " is 0, which needs the flag SHEAF_BROADCAST");
  };
  if (!strides.by_pointer) check(".batch_stride", count, strides.batch);
  check(".row_stride", rows, strides.row);
  check(".col_stride", cols, strides.col);
}

void CheckedBatch::check_as_output() const {
  if (!layout().nested()) {
    refuse(describe_strides(*this), ", but an output must be nested: each stride passes all that smaller ones reach");
  }
}

Named dtype_of(ElementType type) {
  return {SHEAF_F32 + static_cast<int32_t>(std::ranges::find(kPublicTypes, type) - kPublicTypes)};
}

CheckedBatch checked_batch(const char* name, const sheaf_matrix_batch& batch) {
  CheckedBatch checked{name, checked_type(name, ".dtype", batch.dtype), batch.count, batch.rows, batch.cols, {}, {}};
  if (batch.addressing != SHEAF_STRIDED && batch.addressing != SHEAF_POINTER_ARRAY) {
    refuse(name, ".addressing is ", Named{batch.addressing}, ", but must be SHEAF_STRIDED or SHEAF_POINTER_ARRAY");
  }
  const auto check_extent = [&](const char* field, int64_t extent) {
    if (extent < 0) refuse(name, field, " is ", extent, ", but must not be negative");
  };
  check_extent(".count", batch.count);
  check_extent(".rows", batch.rows);
  check_extent(".cols", batch.cols);

  const bool by_pointer = checked.strides.by_pointer = batch.addressing == SHEAF_POINTER_ARRAY;
  if (checked.empty()) return checked;
  if (batch.count > 1 && !by_pointer) checked.strides.batch = batch.batch_stride;
  if (batch.rows > 1) checked.strides.row = batch.row_stride;
  if (batch.cols > 1) checked.strides.col = batch.col_stride;

  const Layout layout = checked.layout();
  if (layout.overflows()) refuse(describe_strides(checked), ", whose span in bytes overflows 64 bits");
  // Broadcasts and pointer arrays can name more elements than their span holds.
  int64_t bytes = 0;
  if (__builtin_mul_overflow(batch.rows, batch.cols, &bytes) || __builtin_mul_overflow(bytes, batch.count, &bytes) ||
      __builtin_mul_overflow(bytes, checked.type.bytes(), &bytes) ||
      (by_pointer && batch.count > INT64_MAX / int64_t{sizeof(void*)})) {
    refuse(name, ".count, rows and cols are ", batch.count, ", ", batch.rows, " and ", batch.cols,
           ", whose size in bytes overflows 64 bits");
  }
  checked.range = by_pointer ? ByteRange{0, batch.count * int64_t{sizeof(void*)}} : layout.range();
  return checked;
}

void check_same_type(const CheckedBatch& first, const CheckedBatch& second) {
  if (first.type == second.type) return;
  refuse(first.name, ".dtype is ", dtype_of(first.type), " and ", second.name, ".dtype is ", dtype_of(second.type),
         ", but they must be of one type");
}

void check_same_count(const CheckedBatch& first, const CheckedBatch& second) {
  if (first.count == second.count) return;
  refuse(first.name, ".count is ", first.count, " and ", second.name, ".count is ", second.count,
         ", but they must be equal. To use one input matrix for a whole batch, give it the batch's count and a "
         "batch_stride of 0, and set the flag SHEAF_BROADCAST");
}

}  // namespace sheaf::impl
