#pragma once

#include <cstdint>

#include "backends/common/descriptor.hpp"
#include "backends/common/portable.hpp"

namespace sheaf::impl::blas {

inline int64_t checked_size(const char* name, int64_t size) {
  if (size < 0) refuse(name, " is ", size, ", but must not be negative");
  return size;
}

inline bool is_zero(sheaf_scalar scalar) { return scalar.re == 0 && scalar.im == 0; }

// What the operands of one call have in common.
struct Format {
  Format(int32_t dtype, int32_t layout)
      : type(checked_type("dtype", "", dtype)), row_major(layout == SHEAF_LAYOUT_ROW_MAJOR) {
    if (!row_major && layout != SHEAF_LAYOUT_COL_MAJOR) {
      refuse("layout is ", Named{layout}, ", but must be SHEAF_LAYOUT_ROW_MAJOR or SHEAF_LAYOUT_COL_MAJOR");
    }
  }

  Format strided(int64_t batch_size) const { return with(checked_size("batch_size", batch_size), false); }
  Format pointed_to(int64_t pointers) const { return with(pointers, true); }

  ElementType type;
  bool row_major;
  bool by_pointer = false;
  int64_t count = 1;

 private:
  Format with(int64_t matrices, bool pointers) const {
    Format format = *this;
    format.count = matrices;
    format.by_pointer = pointers;
    return format;
  }
};

// An operand's arguments as sheaf.h calls them.
struct Names {
  const char *data, *ld, *stride, *inc;
};
inline constexpr Names kA{"a", "lda", "stride_a", "inca"}, kB{"b", "ldb", "stride_b", "incb"},
    kC{"c", "ldc", "stride_c", "incc"};

struct Steps {
  int64_t ld;
  int64_t stride = 0;  // between matrices
  int64_t inc = 1;     // along the leading dimension
};

enum class Use : uint8_t { read, written };

// No product of three such arguments and an element's size overflows.
inline constexpr uint64_t kSmall = 1 << 19;

// Sizes in 64 bits, which remember an overflow.
template <bool kMayOverflow>
class Sizes {
 public:
  int64_t product(int64_t a, int64_t b) {
    overflowed_ |= __builtin_mul_overflow(a, b, &a) && kMayOverflow;
    return a;
  }
  // Of `count` things that each span `each`.
  int64_t span(int64_t count, int64_t step, int64_t each) {
    overflowed_ |= __builtin_add_overflow(product(count - 1, step), each, &each) && kMayOverflow;
    return each;
  }
  bool overflowed() const { return overflowed_; }

 private:
  bool overflowed_ = false;
};

template <bool kMayOverflow>
SHEAF_ALWAYS_INLINE inline void check_and_fill(CheckedBatch& batch, Use use, const Format& format, const Names& names,
                                               int64_t rows, int64_t cols, const Steps& steps, bool transposed) {
  const int64_t inner = format.row_major ? cols : rows;
  const int64_t outer = format.row_major ? rows : cols;
  Sizes<kMayOverflow> sizes;
  const int64_t line = inner == 0 ? 0 : sizes.span(inner, steps.inc, 1);
  if (sizes.overflowed()) refuse(names.inc, " is ", steps.inc, ", so the span of ", names.data, " overflows 64 bits");
  if (steps.ld < line) {
    refuse(names.ld, " is ", steps.ld, ", but must be at least ", line, ", the span of a ",
           format.row_major ? "row" : "column", " of ", names.data);
  }
  batch.name = names.data;
  batch.type = format.type;
  batch.count = format.count;
  batch.rows = transposed ? cols : rows;
  batch.cols = transposed ? rows : cols;
  batch.strides.by_pointer = format.by_pointer;
  if (batch.empty()) return;

  const int64_t inner_stride = inner > 1 ? steps.inc : 0;
  const int64_t outer_stride = outer > 1 ? steps.ld : 0;
  batch.strides.batch = format.count > 1 ? steps.stride : 0;
  batch.strides.row = format.row_major != transposed ? outer_stride : inner_stride;
  batch.strides.col = format.row_major != transposed ? inner_stride : outer_stride;

  const int64_t matrix = sizes.span(outer, steps.ld, line);
  const int64_t bytes = sizes.product(sizes.span(format.count, steps.stride, matrix), format.type.bytes());
  // Broadcasts and pointer arrays can name more elements than their span holds.
  sizes.product(sizes.product(sizes.product(rows, cols), format.count), format.type.bytes());
  if (sizes.overflowed()) {
    refuse(names.ld, " is ", steps.ld, " and ", names.stride, " is ", steps.stride, " for ", format.count,
           " matrices of ", rows, " x ", cols, ", so the bytes of ", names.data, " overflow 64 bits");
  }
  batch.range.end = format.by_pointer ? format.count * int64_t{sizeof(void*)} : bytes;

  if (use == Use::read) return;
  if (inner > 1 && steps.inc == 0) refuse(names.inc, " is 0, but ", names.data, " is written");
  if (format.count > 1 && !format.by_pointer && steps.stride < matrix && !batch.layout().nested()) {
    refuse(names.stride, " is ", steps.stride, ", but ", names.data, " is written and each of its matrices spans ",
           matrix, " elements");
  }
}

void check_large_operand(CheckedBatch& batch, Use use, const Format& format, const Names& names, int64_t rows,
                         int64_t cols, const Steps& steps, bool transposed);

// The extents are as stored, and not negative. It fills a new `batch` where it lies, and `transposed` if asked: copying
// or swapping what was just written stalls the processor.
SHEAF_ALWAYS_INLINE inline void check_operand(CheckedBatch& batch, Use use, const Format& format, const Names& names,
                                              int64_t rows, int64_t cols, const Steps& steps, bool transposed = false) {
  if (static_cast<uint64_t>(format.count | rows | cols | steps.ld | steps.stride | steps.inc) < kSmall) {
    return check_and_fill<false>(batch, use, format, names, rows, cols, steps, transposed);
  }
  check_large_operand(batch, use, format, names, rows, cols, steps, transposed);
}

}  // namespace sheaf::impl::blas
