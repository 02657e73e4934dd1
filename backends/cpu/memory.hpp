// Host memory for plans and workspaces, with checks that turn a lack of it into an error.
#pragma once

#include <cstdint>
#include <memory>

namespace sheaf::impl::cpu {

inline constexpr int64_t kCacheLineBytes = 64;

// These throw SHEAF_OUT_OF_MEMORY. Memory is aligned to SHEAF_WORKSPACE_ALIGNMENT.
void require_memory(int64_t bytes);
void* allocate(int64_t bytes);
void release(void* memory) noexcept;

// For libraries that end the process when their own malloc fails, however small the request.
bool malloc_would_grant(int64_t bytes);

struct Release {
  void operator()(void* memory) const { release(memory); }
};

// Uninitialised and aligned, for a plan's tables.
template <class T>
using AlignedArray = std::unique_ptr<T[], Release>;

template <class T>
AlignedArray<T> allocate_array(int64_t count) {
  return AlignedArray<T>(static_cast<T*>(allocate(count * static_cast<int64_t>(sizeof(T)))));
}

}  // namespace sheaf::impl::cpu
