// How the extension calls the library: without the GIL, and with a failure as an exception.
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

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which would
  // abort the process here. The thread waits for the exit instead, as it does from 3.14 on.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace sheaf::python
