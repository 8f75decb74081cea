#include "runtime/thread_group.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/fork.h"
#include "base/host_lock.h"

namespace feedline {

struct ThreadGroup::Shared {
  void work() {
    name_this_thread(name);
    std::unique_lock lock(mutex);
    while (!tasks.empty() || !closing) {
      if (tasks.empty()) {
        ++idle;
        task_posted.wait(lock);
        --idle;
        continue;
      }
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
    }
    lock.unlock();
    host_lock::leave_thread();
    lock.lock();
    ++finished;
    thread_finished.notify_all();
  }

  const char* name = nullptr;
  size_t max_threads = 0;

  std::mutex mutex;
  std::condition_variable task_posted;
  std::condition_variable thread_finished;
  std::deque<std::function<void()>> tasks;
  std::vector<std::thread> threads;
  size_t idle = 0;
  size_t finished = 0;
  bool closing = false;
};

ThreadGroup::ThreadGroup(const char* name, int max_threads) : shared_(std::make_shared<Shared>()) {
  shared_->name = name;
  shared_->max_threads = max_threads;
}

ThreadGroup::~ThreadGroup() { finish(Clock::time_point::min()); }

int ThreadGroup::max_threads() const { return static_cast<int>(shared_->max_threads); }

void ThreadGroup::post(std::function<void()> task) {
  Shared& group = *shared_;
  {
    const std::lock_guard lock(group.mutex);
    if (group.tasks.size() >= group.idle && group.threads.size() < group.max_threads) {
      group.threads.emplace_back([shared = shared_] { shared->work(); });
    }
    group.tasks.push_back(std::move(task));
  }
  group.task_posted.notify_one();
}

bool ThreadGroup::has_backlog() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->tasks.size() > shared_->idle;
}

void ThreadGroup::finish(Clock::time_point deadline) {
  Shared& group = *shared_;
  std::unique_lock lock(group.mutex);
  group.closing = true;
  group.task_posted.notify_all();
  std::vector<std::thread> threads = std::exchange(group.threads, {});
  // User code can drop the last reference to its own iterator.
  const bool called_from_inside =
      std::ranges::count(threads, std::this_thread::get_id(), &std::thread::get_id) > 0;
  const bool all_finished = !called_from_inside && deadline > Clock::now() &&
                            group.thread_finished.wait_until(
                                lock, deadline, [&] { return group.finished >= threads.size(); });
  lock.unlock();
  for (std::thread& thread : threads) all_finished ? thread.join() : thread.detach();
}

ThreadGroup& compute_pool() {
  // Never destroyed: its threads may outlive static objects, and do not exist in a forked child.
  static ThreadGroup* pool = nullptr;
  static uint64_t generation = 0;
  static ForkSafeMutex mutex;
  const std::lock_guard lock(mutex);
  if (!pool || generation != fork_generation()) {
    pool = new ThreadGroup("feedline", compute_threads());
    generation = fork_generation();
  }
  return *pool;
}

}  // namespace feedline
