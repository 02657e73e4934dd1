#include "bench/device.hpp"

#include <omp.h>

#include <charconv>
#include <cstdlib>

#include "sheaf/handle.hpp"

namespace bench {

int32_t sheaf_type(Type type) {
  constexpr int32_t kTypes[] = {SHEAF_F16, SHEAF_BF16, SHEAF_F32, SHEAF_F64, SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64};
  return kTypes[static_cast<int>(type)];
}

Device::Device(const DeviceOptions& options)
    : on_host_(options.device == "cpu"),
      plain_malloc_(on_host_ && !options.aligned),
      threads_(options.threads > 0 ? options.threads : omp_get_max_threads()),
      isa_(options.isa) {
  // gearshifft says "gpu" or gives a bare number.
  if (!on_host_ && options.device != "cuda" && options.device != "gpu") {
    const char* end = options.device.data() + options.device.size();
    const char* digits = options.device.data() + (options.device.starts_with("cuda:") ? 5 : 0);
    const auto parsed = std::from_chars(digits, end, index_);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      throw std::invalid_argument("the device \"" + options.device + "\" is not cpu, cuda or cuda:N");
    }
  }
  wrapper_ = std::make_shared<sheaf::Handle>(on_host_ ? sheaf::Backend::cpu : sheaf::Backend::cuda, index_);
  sheaf_handle* created = wrapper_->get();
  handle_ = {wrapper_, created};
  if (on_host_) check(sheaf_handle_set_threads(created, threads_));
  check(sheaf_handle_set_isa(created, isa_.c_str()));
  check(sheaf_handle_set_implementations(created, options.implementations.c_str()));
  if (const char* best = sheaf_handle_isa_at(created, 0); best != nullptr && isa_.empty()) isa_ = best;
}

Buffer Device::allocate(int64_t bytes) const {
  void* memory = nullptr;
  if (plain_malloc_) {
    memory = std::malloc(bytes);
    if (memory == nullptr) throw std::bad_alloc();
    return {static_cast<std::byte*>(memory), std::free};
  }
  check(sheaf_malloc(handle(), bytes, &memory));
  return {static_cast<std::byte*>(memory), [owner = handle_](std::byte* block) { sheaf_free(owner.get(), block); }};
}

}  // namespace bench
