#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "plan/node.h"
#include "runtime/chunk_queue.h"
#include "runtime/root_cursor.h"
#include "runtime/state.h"
#include "runtime/thread_executor.h"

namespace feedline {

// One run of a plan. Its cursors are one serial task with no thread of their own: whichever thread
// has just finished a job, or has come to wait for an element, drives them as far as they go.
//
// The public methods are thread-safe. Make it with std::make_shared, then call open(), and call
// close() in the end whether or not that succeeded. Nothing runs before the first next().
class Driver final : public ThreadExecutor::Owner {
 public:
  Driver(StagePtr root, const Options& options, std::span<const NodeDraws> draws);
  // A run with the draws and counters of `model`.
  Driver(StagePtr root, const Options& options, const Node& model, bool takes_snapshots);

  void open(Progress start);

  // The next element, if one is ready. Never waits.
  bool try_next(Outcome& outcome);

  // Waits for the next element, helping if it can. Returns false at the end, and when the run
  // stops. `poll` is called now and then with no lock held; it may throw. `wanted` is how many
  // elements the caller means to take, so that user code can run that far in one go.
  bool next(Outcome& outcome, size_t wanted, const std::function<void()>& poll);
  // The same, but it takes no element.
  bool wait(size_t wanted, const std::function<void()>& poll);
  bool has_ended();

  // How many elements try_next() would give now, and a copy of the first.
  int64_t count_ready();
  Outcome peek();

  // As it was `back` elements ago, which is at most the slack. Works after close() too.
  Progress progress(int64_t back = 0);
  void set_slack(int64_t slack);
  int64_t received();

  // Asks all work to stop, and returns at once. Returns when the time for that to happen ends.
  Clock::time_point stop();
  // Both stop, and wait for the run's threads. Only a paused run can resume.
  void close();
  void pause();
  void resume();

  NodeTree& nodes() { return nodes_; }
  const Budget& budget() const { return queues_.budget(); }

  Executor& executor() override { return executor_; }
  std::unique_ptr<ReadAhead> read_ahead(Node& owner, CursorPtr input,
                                        ReadAhead::Plan plan) override;
  std::unique_ptr<Subrun> spawn(StagePtr stage, const Node& model, int64_t first) override;
  bool has_room_for(size_t bytes) const override { return queues_.has_room_for(bytes); }
  std::shared_ptr<const void> claim(size_t bytes) override { return queues_.claim(bytes); }
  void before_start(JobPtr job) override { prologue_.push_back(std::move(job)); }

 private:
  enum class Caller : uint8_t { kWorker, kComputeWorker, kConsumer };
  struct Step;

  void on_job_done(bool will_compute) override;
  void drive(Caller caller);
  bool has_come_straight_back(Clock::time_point now);
  Step advance(size_t demand);
  bool finish_prologue();
  void retire(Clock::time_point deadline);
  std::optional<Snapshot> snapshot_if_due();
  void publish(Step step);
  void forget_old_snapshots();
  void with_cursors(const std::function<void()>& body);

  NodeTree nodes_;
  std::unique_ptr<RemoteWork> workers_;  // Null unless Options::workers is set.
  ThreadExecutor executor_;
  QueueSet queues_;
  bool takes_snapshots_;

  // These belong to the thread that is driving.
  std::deque<JobPtr> prologue_;
  bool prologue_running_ = false;
  JobPtr starting_workers_;  // Null until they are needed, and again after a pause.
  std::unique_ptr<ChunkQueue> queue_;
  RootCursor* cursor_ = nullptr;  // Owned by `queue_`.
  int64_t last_snapshot_position_ = 0;
  Clock::time_point next_snapshot_time_;

  std::mutex mutex_;
  std::condition_variable delivered_;
  std::condition_variable released_;
  bool driving_ = false;
  bool dirty_ = false;  // Something happened that the driving thread may not have seen.
  int waiting_for_cursors_ = 0;
  std::deque<ChunkPtr> ready_;
  size_t taken_ = 0;  // From the first of them.
  size_t demand_ = 0;
  int64_t received_ = 0;
  int64_t received_at_start_ = 0;
  int64_t received_at_last_wait_ = 0;
  Clock::time_point end_of_last_wait_;
  int64_t slack_ = 0;
  bool ended_ = false;
  bool rests_ = false;  // ChunkQueue::may_be_a_peek().
  std::exception_ptr
      failure_;  // Of the cursors themselves. It is the last thing that next() gives.
  std::deque<Snapshot> snapshots_;
  Clock::time_point stop_deadline_;

  std::mutex stopping_;  // Orders close(), pause() and resume().
};

}  // namespace feedline
