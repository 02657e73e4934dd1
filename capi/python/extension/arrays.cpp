#include "arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <utility>

#include "result_memory.hpp"

namespace sheaf::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Type {
  int32_t dtype;
  int numpy;
  Code dlpack;
  int bytes, alignment;
};

constexpr Type kTypes[] = {
    {SHEAF_F64, NPY_DOUBLE, Code::Float, 8, 8},
    {SHEAF_F32, NPY_FLOAT, Code::Float, 4, 4},
    {SHEAF_COMPLEX_F64, NPY_CDOUBLE, Code::Complex, 16, 8},
    {SHEAF_COMPLEX_F32, NPY_CFLOAT, Code::Complex, 8, 4},
    {SHEAF_F16, NPY_HALF, Code::Float, 2, 2},
    {SHEAF_BF16, NPY_NOTYPE, Code::Bfloat, 2, 2},
    {kInt32, NPY_INT32, Code::Int, 4, 4},
};

// A smaller result is written too quickly to repay the change of allocator.
constexpr int64_t kLeastBytesToAlign = 16 << 10;

template <class Matches>
const Type* find_type(Matches matches) {
  const Type* found = std::find_if(std::begin(kTypes), std::end(kTypes), matches);
  return found != std::end(kTypes) ? found : nullptr;
}

const Type& type_of(int32_t dtype) {
  return *find_type([&](const Type& type) { return type.dtype == dtype; });
}

std::optional<Array> if_usable(const Type* type, Array array) {
  if (type == nullptr) return std::nullopt;
  array.dtype = type->dtype;
  // Sizes are powers of two.
  uintptr_t stray_bits = reinterpret_cast<uintptr_t>(array.data) & (type->alignment - 1);
  for (size_t axis = 0; axis < array.shape.size(); ++axis) stray_bits |= array.stride_bytes(axis) & (type->bytes - 1);
  if (stray_bits != 0) return std::nullopt;
  return array;
}

// The first address of an array, and the one after its last.
std::pair<intptr_t, intptr_t> range_of(const Array& array) {
  auto first = reinterpret_cast<intptr_t>(array.data);
  intptr_t end = first + element_bytes(array.dtype);
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis] == 0) return {0, 0};
    const int64_t reach = array.stride_bytes(axis) * (array.shape[axis] - 1);
    (reach < 0 ? first : end) += reach;
  }
  return {first, end};
}

// Makes NumPy allocate from result_memory.hpp, in this thread and for as long as this object lives.
class ResultAllocator {
 public:
  ResultAllocator() = default;
  ResultAllocator(const ResultAllocator&) = delete;
  ResultAllocator& operator=(const ResultAllocator&) = delete;
  ~ResultAllocator() { Py_XDECREF(PyDataMem_SetHandler(previous_.ptr())); }

 private:
  static PyObject* handler() {
    static PyDataMem_Handler functions{
        "sheaf", 1, {nullptr, allocate_result, allocate_zeroed_result, resize_result, free_result}};
    static PyObject* const capsule = owned(PyCapsule_New(&functions, "mem_handler", nullptr)).release().ptr();
    return capsule;
  }

  nb::object previous_ = owned(PyDataMem_SetHandler(handler()));
};

}  // namespace

int64_t element_bytes(int32_t dtype) { return type_of(dtype).bytes; }

bool Array::meets(const Array& other) const {
  const auto [first, end] = range_of(*this);
  const auto [other_first, other_end] = range_of(other);
  return first < other_end && other_first < end;
}

Tensor::Tensor(nb::object source, nb::handle capsule, bool may_write) : source_(std::move(source)) {
  // nanobind takes a capsule that is marked read-only for no other kind of array than nb::ro.
  nb::ndarray<> writable;
  writable_ = may_write && nb::try_cast(capsule, writable, false);
  if (writable_) {
    imported_ = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(capsule, imported_, false)) {
    throw nb::type_error("__dlpack__ did not return a DLPack capsule");
  }
}

std::optional<Array> Tensor::array() const {
  const nb::dlpack::dtype given = imported_.dtype();
  const Type* type = find_type([&](const Type& each) {
    return static_cast<Code>(given.code) == each.dlpack && given.bits == 8 * each.bytes && given.lanes == 1;
  });
  auto* data = static_cast<std::byte*>(const_cast<void*>(imported_.data()));
  return if_usable(
      type, {data, 0, writable_, {imported_.shape_ptr(), imported_.ndim()}, imported_.stride_ptr(), given.bits / 8});
}

std::optional<Array> array_of(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) {
    return nb::isinstance<Tensor>(object) ? nb::cast<const Tensor&>(object).array() : std::nullopt;
  }
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!PyArray_ISNOTSWAPPED(array)) return std::nullopt;
  return if_usable(find_type([&](const Type& type) { return type.numpy == PyArray_TYPE(array); }),
                   {static_cast<std::byte*>(PyArray_DATA(array)),
                    0,
                    PyArray_ISWRITEABLE(array) != 0,
                    {PyArray_DIMS(array), static_cast<size_t>(PyArray_NDIM(array))},
                    PyArray_STRIDES(array),
                    1});
}

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) nb::raise_python_error();
}

NewArray new_numpy_array(int32_t dtype, std::span<const int64_t> shape) {
  const Type& type = type_of(dtype);
  double bytes = type.bytes;  // NumPy refuses a size that overflows
  for (const int64_t extent : shape) bytes *= static_cast<double>(extent);
  std::optional<ResultAllocator> allocator;
  if (bytes >= kLeastBytesToAlign) allocator.emplace();
  nb::object array = owned(PyArray_SimpleNew(static_cast<int>(shape.size()), shape.data(), type.numpy));
  auto* data = static_cast<std::byte*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
  return {std::move(array), data};
}

}  // namespace sheaf::python
