#pragma once

#include <cstdint>

#include "backends/common/axes.hpp"

namespace sheaf::impl {

// How an input lies relative to the output when a plan executes.
enum class Overlap : uint8_t {
  none,
  in_place,  // at the same address
  any,       // sharing memory in some other way
};

struct Dimension {
  int64_t length, stride;
};

// Of a batch of matrices, in elements; any may be negative. Those of an axis of extent 1, and a pointer array's batch
// stride, are zero.
struct BatchStrides {
  int64_t batch = 0, row = 0, col = 0;
  bool by_pointer = false;

  bool operator==(const BatchStrides&) const = default;
};

// Offsets from a data pointer.
struct ByteRange {
  int64_t begin = 0, end = 0;

  bool empty() const { return begin == end; }
};

// Where the elements of one strided operand are.
struct Layout {
  int element_bytes = 0;
  Axes<Dimension> dimensions;  // strides count elements

  bool empty() const;
  bool overflows() const;  // its span in bytes; the rest assumes that it does not
  ByteRange range() const;
  bool nested() const;  // as in any slice or transposition of a dense array
};

inline int64_t byte_distance(const void* from, const void* to) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from));
}

inline bool is_aligned(const void* pointer, int64_t power_of_two) {
  return (reinterpret_cast<uintptr_t>(pointer) & (power_of_two - 1)) == 0;
}

// An absent operand stays absent.
inline void* advanced(void* pointer, int64_t bytes) {
  return pointer == nullptr ? nullptr : static_cast<char*>(pointer) + bytes;
}
inline const void* advanced(const void* pointer, int64_t bytes) { return advanced(const_cast<void*>(pointer), bytes); }

inline bool ranges_meet(const void* a, ByteRange a_range, const void* b, ByteRange b_range) {
  const int64_t distance = byte_distance(a, b);
  return !a_range.empty() && !b_range.empty() && distance < a_range.end - b_range.begin &&
         distance > a_range.begin - b_range.end;
}

enum class Sharing : uint8_t { no, yes, unknown };

// Whether two operands have a byte in common. The search is bounded; it always settles equal, nested strides.
Sharing shares_bytes(const void* a, const Layout& a_layout, const void* b, const Layout& b_layout);

// For two layouts at one address: whether each index along their dimension `axis` has memory of its own.
bool separates(const Layout& a, const Layout& b, int axis);

}  // namespace sheaf::impl
