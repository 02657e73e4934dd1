#include "backends/common/shared_library.hpp"

#include <dlfcn.h>

#include "backends/common/error.hpp"

namespace sheaf::impl {
namespace {

bool host_defines(const char* symbol) { return dlsym(RTLD_DEFAULT, symbol) != nullptr; }

// A sanitizer ends the process when asked for deep binding.
int binding_flags([[maybe_unused]] const char* marker) {
#ifdef RTLD_DEEPBIND
  if (marker != nullptr && host_defines(marker) && !host_defines("__sanitizer_set_report_path")) return RTLD_DEEPBIND;
#endif
  return 0;
}

}  // namespace

SharedLibrary::SharedLibrary(std::initializer_list<const char*> files, const char* marker) {
  // Binding at once leaves nothing for a substitute that is loaded later.
  const int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | binding_flags(marker);
  std::string causes;
  for (const char* file : files) {
    handle_ = dlopen(file, flags);
    if (handle_ != nullptr) {
      file_ = file;
      return;
    }
    causes += text(causes.empty() ? "" : "; ", "cannot load ", file, " (", dlerror(), ")");
  }
  fail(SHEAF_BACKEND_UNAVAILABLE, causes);
}

bool SharedLibrary::would_be_shadowed(const char* file, const char* symbol) {
  return host_defines(symbol) && dlopen(file, RTLD_LAZY | RTLD_NOLOAD) == nullptr;
}

void* SharedLibrary::require(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail(SHEAF_BACKEND_UNAVAILABLE, file_, " has no symbol ", symbol, "; it may be too old");
  return address;
}

}  // namespace sheaf::impl
