#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "backends/common/planner.hpp"
#include "backends/cuda/runtime/kernel.hpp"

namespace sheaf::impl::cuda {

// Throws with the runtime's code in the message.
[[noreturn]] void fail_with(cudaError_t error, const char* call);

inline void check(cudaError_t error, const char* call) {
  if (error != cudaSuccess) fail_with(error, call);
}

inline cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

struct DeviceLimits {
  int architecture = 0;  // 90 for sm_90
  int multiprocessors = 0;
  int shared_bytes = 0;  // the most that one block can have
  int64_t memory_bytes = 0;
  bool has_pools = false;
  bool reaches_pageable_memory = false;
};

class Blas;
class Solver;

class Device final : public Backend {
 public:
  Device(int ordinal, const DeviceLimits& limits, BackendTraits traits);
  ~Device() override;

  static const Device& of(const Planner& planner) { return static_cast<const Device&>(planner.backend()); }

  const DeviceLimits& limits() const { return limits_; }

  // Loaded and created when a plan first asks.
  const Blas& blas() const;
  const Solver& solver() const;

  // For what planning has to run. It orders nothing against the caller's streams.
  cudaStream_t planning_stream() const { return planning_stream_; }

  template <class Arguments>
  void launch(Kernel<Arguments> kernel, const LaunchShape& shape, const Arguments& arguments, void* stream) const {
    launch(kernel.function, shape, &arguments, stream);
  }

  // Launches a kernel that gives a thread to each of `count` pieces of work.
  template <class Arguments>
  void launch_for(int64_t count, Kernel<Arguments> kernel, const Arguments& arguments, void* stream) const {
    launch(kernel, {ceil_div(count, kernel.most_threads), kernel.most_threads}, arguments, stream);
  }

  // Lets a kernel have limits().shared_bytes.
  void allow_all_shared_memory(const void* function) const;

  void* allocate(int64_t bytes) const override;
  void release(void* memory) const noexcept override;
  void require_memory(int64_t bytes) const override;
  void copy(void* to, const void* from, int64_t bytes) const override;

  void run_loop(const PortableLoop& portable, void* stream) const override;

  CallerState enter_device() const override;
  void leave_device(CallerState previous) const noexcept override;

  void synchronize(void* stream) const override;
  void check_reachable(const char* name, const void* pointer) const override;
  void refuse_during_capture(void* stream, const char* cause) const override;

  void* borrow(int64_t bytes, void* stream) const override;
  void give_back(void* memory, void* stream) const noexcept override;

  // Creates what needs the device to be current. If that fails, the destructor frees the part that was made.
  void open();

 private:
  void launch(const void* function, const LaunchShape& shape, const void* arguments, void* stream) const;
  void close();

  int ordinal_;
  DeviceLimits limits_;
  cudaStream_t planning_stream_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
  mutable std::mutex creation_;
  mutable std::unique_ptr<Blas> blas_;
  mutable std::unique_ptr<Solver> solver_;
};

class DeviceBuffer {
 public:
  DeviceBuffer(const Device& device, int64_t bytes) : device_(device), memory_(device.allocate(bytes)) {}
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { device_.release(memory_); }

  std::byte* data() const { return static_cast<std::byte*>(memory_); }

 private:
  const Device& device_;
  void* memory_;
};

// A plan may be destroyed while its work is queued. One that owns something on the device has this as its last member,
// which waits first. An event for each execution would be finer, but costs about a microsecond each time.
class QueuedWork {
 public:
  QueuedWork() = default;
  QueuedWork(const QueuedWork&) = delete;
  QueuedWork& operator=(const QueuedWork&) = delete;
  ~QueuedWork() {
    if (any_) cudaDeviceSynchronize();
  }

  void note() const { any_.store(true, std::memory_order_relaxed); }

 private:
  mutable std::atomic<bool> any_ = false;
};

}  // namespace sheaf::impl::cuda
