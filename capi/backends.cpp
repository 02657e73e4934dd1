#include "capi/backends.hpp"

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "sheaf.h"

namespace sheaf::impl {

std::span<const CompiledBackend> compiled_backends() {
  static constexpr CompiledBackend kBackends[] = {
      {SHEAF_BACKEND_CPU, cpu::device_count, cpu::make_backend},
#ifdef SHEAF_HAVE_CUDA
      {SHEAF_BACKEND_CUDA, cuda::device_count, cuda::make_backend},
#endif
  };
  return kBackends;
}

}  // namespace sheaf::impl
