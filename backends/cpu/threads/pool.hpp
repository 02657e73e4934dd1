#pragma once

#include "backends/common/function_ref.hpp"

// Sheaf's own threads, which all handles of a process share. Work is only offered to them: a caller never waits for a
// thread that has not begun, so a thread that is asleep, crowded out or missing makes a call slower and no more.
namespace sheaf::impl::cpu::pool {

inline constexpr int kMostWorkers = 256;

// Starts threads until there are enough for that many workers, one of whom is the caller, or until one cannot start.
void prepare(int workers);

// Calls work(0) on this thread, and offers work(1) to work(workers - 1) to others. Returns when all calls that began
// have ended; the rest never run. `work` must not throw.
void offer(int workers, FunctionRef<void(int worker)> work);

}  // namespace sheaf::impl::cpu::pool
