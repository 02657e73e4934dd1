#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/common/backend.hpp"

namespace sheaf::impl::cpu {

// For libraries that end the process when they cannot start a thread. A stack size of zero is the default one.
bool can_start_threads(int count, size_t stack_bytes = 0);

// OpenMP ends the threads that a smaller team leaves out, with the settings that the host gave them, and starts new
// ones for the next larger team. So the whole team of a handle is woken, however few of it work.
struct Threads {
  Threads(int all = 1) : workers(all), team(all) {}
  operator int() const { return workers; }

  Threads at_most(int64_t limit) const {
    Threads fewer = *this;
    if (limit < workers) fewer.workers = static_cast<int>(std::max<int64_t>(limit, 1));
    return fewer;
  }

  int workers, team;
};

// Those worth using for `tasks` pieces of work that take one thread about `nanoseconds` in all.
inline Threads useful_threads(Threads threads, int64_t tasks, double nanoseconds) {
  constexpr double kLeastShareNanoseconds = 5'000;
  constexpr double kWakeNanoseconds = 250;
  const double shares = (nanoseconds - kWakeNanoseconds * threads.team) / kLeastShareNanoseconds;
  return threads.at_most(tasks).at_most(static_cast<int64_t>(std::min<double>(shares, threads.workers)));
}

void run_on_threads(int64_t count, Threads threads, TaskRange tasks);

// Gives each worker one run of the tasks [0, count), under the caller's floating-point mode, and passes on an
// exception. Fewer may run than were asked for, so a task's result must not depend on where its run starts.
template <class Tasks>
void parallel_for(int64_t count, Threads threads, const Tasks& tasks) {
  if (threads.workers > 1 && count > 1) {
    run_on_threads(count, threads, tasks);
  } else {
    tasks(int64_t{0}, count, 0);
  }
}

struct Balance {
  int64_t grain = 1;     // the fewest tasks that are worth a part
  int lead_percent = 0;  // by how much the calling thread's run is longer than another's
};

// As parallel_for, but a worker takes its run in several parts, and then parts of its neighbours' runs, so that none
// waits for one whose data is far away.
void balanced_for(int64_t count, Balance balance, Threads threads, TaskRange tasks);

}  // namespace sheaf::impl::cpu
