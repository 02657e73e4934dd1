// How the extension calls the library and Python. A failure of either becomes an exception.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <stdexcept>

#include "sheaf.h"

namespace sheaf::python {

namespace nb = nanobind;

// This thread's latest failure in the library. The module turns it into the Python exception that suits its status.
struct LibraryError : std::runtime_error {
  explicit LibraryError(sheaf_status failure) : std::runtime_error(sheaf_last_error()), status(failure) {}
  sheaf_status status;
};

inline void check(sheaf_status status) {
  if (status != SHEAF_OK) throw LibraryError(status);
}

// Runs a call of Python's C API that may take the GIL. Before 3.14, Python ends a daemon thread that asks for it during
// shutdown by unwinding its stack, which would release objects without the GIL and crash the process. The thread waits
// for the exit instead, as it does from 3.14 on.
template <class Call>
auto stopping_at_shutdown(Call call) {
  try {
    return call();
  } catch (...) {
    while (true) pause();
  }
}

// Takes the new reference that Python's C API returned, or throws its error.
inline nb::object owned(PyObject* result) {
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

inline nb::object call_python(nb::handle function, const nb::tuple& arguments) {
  return owned(stopping_at_shutdown([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); }));
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    stopping_at_shutdown([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace sheaf::python
