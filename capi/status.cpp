#include <cstring>
#include <iterator>
#include <new>

#include "capi/guard.hpp"

namespace sheaf::impl {
namespace {

// A fixed buffer: recording "out of memory" must not allocate.
thread_local char last_error[kMessageBytes];

sheaf_status record(sheaf_status status, const char* message) {
  // The message may be a part of the previous one.
  const size_t length = strnlen(message, sizeof last_error - 1);
  std::memmove(last_error, message, length);
  last_error[length] = '\0';
  return status;
}

}  // namespace

sheaf_status record_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return record(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return record(SHEAF_OUT_OF_MEMORY, "host memory ran out");
  } catch (const std::exception& error) {
    return record(SHEAF_INTERNAL_ERROR, error.what());
  }
  // Anything else is the host cancelling this thread, which must go on unwinding.
}

}  // namespace sheaf::impl

const char* sheaf_version(void) { return SHEAF_VERSION; }

const char* sheaf_status_name(sheaf_status status) {
  constexpr const char* kNames[] = {"SHEAF_OK",
                                    "SHEAF_INVALID_ARGUMENT",
                                    "SHEAF_UNSUPPORTED",
                                    "SHEAF_OUT_OF_MEMORY",
                                    "SHEAF_BACKEND_UNAVAILABLE",
                                    "SHEAF_BACKEND_FAILURE",
                                    "SHEAF_NOT_POSITIVE_DEFINITE",
                                    "SHEAF_INTERNAL_ERROR"};
  return status >= 0 && status < std::ssize(kNames) ? kNames[status] : "unknown status";
}

const char* sheaf_last_error(void) { return sheaf::impl::last_error; }

void sheaf_set_last_error(const char* message) { sheaf::impl::record(SHEAF_OK, message != nullptr ? message : ""); }
