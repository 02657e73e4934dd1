#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sheaf::impl::cpu {

// Of one operand: about half of a first-level cache.
inline constexpr int64_t kBoxBytes = 16 << 10;

// Kernels work on three axes at a time, named after the output: `cols` is its fastest.
struct Extents {
  int64_t items, rows, cols;

  int64_t count() const { return items * rows * cols; }
};

// Where one operand's elements are. Strides count bytes.
struct View {
  std::byte* base;
  int64_t item_stride, row_stride, col_stride;
  int64_t offset = 0;       // within each item
  bool by_pointer = false;  // base + item_stride * i holds the address of item i

  std::byte* item(int64_t index) const {
    std::byte* at = base + index * item_stride;
    return (by_pointer ? *reinterpret_cast<std::byte* const*>(at) : at) + offset;
  }

  // Sources are only read, but have the same kind of view.
  View at(const void* data) const {
    View view = *this;
    view.base = static_cast<std::byte*>(const_cast<void*>(data));
    return view;
  }

  void advance(const Extents& by) {
    base += by.items * item_stride;
    offset += by.rows * row_stride + by.cols * col_stride;
  }

  View from(const Extents& corner) const {
    View view = *this;
    view.advance(corner);
    return view;
  }

  // Pointer arrays often point into one array, which kernels walk far faster.
  void stride_if_evenly_spaced(int64_t items) {
    if (!by_pointer) return;
    const auto* addresses = reinterpret_cast<const uintptr_t*>(base);
    const uintptr_t spacing = items > 1 ? addresses[1] - addresses[0] : 0;
    uintptr_t uneven = 0;
    for (int64_t index = 2; index < items; ++index) uneven |= addresses[index] - addresses[index - 1] - spacing;
    if (uneven != 0) return;
    base = *reinterpret_cast<std::byte* const*>(base);
    item_stride = static_cast<int64_t>(spacing);
    by_pointer = false;
  }

  bool rows_adjoin(const Extents& size) const { return row_stride == size.cols * col_stride; }
  bool items_adjoin(const Extents& size) const {
    return !by_pointer && item_stride == size.rows * size.cols * col_stride;
  }
};

class Listing;

// A part of a problem. The views of sources that it does not have are zero.
struct Box {
  Extents size;
  View out;
  std::array<View, 2> in;
  const Listing* listing = nullptr;  // one that serves this box, if there is one
  bool is_far = false;               // its operands are well beyond the second-level cache, and nobody prefetches them

  Box part(const Extents& corner, const Extents& part_size) const {
    return {part_size, out.from(corner), {in[0].from(corner), in[1].from(corner)}};
  }

  bool has_pointer_arrays() const { return out.by_pointer || in[0].by_pointer || in[1].by_pointer; }

  // Pointer arrays that have become strides may still meet at any item, if those differ.
  bool may_add_to_output() const {
    return in[1].base != nullptr && (out.by_pointer || in[1].by_pointer || in[1].base == out.base ||
                                     (size.items > 1 && in[1].item_stride != out.item_stride));
  }

  void stride_if_evenly_spaced() {
    for (View* view : {&out, in.data(), &in[1]}) view->stride_if_evenly_spaced(size.items);
  }

  // The same elements in fewer, longer rows where that is possible.
  void fuse() {
    if (size.rows == 1 || (out.rows_adjoin(size) && in[0].rows_adjoin(size) && in[1].rows_adjoin(size))) {
      size = out.items_adjoin(size) && in[0].items_adjoin(size) && in[1].items_adjoin(size)
                 ? Extents{1, 1, size.count()}
                 : Extents{size.items, 1, size.rows * size.cols};
    }
  }
};

}  // namespace sheaf::impl::cpu
