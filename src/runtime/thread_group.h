#pragma once

#include <functional>
#include <memory>

#include "base/system.h"

namespace feedline {

// Threads that run tasks first in, first out. They start as needed. Thread-safe.
class ThreadGroup {
 public:
  // `name` must be a literal of 15 characters at most.
  ThreadGroup(const char* name, int max_threads);
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;
  // Does not wait: each thread ends by itself once no task is left.
  ~ThreadGroup();

  int max_threads() const;

  // The task must not throw.
  void post(std::function<void()> task);

  // Whether a task is waiting for a thread.
  bool has_backlog() const;

  // Waits until the tasks are done and the threads are gone, but not past `deadline`: a thread that
  // is stuck in user code is left to end by itself. Post nothing afterwards.
  void finish(Clock::time_point deadline);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// The process's one pool of compute threads. A forked child gets a new one.
ThreadGroup& compute_pool();

}  // namespace feedline
