#pragma once

#include <chrono>
#include <cstdint>

namespace sheaf::impl::cpu {

inline int64_t now_in_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace sheaf::impl::cpu
