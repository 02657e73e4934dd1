// The piece of work that a kernel is given: three axes of each operand, with their strides.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sheaf::impl::cpu {

// The axes are named after the output: `cols` is its fastest.
struct Extents {
  int64_t items, rows, cols;

  int64_t count() const { return items * rows * cols; }
};

// Where one operand's elements are. Strides count bytes. Sources are only read, but have the same kind of view.
struct View {
  std::byte* base;
  int64_t item_stride, row_stride, col_stride;
  int64_t offset = 0;       // within each item
  bool by_pointer = false;  // base + item_stride * i holds the address of item i

  std::byte* item(int64_t index) const {
    std::byte* at = base + index * item_stride;
    return (by_pointer ? *reinterpret_cast<std::byte* const*>(at) : at) + offset;
  }

  View at(const void* data) const {
    return {static_cast<std::byte*>(const_cast<void*>(data)), item_stride, row_stride, col_stride, offset, by_pointer};
  }

  View from(const Extents& corner) const {
    View view = *this;
    view.base += corner.items * item_stride;
    view.offset += corner.rows * row_stride + corner.cols * col_stride;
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

  // Whether each row, or each item, begins where the one before it ends.
  bool rows_adjoin(const Extents& size) const { return size.rows == 1 || row_stride == size.cols * col_stride; }
  bool items_adjoin(const Extents& size) const {
    return !by_pointer && (size.items == 1 || item_stride == size.rows * size.cols * col_stride);
  }
};

// For code that treats the three axes alike.
struct BoxAxis {
  int64_t Extents::*length;
  int64_t View::*stride;
};
inline constexpr BoxAxis kItemsAxis{&Extents::items, &View::item_stride}, kRowsAxis{&Extents::rows, &View::row_stride},
    kColsAxis{&Extents::cols, &View::col_stride};
inline constexpr std::array<BoxAxis, 3> kBoxAxes{kColsAxis, kRowsAxis, kItemsAxis};

// The views of sources that the problem does not have are zero.
struct Box {
  Extents size;
  View out;
  std::array<View, 2> in;

  Box part(const Extents& corner, const Extents& part_size) const {
    return {part_size, out.from(corner), {in[0].from(corner), in[1].from(corner)}};
  }

  bool has_pointer_arrays() const { return out.by_pointer || in[0].by_pointer || in[1].by_pointer; }

  // If so, no element may be written twice. Pointer arrays that have become strides may still meet at any item, if
  // those strides differ.
  bool may_add_to_output() const {
    return in[1].base != nullptr && (out.by_pointer || in[1].by_pointer || in[1].base == out.base ||
                                     (size.items > 1 && in[1].item_stride != out.item_stride));
  }

  void stride_if_evenly_spaced() {
    for (View* view : {&out, in.data(), &in[1]}) view->stride_if_evenly_spaced(size.items);
  }

  // Makes the same elements fewer, longer rows where that is possible.
  void fuse() {
    if (!out.rows_adjoin(size) || !in[0].rows_adjoin(size) || !in[1].rows_adjoin(size)) return;
    size = out.items_adjoin(size) && in[0].items_adjoin(size) && in[1].items_adjoin(size)
               ? Extents{1, 1, size.count()}
               : Extents{size.items, 1, size.rows * size.cols};
  }
};

}  // namespace sheaf::impl::cpu
