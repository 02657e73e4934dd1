#include "backends/cpu/memory.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <cstdlib>
#include <new>

#include "backends/common/arithmetic.hpp"
#include "backends/common/error.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int64_t kHugePageBytes = int64_t{2} << 20;
constexpr std::align_val_t kAlignment{SHEAF_WORKSPACE_ALIGNMENT};

[[noreturn]] void out_of_memory(int64_t bytes) {
  fail(SHEAF_OUT_OF_MEMORY, bytes >= kTooLarge ? "more than " : "", bytes, " bytes of host memory are not available");
}

// Overcommitting kernels grant what they cannot back, and kill the process once it is touched.
bool exceeds_machine(int64_t bytes) {
  struct sysinfo machine {};
  return bytes >= kHugePageBytes && sysinfo(&machine) == 0 &&
         static_cast<uint64_t>(bytes) / machine.mem_unit > machine.totalram + machine.totalswap;
}

}  // namespace

void require_memory(int64_t bytes) {
  if (bytes < kHugePageBytes) return;
  if (exceeds_machine(bytes)) out_of_memory(bytes);
  void* probe = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) out_of_memory(bytes);  // NOLINT(performance-no-int-to-ptr): the system's macro
  munmap(probe, bytes);
}

bool malloc_would_grant(int64_t bytes) {
  void* volatile probe = exceeds_machine(bytes) ? nullptr : std::malloc(bytes);  // volatile, or the call is dropped
  const bool granted = probe != nullptr;
  std::free(probe);
  return granted;
}

void* allocate(int64_t bytes) {
  void* memory = exceeds_machine(bytes) ? nullptr : operator new(bytes, kAlignment, std::nothrow);
  if (memory == nullptr) out_of_memory(bytes);
  if (bytes >= 2 * kHugePageBytes) {
    // Strided passes over a large block miss the TLB far less on huge pages.
    const int64_t skipped = -static_cast<int64_t>(reinterpret_cast<uintptr_t>(memory)) & (kHugePageBytes - 1);
    madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) & -kHugePageBytes, MADV_HUGEPAGE);
  }
  return memory;
}

void release(void* memory) noexcept { operator delete(memory, kAlignment); }

}  // namespace sheaf::impl::cpu
