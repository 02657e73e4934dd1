// sheaf._core: finds the program of a call, allocates its results and runs it. _core.pyi describes it for Python.
#include <nanobind/stl/vector.h>

#include <array>
#include <memory>

#include "arrays.hpp"
#include "cache.hpp"
#include "plans.hpp"
#include "program.hpp"
#include "result_memory.hpp"

namespace sheaf::python {
namespace {

// The arrays of one call, by slot.
class Call {
 public:
  // `device` is None for the host.
  explicit Call(nb::handle device) : device_(device) {}

  // False if the library cannot use the object as it is.
  bool add(nb::handle object) {
    const std::optional<Array> array = array_of(object);
    if (!array || array->dtype == kInt32) return false;
    given_.at(count_) = *array;
    fill_slot(nb::borrow(object), array->data);
    return true;
  }

  // Whether the last array, which is `out`, lies apart from an input (0), starts where it does (1), or meets it (2).
  int overlap_with_out(size_t input) const {
    const Array& out = given_[count_ - 1];
    if (!out.meets(given_[input])) return 0;
    return out.data == given_[input].data ? 1 : 2;
  }

  void describe(Key& key, bool has_out) const {
    key.add(device_.is_none() ? -1 : nb::cast<int64_t>(device_.attr("index")));
    for (size_t slot = 0; slot < count_; ++slot) {
      key.add(given_[slot]);
      key.add(has_out ? overlap_with_out(slot) : -1);
    }
  }

  // The same, as a list of _core.Layout.
  nb::list layouts(bool has_out) const {
    nb::list layouts;
    for (size_t slot = 0; slot < count_; ++slot) {
      const Array& array = given_[slot];
      std::vector<int64_t> shape(array.shape.begin(), array.shape.end()), strides;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        strides.push_back(array.stride_bytes(axis) / element_bytes(array.dtype));
      }
      layouts.append(nb::make_tuple(array.dtype, shape, strides, array.writable, has_out ? overlap_with_out(slot) : 0));
    }
    return layouts;
  }

  nb::object run(const Program& program) {
    const size_t given = count_;
    for (const Allocation& allocation : program.allocations) allocate(allocation);
    sheaf_launch launch{.struct_size = sizeof launch};
    bool waits = false;
    if (!device_.is_none()) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Python's libraries name a stream by its address
      launch.stream = reinterpret_cast<void*>(nb::cast<uintptr_t>(device_.attr("stream")));
      waits = nb::cast<bool>(device_.attr("waits"));
    }
    {
      const WithoutGil others_run;
      program.run(slots_, launch);
      if (waits) check(sheaf_synchronize(program.handle.handle.get(), launch.stream));
    }
    // As in NumPy, a new result without axes is a scalar.
    const auto result = [&](size_t slot) -> nb::object {
      const bool is_scalar = program.on_host && slot >= given && program.allocations[slot - given].shape.empty();
      return is_scalar ? nb::object(objects_[slot][nb::tuple()]) : objects_[slot];
    };
    if (program.results.size() == 1) return result(program.results[0]);
    return nb::make_tuple(result(program.results[0]), result(program.results[1]));
  }

 private:
  void fill_slot(nb::object object, std::byte* data) {
    slots_.at(count_) = data;
    objects_[count_++] = std::move(object);
  }

  void allocate(const Allocation& allocation) {
    if (device_.is_none()) {
      auto [object, data] = new_numpy_array(allocation.dtype, allocation.shape);
      fill_slot(std::move(object), data);
    } else {
      const nb::object tensor = call_python(device_.attr("empty"), nb::make_tuple(allocation.dtype, allocation.shape));
      const std::optional<Array> array = array_of(tensor);
      // JAX, for one, gives 32-bit types in place of 64-bit ones unless it is told not to.
      if (!array || array->dtype != allocation.dtype) {
        throw nb::type_error("the arrays' library lacks the result's type");
      }
      fill_slot(tensor, array->data);
    }
  }

  nb::handle device_;
  std::array<Array, 5> given_;
  std::array<nb::object, kMostSlots> objects_;
  Slots slots_;
  size_t count_ = 0;
};

nb::object run(Cache& cache, nb::handle build, const nb::tuple& options, const nb::tuple& inputs, nb::handle out,
               nb::handle device) {
  // This comes first, since an option's own code may run, and could reshape an array.
  Key key;
  key.add(reinterpret_cast<intptr_t>(build.ptr()));
  key.add_option(options);

  Call call(device);
  for (const nb::handle input : inputs) {
    if (!call.add(input)) return nb::none();
  }
  const bool has_out = !out.is_none();
  if (has_out && !call.add(out)) return nb::none();
  call.describe(key, has_out);

  std::shared_ptr<const Program> program = cache.find(key);
  if (program == nullptr) {
    const nb::object built = call_python(build, nb::make_tuple(options, call.layouts(has_out), has_out, device));
    program = std::make_shared<Program>(nb::cast<const Program&>(built));
    cache.keep(key, program);
  }
  return call.run(*program);
}

PyObject* exception_for(sheaf_status status) {
  switch (status) {
    case SHEAF_INVALID_ARGUMENT:
      return PyExc_ValueError;
    case SHEAF_UNSUPPORTED:
      return PyExc_NotImplementedError;
    case SHEAF_OUT_OF_MEMORY:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

void translate(const std::exception_ptr& thrown, void* linalg_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const LibraryError& error) {
    PyErr_SetString(exception_for(error.status), error.what());
  } catch (const BadMatrix& error) {
    PyErr_SetString(static_cast<PyObject*>(linalg_error), error.what());
  }
}

void bind(nb::module_& module) {
  // A daemon thread may still hold objects at exit.
  nb::set_leak_warnings(false);
  import_numpy();
  nb::register_exception_translator(
      translate, nb::object(nb::module_::import_("numpy.linalg").attr("LinAlgError")).release().ptr());
  module.attr("INT32") = kInt32;
  bind_plans(module);
  bind_program(module);
  module.def("release_spare_results", release_spare_results);
  module.def("is_usable", [](nb::handle object) {
    const std::optional<Array> array = array_of(object);
    return array && array->dtype != kInt32;
  });
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<nb::object, nb::handle, bool>())
      .def_prop_ro("source", &Tensor::source);
  nb::class_<Cache>(module, "Cache")
      .def(nb::init<int64_t>())
      .def("run", run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("clear", &Cache::clear)
      .def_prop_ro("bytes", &Cache::bytes);
}

}  // namespace
}  // namespace sheaf::python

NB_MODULE(_core, module) { sheaf::python::bind(module); }
