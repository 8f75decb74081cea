#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "io/source_log.h"
#include "plan/executor.h"
#include "plan/runtime.h"
#include "plan/workspace.h"
#include "runtime/thread_group.h"
#include "runtime/workers/remote_work.h"

namespace feedline {

// Runs one run's jobs on threads of this process: compute jobs on the shared pool, and the others
// on threads of its own.
class ThreadExecutor final : public Executor {
 public:
  // The run. It owns the executor, and a thread that works for it keeps it alive.
  class Owner : public Runtime, public std::enable_shared_from_this<Owner> {
   public:
    using Runtime::Runtime;
    // Called after each job. `will_compute` says that this thread takes the next compute job.
    virtual void on_job_done(bool will_compute) = 0;
  };

  // `workers` may be null.
  ThreadExecutor(Owner& owner, int64_t parallel_calls, RemoteWork* workers);

  // Compute jobs only queue up until dispatch().
  void submit(JobPtr job) override;
  bool has_workers() const override { return workers_ != nullptr; }
  std::optional<Returned> send_away(Workspace& workspace, const Work& work) override;
  int width(Lane lane) const override;
  Nanos hand_over_time() const override { return 2 * wake_time_.load(std::memory_order_relaxed); }
  void spread(Workspace& workspace, Node& node, int64_t count, const Piece& piece) override;

  // Wakes threads for the queued compute jobs, less one if the caller will take it. A hand-over
  // costs more than many jobs do.
  void dispatch(bool will_compute);

  // Has Owner::on_job_done() called soon, on a compute thread.
  void poke();

  // Runs one brief compute job on the calling thread, if there is one and a place for it. A caller
  // that `returns_soon` takes a pool thread's place, and keeps it until a call that does not say
  // so, or finds no job. Otherwise it would be woken for each chunk, on a core that is taken.
  bool help(bool returns_soon);

  // Ends the run's own threads, as ThreadGroup::finish() does. Later jobs start new ones.
  void retire(Clock::time_point deadline);

 private:
  void serve();
  void post_server();
  int free_places() const;
  void execute(Job& job, Clock::time_point deadline = Clock::time_point::max());
  ThreadGroup& group_for(const Job& job);

  Owner& owner_;
  RemoteWork* workers_;
  ThreadGroup& pool_;
  int compute_width_;
  int user_width_;
  const std::shared_ptr<SourceLog> sources_ = SourceLog::current();
  // What waking a pool thread has lately cost the waker. It costs the woken one about as much.
  std::atomic<Nanos> wake_time_{Nanos(0)};

  std::mutex mutex_;
  std::deque<JobPtr> queue_;
  bool poked_ = false;
  int serving_ = 0;   // Pool threads.
  int arriving_ = 0;  // Those of them that are on their way.
  int helping_ = 0;
  bool keeps_place_ = false;                            // For a helper, while it is away.
  std::vector<std::unique_ptr<Workspace>> workspaces_;  // Idle ones.
  std::map<std::tuple<Lane, const Node*, int>, ThreadGroup> groups_;
};

}  // namespace feedline
