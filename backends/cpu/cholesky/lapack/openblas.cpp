#include "backends/cpu/cholesky/lapack/openblas.hpp"

#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstring>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "backends/common/arithmetic.hpp"
#include "backends/common/error.hpp"
#include "backends/common/planner.hpp"
#include "backends/common/shared_library.hpp"
#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/memory.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr const char* kFile = "libopenblas.so.0";

// The smallest pool has 50 buffers beyond the one of each of OpenBLAS's own threads, and the host may need some.
constexpr int kMostCallers = 24;

// A buffer of 128 MiB and a stack. They are mapped but hardly touched, so what counts is the address space.
constexpr int64_t kBytesPerThread = int64_t{144} << 20;

std::mutex loading;
std::atomic<bool> loading_began{false};
std::atomic<const OpenBlas*> library{nullptr};
const char* why_missing = nullptr;  // never freed, like the library

std::mutex gathering;  // two forks must not each take half of the permits
sem_t permits;
int permit_count = 0;

// How many threads are known to run and to have their buffers, counting the caller as OpenBLAS does.
std::atomic<int> ready_threads{1};

// A child does without a library that another thread was opening. Making the fork wait instead could deadlock, as
// OpenBLAS registers a fork handler while it loads.
void watch_loading_across_fork() {
  static thread_local bool was_open = false;
  pthread_atfork([] { was_open = library != nullptr; }, nullptr,
                 [] {
                   new (&loading) std::mutex;
                   if (was_open || !loading_began) return;
                   library = nullptr;
                   if (why_missing == nullptr) why_missing = "the process forked while OpenBLAS was being opened";
                 });
}

void take_permit() {
  while (sem_wait(&permits) != 0) continue;
}

// Held around each call. OpenBLAS ends the process when its pool of buffers runs out, so callers may have to wait.
struct Permit {
  Permit() { take_permit(); }
  Permit(const Permit&) = delete;
  Permit& operator=(const Permit&) = delete;
  ~Permit() { sem_post(&permits); }
};

// OpenBLAS stops its threads at a fork, so none of our calls may be under way. Being registered after its own
// handler, this one runs first.
void make_permits(int count) {
  permit_count = count;
  sem_init(&permits, 0, count);
  pthread_atfork(
      [] {
        gathering.lock();
        for (int i = 0; i < permit_count; ++i) take_permit();
        ready_threads = 1;
      },
      [] {
        for (int i = 0; i < permit_count; ++i) sem_post(&permits);
        gathering.unlock();
      },
      [] {
        sem_init(&permits, 0, permit_count);
        gathering.unlock();
      });
}

// Starts that many threads, which all live at one time, and ends them again.
bool can_start_threads(int count) {
  std::vector<pthread_t> started(count);
  std::mutex gate;
  const auto pass = [](void* closed) -> void* {
    const std::lock_guard passing(*static_cast<std::mutex*>(closed));
    return nullptr;
  };
  int running = 0;
  gate.lock();
  while (running < count && pthread_create(&started[running], nullptr, pass, &gate) == 0) ++running;
  gate.unlock();
  for (int index = 0; index < running; ++index) pthread_join(started[index], nullptr);
  return running == count;
}

void require_room(int callers, int new_threads) {
  require_memory((callers + new_threads) * kBytesPerThread);
  if (!can_start_threads(new_threads)) fail(SHEAF_OUT_OF_MEMORY, "OpenBLAS could not start ", new_threads, " threads");
}

// Parts of OpenBLAS multiply an index by the pitch in 32 bits, and twice that for a complex type.
bool can_index(int64_t pitch, int64_t lines) { return capped_product(pitch, lines) <= INT_MAX / 2; }

}  // namespace

std::optional<FortranLayout> fortran_layout(int64_t rows, int64_t cols, const BatchStrides& strides) {
  const auto pitch = [](int64_t length, int64_t step, int64_t lines, int64_t line_step) -> int64_t {
    if (lines <= 1) line_step = length;
    return (length == 1 || step == 1) && line_step >= length && can_index(line_step, lines) ? line_step : 0;
  };
  if (const int64_t found = pitch(rows, strides.row, cols, strides.col)) return {{false, static_cast<int>(found)}};
  if (const int64_t found = pitch(cols, strides.col, rows, strides.row)) return {{true, static_cast<int>(found)}};
  return std::nullopt;
}

int64_t OpenBlas::threads_for(int64_t count, int offered) const {
  return threads() > 1 ? threads() : std::min<int64_t>({offered, count, most_callers_});
}

WorkShare OpenBlas::share(const Planner& planner, const Work& work) const {
  return {planner.with_threads(std::min(planner.threads(), most_callers_)), work};
}

