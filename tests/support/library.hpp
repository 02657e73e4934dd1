#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sheaf.h"

namespace sheaf::test {

// From the environment.
struct Settings {
  int32_t backend;  // SHEAF_TEST_BACKEND: cpu (the default) or cuda
  uint64_t seed;    // SHEAF_TEST_SEED
  int effort;       // SHEAF_TEST_EFFORT: the percentage of the usual number of cases
  int64_t largest;  // SHEAF_TEST_LARGEST: cases with more elements are left out; by default, none is
  std::string isa;  // SHEAF_TEST_ISA: the only one to test

  bool on_cpu() const { return backend == SHEAF_BACKEND_CPU; }
  int scaled(int count) const { return (count * effort + 99) / 100; }
};

const Settings& settings();

struct Destroy {
  void operator()(sheaf_handle* handle) const { sheaf_handle_destroy(handle); }
  void operator()(sheaf_plan* plan) const { sheaf_plan_destroy(plan); }
};
using HandlePtr = std::unique_ptr<sheaf_handle, Destroy>;
using PlanPtr = std::unique_ptr<sheaf_plan, Destroy>;

// Throws with the library's message unless the status is SHEAF_OK.
void must(sheaf_status status);

// On the backend and ISA of the settings. Without a device the process exits with 77, which Meson reports as a skip.
HandlePtr open_handle(int threads = 0);

// Those to test. A backend that has none gives one empty name.
std::vector<std::string> isas_of(const sheaf_handle* handle);
// Those whose names begin with `operation`.
std::vector<std::string> implementations_of(const sheaf_handle* handle, const std::string& operation);
// The ways that can be forced on an implementation, such as "fft.simd/rader".
std::vector<std::string> ways_of(const sheaf_handle* handle, const std::string& implementation);

// Memory from sheaf_malloc.
class DeviceMemory {
 public:
  DeviceMemory(sheaf_handle* handle, int64_t bytes);
  template <class T>
  DeviceMemory(sheaf_handle* handle, const std::vector<T>& contents)
      : DeviceMemory(handle, static_cast<int64_t>(contents.size() * sizeof(T))) {
    must(sheaf_memcpy(handle_, memory_, contents.data(), bytes_));
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { sheaf_free(handle_, memory_); }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_);
  }

  template <class T = std::byte>
  std::vector<T> download() const {
    std::vector<T> contents(bytes_ / sizeof(T));
    must(sheaf_memcpy(handle_, contents.data(), memory_, bytes_));
    return contents;
  }

 private:
  sheaf_handle* handle_;
  int64_t bytes_;
  void* memory_ = nullptr;
};

}  // namespace sheaf::test
