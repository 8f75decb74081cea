#include "runtime/driver.h"

#include <algorithm>

#include "base/fail.h"
#include "runtime/subrun.h"

namespace feedline {
namespace {

using std::chrono::milliseconds;

// No thread drives for longer at a time, so that others get their turn.
constexpr milliseconds kDriveSlice(1);
constexpr milliseconds kPollInterval(20);
// A consumer that spends less on each element is not waiting for anything, so it needs its core.
constexpr std::chrono::microseconds kPromptStep(20);
// How long user code has to return once its run stops. Then its thread is abandoned.
constexpr milliseconds kGrace(500);
// Snapshots are at least this far apart, and take at most this share of a thread.
constexpr milliseconds kSnapshotInterval(100);
constexpr int kTimePerSnapshotTime = 100;

std::unique_ptr<RemoteWork> workers_for(const Options& options, NodeTree& nodes) {
  return options.workers ? std::make_unique<RemoteWork>(options.workers, nodes) : nullptr;
}

}  // namespace

struct Driver::Step {
  bool progressed = false;
  bool ended = false;
  bool rests = false;
  ChunkPtr chunk;
  std::optional<Snapshot> snapshot;
  std::exception_ptr failure;
};

Driver::Driver(StagePtr root, const Options& options, std::span<const NodeDraws> draws)
    : Owner(options),
      nodes_(std::move(root), *this, draws),
      workers_(workers_for(options, nodes_)),
      executor_(*this, nodes_.root().stage().traits().parallel_calls, workers_.get()),
      queues_(*this),
      takes_snapshots_(true) {}

Driver::Driver(StagePtr root, const Options& options, const Node& model, bool takes_snapshots)
    : Owner(options),
      nodes_(std::move(root), *this, model),
      workers_(workers_for(options, nodes_)),
      executor_(*this, nodes_.root().stage().traits().parallel_calls, workers_.get()),
      queues_(*this),
      takes_snapshots_(takes_snapshots) {}

void Driver::open(Progress start) {
  auto cursor = std::make_unique<RootCursor>(nodes_, start);
  cursor_ = cursor.get();
  const Stage& stage = nodes_.root().stage();
  queue_ = std::make_unique<ChunkQueue>(
      queues_, nodes_.root(), std::move(cursor),
      ReadAhead::Plan{
          .layout = Chunk::Layout::kDelivery, .spec = &stage.spec(), .traits = stage.traits()});
  received_ = received_at_start_ = start.received;
  last_snapshot_position_ = start.snapshot.position;
  next_snapshot_time_ = Clock::now() + kSnapshotInterval;
  snapshots_.push_back(std::move(start.snapshot));
}

std::unique_ptr<ReadAhead> Driver::read_ahead(Node& owner, CursorPtr input, ReadAhead::Plan plan) {
  return std::make_unique<ChunkQueue>(queues_, owner, std::move(input), std::move(plan));
}

std::unique_ptr<Subrun> Driver::spawn(StagePtr stage, const Node& model, int64_t first) {
  return start_subrun(std::move(stage), options(), model, first);
}

bool Driver::try_next(Outcome& outcome) {
  std::unique_lock lock(mutex_);
  if (ready_.empty()) {
    if (!failure_) return false;
    outcome = {{}, std::exchange(failure_, nullptr)};
    return true;
  }
  outcome = std::move(ready_.front()->outcomes[taken_++]);
  ++received_;
  demand_ = 0;
  if (taken_ < ready_.front()->computed) return true;

  ChunkPtr spent = std::move(ready_.front());
  ready_.pop_front();
  taken_ = 0;
  const bool may_run_ahead = nodes_.root().stage().traits().lookahead > 0 || workers_;
  const bool refill = !ended_ && !rests_ && may_run_ahead;
  lock.unlock();
  spent.reset();
  if (refill) executor_.poke();
  return true;
}

bool Driver::next(Outcome& outcome, size_t wanted, const std::function<void()>& poll) {
  while (!try_next(outcome)) {
    if (!wait(wanted, poll)) return false;
  }
  return true;
}

bool Driver::has_come_straight_back(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  const int64_t steps = received_ - std::exchange(received_at_last_wait_, received_);
  return now - end_of_last_wait_ < steps * kPromptStep;
}

bool Driver::wait(size_t wanted, const std::function<void()>& poll) {
  Clock::time_point now = Clock::now();
  Clock::time_point next_poll = now + kPollInterval;
  const bool is_prompt = has_come_straight_back(now);
  const auto is_settled = [this] { return !ready_.empty() || ended_ || is_stopping(); };
  while (true) {
    std::unique_lock lock(mutex_);
    end_of_last_wait_ = now;
    if (!ready_.empty() || failure_) return true;
    if (is_settled()) return false;
    demand_ = wanted;
    lock.unlock();

    drive(Caller::kConsumer);
    lock.lock();
    const bool must_wait = !is_settled();
    lock.unlock();
    if (!must_wait || !executor_.help(is_prompt)) {
      executor_.dispatch(false);
      lock.lock();
      delivered_.wait_until(lock, next_poll, [&] { return is_settled() || demand_ == 0; });
      lock.unlock();
    }
    now = Clock::now();
    if (now >= next_poll) {
      executor_.poke();  // If `poll` throws, what this thread meant to do must not be lost.
      poll();
      next_poll = Clock::now() + kPollInterval;
    }
  }
}

int64_t Driver::count_ready() {
  const std::lock_guard lock(mutex_);
  size_t count = failure_ ? 1 : 0;
  for (const ChunkPtr& chunk : ready_) count += chunk->computed;
  return static_cast<int64_t>(count - (ready_.empty() ? 0 : taken_));
}

Outcome Driver::peek() {
  const std::lock_guard lock(mutex_);
  return ready_.empty() ? Outcome{{}, failure_} : ready_.front()->outcomes[taken_];
}

bool Driver::has_ended() {
  const std::lock_guard lock(mutex_);
  return ended_ && ready_.empty();
}

void Driver::on_job_done(bool will_compute) {
  drive(will_compute ? Caller::kComputeWorker : Caller::kWorker);
}

void Driver::drive(Caller caller) {
  std::unique_lock lock(mutex_);
  dirty_ = true;
  if (driving_ || waiting_for_cursors_ > 0) return;
  driving_ = true;
  const auto has_work = [this] { return dirty_ && !ended_ && !is_stopping(); };
  const Clock::time_point deadline = Clock::now() + kDriveSlice;
  bool delivered = false;
  while (has_work()) {
    dirty_ = false;
    const size_t demand = ready_.empty() ? demand_ : 0;
    lock.unlock();
    Step step = advance(demand);
    executor_.dispatch(caller != Caller::kWorker);
    lock.lock();
    delivered = step.chunk || step.ended;
    publish(std::move(step));
    if (delivered && caller != Caller::kConsumer && demand_ > 0) delivered_.notify_all();
    // The consumer has better things to do than to read ahead.
    if ((caller == Caller::kConsumer && !ready_.empty()) || Clock::now() > deadline) break;
  }
  driving_ = false;
  const bool unfinished = has_work();
  if (waiting_for_cursors_ > 0) released_.notify_all();
  if (delivered && caller == Caller::kConsumer) delivered_.notify_all();
  lock.unlock();
  if (unfinished) executor_.poke();
}

Driver::Step Driver::advance(size_t demand) {
  Step step;
  try {
    if (!finish_prologue()) return step;
    cursor_timer().tick();
    const Flow flow = queue_->take(demand, step.chunk);
    step.ended = flow == Flow::kEnd;
    step.rests = queue_->may_be_a_peek();
    step.progressed =
        !step.ended && !(step.rests && step.chunk) && (queues_.top_up() || flow == Flow::kMore);
    step.snapshot = snapshot_if_due();
  } catch (...) {
    step.failure = capture_error(nodes_.root().label());
    step.ended = true;
  }
  return step;
}

bool Driver::finish_prologue() {
  if (workers_) {
    if (!starting_workers_) executor_.submit(starting_workers_ = workers_->starting());
    if (!starting_workers_->is_done()) return false;
    workers_->check();
  }
  for (; !prologue_.empty(); prologue_.pop_front()) {
    if (!std::exchange(prologue_running_, true)) executor_.submit(prologue_.front());
    if (!prologue_.front()->is_done()) return false;
    prologue_running_ = false;
  }
  return true;
}

std::optional<Snapshot> Driver::snapshot_if_due() {
  if (!takes_snapshots_) return std::nullopt;
  const Clock::time_point start = Clock::now();
  const bool due = start >= next_snapshot_time_ && cursor_->position() > last_snapshot_position_;
  if (!due && !cursor_->has_ended()) return std::nullopt;
  takes_snapshots_ = !cursor_->has_ended();
  Snapshot snapshot = cursor_->snapshot();
  last_snapshot_position_ = snapshot.position;
  const Nanos cost = Clock::now() - start;
  next_snapshot_time_ = start + std::max<Nanos>(kSnapshotInterval, cost * kTimePerSnapshotTime);
  return snapshot;
}

void Driver::publish(Step step) {
  dirty_ = dirty_ || step.progressed;
  ended_ = step.ended;
  rests_ = step.rests;
  failure_ = std::move(step.failure);
  if (step.chunk) ready_.push_back(std::move(step.chunk));
  if (step.snapshot) snapshots_.push_back(*std::move(step.snapshot));
  forget_old_snapshots();
}

void Driver::forget_old_snapshots() {
  while (snapshots_.size() > 1 && snapshots_[1].position <= received_ - slack_) {
    snapshots_.pop_front();
  }
}

void Driver::with_cursors(const std::function<void()>& body) {
  std::unique_lock lock(mutex_);
  ++waiting_for_cursors_;
  released_.wait(lock, [this] { return !driving_; });
  --waiting_for_cursors_;
  driving_ = true;
  lock.unlock();
  const auto release = [this](Driver*) {
    std::unique_lock relock(mutex_);
    driving_ = false;
    released_.notify_all();
    const bool unfinished = dirty_ && !ended_ && !is_stopping();
    relock.unlock();
    if (unfinished) executor_.poke();
  };
  const std::unique_ptr<Driver, decltype(release)> turn(this, release);
  body();
}

void Driver::set_slack(int64_t slack) {
  const std::lock_guard lock(mutex_);
  slack_ = slack;
}

Progress Driver::progress(int64_t back) {
  // Where the cursors have not run ahead, a new snapshot leaves no user code to be called again.
  const auto stands_at_consumer = [this] {
    const std::lock_guard lock(mutex_);
    return queue_ && !ended_ && prologue_.empty() && cursor_->position() == received_ &&
           received_ > 0;
  };
  with_cursors([&] {
    if (!stands_at_consumer()) return;
    Snapshot snapshot = cursor_->snapshot();
    const std::lock_guard lock(mutex_);
    if (snapshots_.back().position == snapshot.position) snapshots_.pop_back();
    snapshots_.push_back(std::move(snapshot));
  });
  const std::lock_guard lock(mutex_);
  forget_old_snapshots();
  const int64_t position =
      std::max({received_ - back, received_at_start_, snapshots_.front().position});
  const auto later = std::ranges::upper_bound(snapshots_, position, {}, &Snapshot::position);
  return {position, *std::prev(later)};
}

int64_t Driver::received() {
  const std::lock_guard lock(mutex_);
  return received_;
}

Clock::time_point Driver::stop() {
  const std::lock_guard lock(mutex_);
  if (!is_stopping()) stop_deadline_ = Clock::now() + kGrace;
  set_stopping(true);
  delivered_.notify_all();
  return stop_deadline_;
}

void Driver::close() {
  const Clock::time_point deadline = stop();
  const std::lock_guard stopping(stopping_);
  with_cursors([this] {
    prologue_.clear();
    queue_.reset();
    const std::lock_guard lock(mutex_);
    ready_.clear();
    failure_ = nullptr;
  });
  retire(deadline);
}

void Driver::pause() {
  const std::lock_guard stopping(stopping_);
  const Clock::time_point deadline = stop();
  with_cursors([this] {
    const std::lock_guard lock(mutex_);
    demand_ = 0;
    starting_workers_.reset();
  });
  retire(deadline);
}

void Driver::retire(Clock::time_point deadline) {
  if (JobPtr stopping = workers_ ? workers_->stopping() : nullptr) {
    executor_.submit(std::move(stopping));
  }
  executor_.retire(deadline);
  nodes_.on_stop();
}

void Driver::resume() {
  const std::lock_guard stopping(stopping_);
  set_stopping(false);
}

}  // namespace feedline
