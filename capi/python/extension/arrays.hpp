// What the extension needs to know of an array, from NumPy or through DLPack, and new NumPy arrays for results.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <span>

#include "calls.hpp"

namespace sheaf::python {

// The type of `info`, beside the SHEAF_* types of data.
constexpr int32_t kInt32 = 1;

int64_t element_bytes(int32_t dtype);

// An array that the library can use where it lies. It points into its source.
struct Array {
  int64_t stride_bytes(size_t axis) const { return shape[axis] > 1 ? strides[axis] * stride_unit : 0; }
  // Whether the two have addresses in common, between their lowest and their highest.
  bool meets(const Array& other) const;

  std::byte* data;
  int32_t dtype;
  bool writable;
  std::span<const int64_t> shape;
  const int64_t* strides;
  int64_t stride_unit;  // in bytes: NumPy's strides count bytes, and DLPack's elements
};

// Another library's array. It keeps that array's memory alive.
class Tensor {
 public:
  // `capsule` is what the array's __dlpack__ returned. It is written only if both it and `may_write` allow that.
  Tensor(nb::object source, nb::handle capsule, bool may_write);

  const nb::object& source() const { return source_; }
  std::optional<Array> array() const;

 private:
  nb::object source_;
  nb::ndarray<nb::ro> imported_;
  bool writable_ = false;
};

// Nothing, unless the object is a Tensor or exactly a NumPy array, has one of the library's types in this machine's
// byte order, is aligned, and has strides of whole elements.
std::optional<Array> array_of(nb::handle object);

// Must be called before any other function here.
void import_numpy();

struct NewArray {
  nb::object object;
  std::byte* data;
};
NewArray new_numpy_array(int32_t dtype, std::span<const int64_t> shape);

}  // namespace sheaf::python
