#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

#include "bench/cases.hpp"
#include "bench/options.hpp"
#include "sheaf.h"

namespace sheaf {
class Handle;
}

namespace bench {

struct SheafError : std::runtime_error {
  explicit SheafError(sheaf_status failure) : std::runtime_error(sheaf_last_error()), status(failure) {}
  sheaf_status status;
};

inline void check(sheaf_status status) {
  if (status != SHEAF_OK) throw SheafError(status);
}

int32_t sheaf_type(Type type);

class Stopwatch {
 public:
  // Seconds since the last call, or since construction.
  double lap() {
    const auto previous = start_;
    start_ = Clock::now();
    return std::chrono::duration<double>(start_ - previous).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

using Buffer = std::shared_ptr<std::byte>;

// A handle with the command line's settings, and its memory.
class Device {
 public:
  explicit Device(const DeviceOptions& options);

  sheaf_handle* handle() const { return handle_.get(); }
  const sheaf::Handle& wrapper() const { return *wrapper_; }  // the same handle, for the C++ wrapper
  bool on_host() const { return on_host_; }
  int index() const { return index_; }
  int threads() const { return threads_; }
  std::string name() const { return sheaf_handle_device_name(handle()); }
  const std::string& isa() const { return isa_; }

  Buffer allocate(int64_t bytes) const;
  Buffer upload(const std::vector<std::byte>& bytes) const {
    Buffer buffer = allocate(std::ssize(bytes));
    copy(buffer.get(), bytes.data(), std::ssize(bytes));
    return buffer;
  }
  void copy(void* to, const void* from, int64_t bytes) const { check(sheaf_memcpy(handle(), to, from, bytes)); }
  void synchronize() const {
    if (!on_host_) check(sheaf_synchronize(handle(), nullptr));
  }

 private:
  std::shared_ptr<sheaf::Handle> wrapper_;
  std::shared_ptr<sheaf_handle> handle_;
  bool on_host_ = true;
  bool plain_malloc_ = false;
  int index_ = 0;
  int threads_ = 1;
  std::string isa_;
};

// A Sheaf plan and the call that executes it. A job gives the plan that does most of its work.
struct Planned {
  std::shared_ptr<const sheaf_plan> plan;
  Kernel run;
};

template <class Descriptor>
std::shared_ptr<sheaf_plan> make_plan(sheaf_status (*create)(sheaf_handle*, const Descriptor*, sheaf_plan**),
                                      const Device& device, Descriptor descriptor) {
  descriptor.struct_size = sizeof descriptor;
  sheaf_plan* plan = nullptr;
  check(create(device.handle(), &descriptor, &plan));
  return {plan, sheaf_plan_destroy};
}

}  // namespace bench
