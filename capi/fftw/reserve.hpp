// FFTW's execution cannot report a failure, so a plan sets aside all the memory that an execution needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>

#include "sheaf.h"

namespace sheaf::fftw {

// Returns null if there is no such memory. std::free releases it.
inline void* aligned_memory(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}

// Memory for one execution at a time. Its pages cost nothing until one uses them.
class Reserve {
 public:
  explicit Reserve(int64_t bytes) : bytes_(bytes), memory_(bytes > 0 ? allocate() : nullptr) {
    if (bytes > 0 && !memory_) throw std::bad_alloc();
  }

  int64_t bytes() const { return bytes_; }

  // Calls use(memory) with the reserve itself, as soon as no other thread has it.
  template <class Use>
  void wait_and_lend(const Use& use) const {
    const std::lock_guard lock(mutex_);
    use(memory_.get());
  }

  // Calls use(memory) with memory of the reserve's size. It waits for another thread only if the heap is empty.
  template <class Use>
  void lend(const Use& use) const {
    if (bytes_ <= kStackBytes) {
      alignas(SHEAF_WORKSPACE_ALIGNMENT) std::byte on_stack[kStackBytes];
      use(on_stack);
    } else if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      use(memory_.get());
    } else if (const Memory another = allocate()) {
      use(another.get());
    } else {
      wait_and_lend(use);
    }
  }

 private:
  static constexpr int64_t kStackBytes = 8 << 10;

  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  using Memory = std::unique_ptr<std::byte, Free>;

  Memory allocate() const {
    return Memory(static_cast<std::byte*>(aligned_memory(static_cast<size_t>(bytes_), SHEAF_WORKSPACE_ALIGNMENT)));
  }

  int64_t bytes_;
  Memory memory_;
  mutable std::mutex mutex_;
};

}  // namespace sheaf::fftw
