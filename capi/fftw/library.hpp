#pragma once

#include <memory>
#include <mutex>

#include "plan.hpp"
#include "wisdom.hpp"

namespace sheaf::fftw {

// What FFTW keeps between calls. It has a library for each precision, so there are two of these. Any thread may call.
class Library {
 public:
  // The callback of fftw_threads_set_callback.
  using ParallelLoop = void (*)(void* (*work)(char*), char* jobs, size_t job_bytes, int job_count, void* data);

  static Library& of(int32_t precision) noexcept;

  // Null if the problem is invalid, or does not fit in memory. `Shape` is Advanced or a Guru.
  template <class Shape>
  Plan* plan(const Request& request, const Shape& shape) noexcept;

  int threads() const noexcept;
  void set_threads(int threads) noexcept;
  void set_parallel_loop(ParallelLoop loop, void* data) noexcept;

  Wisdom& wisdom() noexcept { return wisdom_; }

  // Returns to the state at the program's start, except for the parallel loop. Existing plans stay valid.
  void clean_up() noexcept;

 private:
  Library(int32_t precision, const char* wisdom_name, const char* system_wisdom)
      : precision_(precision), wisdom_(wisdom_name, system_wisdom) {}

  // A sheaf_thread_pool, whose context is the library.
  static void run_on_parallel_loop(void* context, int32_t count, sheaf_task task, void* argument);

  int32_t precision_;
  Wisdom wisdom_;
  mutable std::mutex mutex_;
  int threads_ = 1;
  std::atomic<ParallelLoop> parallel_loop_ = nullptr;
  std::atomic<void*> parallel_loop_data_ = nullptr;
  // It is made when a plan needs it, and dropped when a setting changes, so the settings of one in use never change.
  std::shared_ptr<sheaf_handle> handle_;
};

}  // namespace sheaf::fftw
