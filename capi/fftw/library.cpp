#include "library.hpp"

#include <algorithm>

namespace sheaf::fftw {

// Neither is ever destroyed, since a program may call from the destructors of its own static objects.
Library& Library::of(int32_t precision) noexcept {
  alignas(Library) static std::byte memory[2][sizeof(Library)];
  static Library* const for_float = new (memory[0]) Library(SHEAF_F32, "fftwf_wisdom", "/etc/fftw/wisdomf");
  static Library* const for_double = new (memory[1]) Library(SHEAF_F64, "fftw_wisdom", "/etc/fftw/wisdom");
  return precision == SHEAF_F32 ? *for_float : *for_double;
}

template <class Shape>
Plan* Library::plan(const Request& request, const Shape& shape) noexcept {
  try {
    const Problem problem = problem_of(precision_, request, shape);
    std::unique_lock lock(mutex_);
    if (!handle_) {
      sheaf_handle* made = nullptr;
      if (sheaf_handle_create(SHEAF_BACKEND_CPU, 0, &made) != SHEAF_OK) return nullptr;
      std::shared_ptr<sheaf_handle> owned(made, sheaf_handle_destroy);
      if (sheaf_handle_set_threads(made, threads_) != SHEAF_OK) return nullptr;
      if (parallel_loop_ != nullptr && sheaf_handle_set_thread_pool(made, run_on_parallel_loop, this) != SHEAF_OK) {
        return nullptr;
      }
      handle_ = std::move(owned);
    }
    const std::shared_ptr<sheaf_handle> handle = handle_;
    const Planner planner{handle.get(), threads_};
    lock.unlock();
    return new Plan(planner, problem, request.arrays);
  } catch (const Unplannable&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}
template Plan* Library::plan(const Request&, const Advanced&) noexcept;
template Plan* Library::plan(const Request&, const Guru<int>&) noexcept;
template Plan* Library::plan(const Request&, const Guru<ptrdiff_t>&) noexcept;

int Library::threads() const noexcept {
  const std::lock_guard lock(mutex_);
  return threads_;
}

void Library::set_threads(int threads) noexcept {
  const std::lock_guard lock(mutex_);
  if (std::max(threads, 1) != threads_) handle_.reset();
  threads_ = std::max(threads, 1);
}

void Library::set_parallel_loop(ParallelLoop loop, void* data) noexcept {
  const std::lock_guard lock(mutex_);
  parallel_loop_data_ = data;
  parallel_loop_ = loop;
  handle_.reset();
}

void Library::clean_up() noexcept {
  wisdom_.forget();
  const std::lock_guard lock(mutex_);
  threads_ = 1;
  handle_.reset();
}

void Library::run_on_parallel_loop(void* context, int32_t count, sheaf_task task, void* argument) {
  struct Job {
    sheaf_task task;
    void* argument;
    int32_t index;
  };
  const auto work = [](char* address) -> void* {
    const Job& job = *reinterpret_cast<Job*>(address);
    job.task(job.argument, job.index);
    return nullptr;
  };
  const Library& library = *static_cast<Library*>(context);
  const ParallelLoop loop = library.parallel_loop_;
  // The program has withdrawn its loop since this plan was made.
  if (loop == nullptr) {
    for (int32_t index = 0; index < count; ++index) task(argument, index);
    return;
  }
  // The jobs lie on the stack, since an allocation could fail. No task waits for another, so they may go in rounds.
  constexpr int32_t kRound = 256;
  Job jobs[kRound];
  for (int32_t first = 0; first < count; first += kRound) {
    const int32_t round = std::min(kRound, count - first);
    for (int32_t index = 0; index < round; ++index) jobs[index] = {task, argument, first + index};
    loop(work, reinterpret_cast<char*>(jobs), sizeof(Job), round, library.parallel_loop_data_);
  }
}

}  // namespace sheaf::fftw
