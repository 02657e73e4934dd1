#pragma once

#include <cstdint>

#include "backends/common/function_ref.hpp"

// The one way to share work between threads. A plan makes a WorkShare when it is planned, and runs its tasks through
// it.
namespace sheaf::impl {

class Planner;

// Runs the tasks [first, last). No two threads have the same `worker` at one time.
using TaskRange = FunctionRef<void(int64_t first, int64_t last, int worker)>;

// Threads that the host lends: see sheaf_handle_set_thread_pool.
struct HostPool {
  void (*run)(void* context, int32_t count, void (*task)(void* argument, int32_t index), void* argument) = nullptr;
  void* context = nullptr;

  bool operator==(const HostPool&) const = default;
};

// What there is to share. The estimates may be off by a factor of two or three.
struct Work {
  int64_t tasks = 1;       // independent pieces, each the smallest that a kernel runs at full speed
  double nanoseconds = 0;  // that one thread takes for all of them
  int64_t bytes = 0;       // of the operands that they read or write
};

// How a backend has decided to share some work.
struct ShareTerms {
  int workers = 1;
  int32_t grains = 1;              // the most parts that the tasks are cut into
  int32_t return_nanoseconds = 0;  // to fetch all the data back from other cores; zero if it would not stay in cache
  uint32_t signature = 0;          // the same for work of the same size, which shares a record of how sharing went
  HostPool host_pool;
  void (*run)(const ShareTerms& terms, int64_t count, TaskRange tasks) = nullptr;
};

class WorkShare {
 public:
  WorkShare() = default;  // one task, on the calling thread
  // Uses as many of the planner's threads as the work repays. Defined in planner.hpp.
  WorkShare(const Planner& planner, const Work& work);

  // Every `worker` is below this, so it is the number of workspaces that the tasks need.
  int workers() const { return terms_.workers; }

  // Calls tasks(first, last, worker) until each task has run once, under the caller's floating-point mode, and passes
  // on an exception. The cuts and the number of threads differ from call to call, so no result may depend on them.
  template <class Tasks>
  void run(const Tasks& tasks) const {
    run(tasks_, tasks);
  }

  // The same for another number of tasks than was planned.
  template <class Tasks>
  void run(int64_t count, const Tasks& tasks) const {
    if (terms_.workers > 1 && count > 1) {
      terms_.run(terms_, count, tasks);
    } else {
      tasks(int64_t{0}, count, 0);
    }
  }

 private:
  int64_t tasks_ = 1;
  ShareTerms terms_;
};

}  // namespace sheaf::impl
