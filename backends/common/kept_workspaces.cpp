#include "backends/common/kept_workspaces.hpp"

#include <atomic>
#include <bit>

namespace sheaf::impl {
namespace {

// Sizes are rounded up to one of four in each octave, and a block serves only its own class.
struct SizeClass {
  explicit SizeClass(int64_t wanted) {
    const int shift = 64 - std::countl_zero(static_cast<uint64_t>(wanted - 1) >> 3);
    const int64_t steps = ((wanted - 1) >> shift) + 1;
    bytes = steps << shift;
    index = 4 * shift + steps;
  }

  int64_t bytes;
  uintptr_t index;
};

// A slot holds zero, or a block's address with its class in the low bits that alignment leaves free. There is no lock,
// since one could be held across a fork.
constexpr uintptr_t kClassMask = kWorkspaceAlignment - 1;
constexpr size_t kSlotCount = 256;
std::atomic<uintptr_t> slots[kSlotCount];

// Each thread starts its search at a place of its own, so that it mostly finds the block that is in its cache.
size_t first_slot() {
  constexpr int kStackBits = 20;
  return (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) >> kStackBits) * 0x9e3779b97f4a7c15 >> 56;
}

void* take_kept(const SizeClass& size) {
  for (size_t first = first_slot(), step = 0; step < kSlotCount; ++step) {
    std::atomic<uintptr_t>& slot = slots[(first + step) % kSlotCount];
    uintptr_t held = slot.load(std::memory_order_relaxed);
    if ((held & kClassMask) == size.index && slot.compare_exchange_strong(held, 0, std::memory_order_acquire)) {
      return reinterpret_cast<void*>(held & ~kClassMask);  // NOLINT(performance-no-int-to-ptr)
    }
  }
  return nullptr;
}

}  // namespace

void* take_workspace(const Backend& host, int64_t bytes) {
  const SizeClass size(bytes);
  void* block = take_kept(size);
  return block != nullptr ? block : host.allocate(size.bytes);
}

void keep_workspace(const Backend& host, void* block, int64_t bytes) noexcept {
  const uintptr_t entry = reinterpret_cast<uintptr_t>(block) | SizeClass(bytes).index;
  for (size_t first = first_slot(), step = 0; step < kSlotCount; ++step) {
    std::atomic<uintptr_t>& slot = slots[(first + step) % kSlotCount];
    uintptr_t held = slot.load(std::memory_order_relaxed);
    if (held == 0 && slot.compare_exchange_strong(held, entry, std::memory_order_release)) return;
  }
  host.release(block);
}

void drop_workspaces(const Backend& host, int64_t bytes) noexcept {
  while (void* block = take_kept(SizeClass(bytes))) host.release(block);
}

}  // namespace sheaf::impl
