#include "result_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace sheaf::python {
namespace {

constexpr size_t kCacheLineBytes = 64;
// NumPy asks for huge pages from the same size on.
constexpr size_t kLeastBytesForHugePages = 4 << 20;

// Lies just before a result. Aligning by hand lets malloc give a loop the same block each time, which is still in
// cache; glibc's aligned_alloc does not.
struct Header {
  void* block;
  size_t bytes;
};

Header& header_of(void* memory) { return static_cast<Header*>(memory)[-1]; }

std::byte* aligned_up(void* address, size_t alignment) {
  return static_cast<std::byte*>(address) + (-reinterpret_cast<uintptr_t>(address) & (alignment - 1));
}

}  // namespace

void* allocate_result(void* /*context*/, size_t bytes) {
  void* block = std::malloc(bytes + sizeof(Header) + kCacheLineBytes);
  if (block == nullptr) return nullptr;
  std::byte* memory = aligned_up(static_cast<Header*>(block) + 1, kCacheLineBytes);
  header_of(memory) = {block, bytes};
  if (bytes >= kLeastBytesForHugePages) {
    std::byte* first_page = aligned_up(memory, getpagesize());
    madvise(first_page, memory + bytes - first_page, MADV_HUGEPAGE);
  }
  return memory;
}

void* allocate_zeroed_result(void* context, size_t count, size_t element_bytes) {
  void* memory = allocate_result(context, count * element_bytes);
  return memory != nullptr ? std::memset(memory, 0, count * element_bytes) : nullptr;
}

void* resize_result(void* context, void* memory, size_t bytes) {
  void* resized = allocate_result(context, bytes);
  if (resized != nullptr && memory != nullptr) {
    std::memcpy(resized, memory, std::min(bytes, header_of(memory).bytes));
    free_result(context, memory, 0);
  }
  return resized;
}

void free_result(void* /*context*/, void* memory, size_t /*bytes*/) {
  if (memory != nullptr) std::free(header_of(memory).block);
}

}  // namespace sheaf::python
