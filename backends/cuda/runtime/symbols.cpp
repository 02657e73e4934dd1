#include "backends/cuda/runtime/symbols.hpp"

#include "backends/common/shared_library.hpp"

namespace sheaf::impl::cuda {

// The build takes the sonames from the headers that it compiles against.
void* vendor_function(Vendor vendor, const char* name) {
  constexpr const char* kFiles[] = {"libcuda.so.1", SHEAF_CUFFT_SONAME, SHEAF_CUBLAS_SONAME, SHEAF_CUSOLVER_SONAME};
  return SharedLibrary({kFiles[static_cast<int>(vendor)]}).require(name);
}

}  // namespace sheaf::impl::cuda
