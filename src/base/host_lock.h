#pragma once

#include "base/system.h"

// The engine's view of the lock that an embedding language needs to run user code (Python's GIL).
// Taking that lock can cost milliseconds, so a callback parks it on its thread instead of releasing
// it, and the next callback finds it there. The engine releases it before it waits or works long.
namespace feedline::host_lock {

using Hook = void (*)();

// Notes that this thread holds the lock idly, and how to release it.
void park(Hook release);

bool is_parked();

// Takes back a parked lock. Returns whether there was one.
bool unpark();

// Releases a parked lock, if there is one.
void release();

// The time that this thread has spent waiting for the lock, which says nothing about its work.
void count_wait(Nanos time);
Nanos total_wait();

// A clock for measuring work: it stands still during those waits.
inline Clock::time_point work_clock() { return Clock::now() - total_wait(); }

// Sets the hook that leave_thread() calls on this thread.
void at_thread_exit(Hook hook);
// An engine thread calls it last. It also releases a parked lock.
void leave_thread();

}  // namespace feedline::host_lock