void OpenBlas::for_each_item(const WorkShare& share, int64_t count, FunctionRef<void(int64_t)> call) const {
  // Threads of Sheaf's around threads of OpenBLAS's would oversubscribe the cores.
  const int own_threads = threads();
  const WorkShare callers = own_threads > 1 ? WorkShare() : share;
  // Some of its threads are not ready after a fork, and after the host has asked for more.
  const int new_threads = std::max(own_threads - ready_threads, 0);
  require_room(callers.workers(), new_threads);
  if (new_threads > 0) wait_for_threads(own_threads);
  callers.run(count, [&](int64_t first, int64_t last, int /*worker*/) {
    const TrapsHeld held;
    for (int64_t index = first; index < last; ++index) {
      const Permit permit;
      call(index);
    }
  });
}

// A thread takes its buffer when it first runs, and retries for ever if the room is gone by then. So they all meet
// while the room is known to be there.
void OpenBlas::wait_for_threads(int count) const {
  if (count == 1) return;
  const Permit permit;
  const TrapsHeld held;  // a thread that starts here inherits this one's floating-point mode
  pthread_barrier_t meeting;
  pthread_barrier_init(&meeting, nullptr, count);
  const auto meet = [](void* barrier) { pthread_barrier_wait(static_cast<pthread_barrier_t*>(barrier)); };
  on_threads_(count, meet, &meeting, 0);
  pthread_barrier_destroy(&meeting);
  ready_threads = count;
}

const OpenBlas* OpenBlas::open(const char** missing) {
  static pthread_once_t watching_for_fork = PTHREAD_ONCE_INIT;
  pthread_once(&watching_for_fork, watch_loading_across_fork);
  const std::lock_guard lock(loading);
  if (library == nullptr && why_missing == nullptr) {
    try {
      // Loading starts a thread for each core.
      require_room(1, static_cast<int>(std::thread::hardware_concurrency()));
      loading_began = true;
      const auto* opened = new OpenBlas;
      make_permits(opened->most_callers_);
      opened->wait_for_threads(opened->threads());
      library = opened;
    } catch (const Error& error) {
      if (error.status() == SHEAF_BACKEND_UNAVAILABLE) why_missing = strdup(error.what());
    }
  }
  if (library == nullptr)
    *missing = why_missing != nullptr ? why_missing : "too little memory, or too few threads, for OpenBLAS";
  return library;
}

const OpenBlas* OpenBlas::open_for(int64_t rows, int64_t cols) {
  const char* missing = nullptr;
  return can_index(rows, cols) ? open(&missing) : nullptr;
}

OpenBlas::OpenBlas() {
  const TrapsHeld held;  // its threads inherit this thread's floating-point mode
  // The routines used here call only OpenBLAS's inner functions, so no other BLAS can get between them. Another copy of
  // OpenBLAS can. Deep binding is no way out, since OpenBLAS loads libgfortran, which frees the results of strdup.
  if (SharedLibrary::would_be_shadowed(kFile, "blas_memory_alloc")) {
    fail(SHEAF_BACKEND_UNAVAILABLE, kFile, " would call into another copy of OpenBLAS that the process has loaded");
  }
  const SharedLibrary file({kFile});
  const char* (*configuration)() = nullptr;
  int (*threading)() = nullptr;
  file.bind(configuration, "openblas_get_config");
  file.bind(threading, "openblas_get_parallel");
  file.bind(threads_, "openblas_get_num_threads");

  constexpr int kSerial = 0, kOpenMp = 2;
  if (std::string_view(configuration()).find("USE64BITINT") != std::string_view::npos) {
    fail(SHEAF_BACKEND_UNAVAILABLE, kFile, " takes 64-bit integers");
  }
  if (threading() == kOpenMp) fail(SHEAF_BACKEND_UNAVAILABLE, kFile, " uses OpenMP, and would hang after a fork");
  // A serial build may have been made without locks.
  most_callers_ = threading() == kSerial ? 1 : kMostCallers;
  if (threading() != kSerial) file.bind(on_threads_, "gotoblas_pthread");

  for (int type = 0; type < 4; ++type) {
    const std::string prefix(1, "sdcz"[type]);
    Routines& routines = routines_[type / 2][type % 2];
    file.bind(routines.potrf, (prefix + "potrf_").c_str());
    file.bind(routines.trsv, (prefix + "trsv_").c_str());
    file.bind(routines.trsm, (prefix + "trsm_").c_str());
    file.bind(routines.gemm, (prefix + "gemm_").c_str());
  }
}

}  // namespace sheaf::impl::cpu
