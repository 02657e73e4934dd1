#include "result_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace sheaf::python {
namespace {

constexpr size_t kCacheLineBytes = 64;
// NumPy asks for huge pages from the same size on.
constexpr size_t kLeastBytesForHugePages = 4 << 20;
// glibc gives a block of this size back to the system as soon as it is freed, and clearing fresh pages takes as long as
// a transform. So the latest two such results are kept for the next ones, unless they are too large to hold on to.
constexpr size_t kLeastSpareBytes = 32 << 20;
constexpr size_t kMostSpareBytes = 256 << 20;

std::array<void*, 2> spares{};  // the latest first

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

// Applies to the whole pages of a result.
void advise(void* memory, int advice) {
  const size_t page_bytes = getpagesize();
  std::byte* first = aligned_up(memory, page_bytes);
  const size_t bytes = static_cast<std::byte*>(memory) + header_of(memory).bytes - first;
  madvise(first, bytes - bytes % page_bytes, advice);
}

void release(void* memory) {
  if (memory != nullptr) std::free(header_of(memory).block);
}

}  // namespace

void* allocate_result(void* /*context*/, size_t bytes) {
  for (void*& spare : spares) {
    if (spare != nullptr && header_of(spare).bytes == bytes) return std::exchange(spare, nullptr);
  }
  void* block = std::malloc(bytes + sizeof(Header) + kCacheLineBytes);
  if (block == nullptr) return nullptr;
  std::byte* memory = aligned_up(static_cast<Header*>(block) + 1, kCacheLineBytes);
  header_of(memory) = {block, bytes};
  if (bytes >= kLeastBytesForHugePages) advise(memory, MADV_HUGEPAGE);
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
  if (memory == nullptr || header_of(memory).bytes < kLeastSpareBytes || header_of(memory).bytes > kMostSpareBytes) {
    return release(memory);
  }
  // The system may take these pages whenever it runs short.
  advise(memory, MADV_FREE);
  void* earlier = std::exchange(spares[0], memory);
  if (earlier != nullptr) release(std::exchange(spares[1], earlier));
}

void release_spare_results() {
  for (void*& spare : spares) release(std::exchange(spare, nullptr));
}

}  // namespace sheaf::python
