#include "runtime/thread_executor.h"

#include <algorithm>
#include <condition_variable>

#include "base/host_lock.h"
#include "plan/chunk.h"
#include "plan/node.h"

namespace feedline {
namespace {

constexpr int kMaxUserThreads = 256;
constexpr int kIoThreads = 16;
// A consumer that helps gives its job up after this long, to stay interruptible.
constexpr auto kLongestHelp = std::chrono::milliseconds(20);
// Waking takes a few microseconds on bare metal, and far longer on a busy virtual machine. Twice
// this is under half of the tuner's time for a chunk, so that full chunks are always shared.
constexpr auto kLongestWake = std::chrono::microseconds(120);

// The pieces of one call of spread().
class Pieces {
 public:
  Pieces(int64_t count, const Executor::Piece& piece) : piece_(piece), end_(count) {}

  // Does pieces until none is left. `piece_` is valid whenever one is.
  void work(Workspace& workspace) {
    const SourceLog::Scope logged(sources_.get());
    std::unique_lock lock(mutex_);
    while (next_ < end_) {
      const int64_t index = next_++;
      ++running_;
      lock.unlock();
      std::exception_ptr error;
      try {
        workspace.checkpoint();
        piece_(workspace, index);
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      if (error && index < end_) {
        end_ = index;
        error_ = std::move(error);
      }
      if (--running_ == 0) idle_.notify_all();
    }
  }

  void wait() {
    host_lock::release();
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return running_ == 0; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  const Executor::Piece& piece_;
  const std::shared_ptr<SourceLog> sources_ = SourceLog::current();
  std::mutex mutex_;
  std::condition_variable idle_;
  int64_t next_ = 0;
  int64_t end_;
  int running_ = 0;
  std::exception_ptr error_;
};

class Assist final : public Job {
 public:
  Assist(Lane lane, Node& node, std::shared_ptr<Pieces> pieces)
      : Job(lane, node), pieces_(std::move(pieces)) {}

 private:
  void run(Workspace& workspace) override { pieces_->work(workspace); }

  std::shared_ptr<Pieces> pieces_;
};

}  // namespace

ThreadExecutor::ThreadExecutor(Owner& owner, int64_t parallel_calls, RemoteWork* workers)
    : owner_(owner), workers_(workers), pool_(compute_pool()), compute_width_(pool_.max_threads()) {
  const int cap = owner.options().threads;
  if (cap > 0) compute_width_ = std::min(compute_width_, cap);
  // User code often sleeps, so it may ask for more threads than there are cores.
  const int64_t most = cap > 0 ? cap : std::max(kMaxUserThreads, compute_width_);
  user_width_ = static_cast<int>(std::clamp<int64_t>(parallel_calls, compute_width_, most));
  // While one waits for a worker, another unpacks its last reply and sends its next request.
  if (workers) user_width_ = std::max(compute_width_, 2 * workers->count());
}

std::optional<Executor::Returned> ThreadExecutor::send_away(Workspace& workspace,
                                                            const Work& work) {
  return workers_ ? workers_->compute(workspace, work) : std::nullopt;
}

int ThreadExecutor::width(Lane lane) const {
  switch (lane) {
    case Lane::kCompute:
      return compute_width_;
    case Lane::kUser:
      return user_width_;
    case Lane::kIo:
      return kIoThreads;
    case Lane::kOrdered:
      break;
  }
  return 1;
}

void ThreadExecutor::submit(JobPtr job) {
  const std::lock_guard lock(mutex_);
  if (job->lane() == Lane::kCompute) {
    queue_.push_back(std::move(job));
    return;
  }
  ThreadGroup& group = group_for(*job);
  group.post([this, owner = owner_.shared_from_this(), job = std::move(job)]() mutable {
    execute(*job);
    job.reset();
    owner->on_job_done(false);
  });
}

ThreadGroup& ThreadExecutor::group_for(const Job& job) {
  const Lane lane = job.lane();
  const char* name = lane == Lane::kIo ? "feedline-io" : "feedline-user";
  const Node* key = lane == Lane::kOrdered ? &job.node() : nullptr;
  return groups_.try_emplace({lane, key, job.strand()}, name, width(lane)).first->second;
}

void ThreadExecutor::spread(Workspace& workspace, Node& node, int64_t count, const Piece& piece) {
  const Lane lane = workspace.lane();
  const auto pieces = std::make_shared<Pieces>(count, piece);
  if (!owner_.is_stopping()) {
    for (int64_t i = 1; i < std::min<int64_t>(count, width(lane)); ++i) {
      submit(std::make_shared<Assist>(lane, node, pieces));
    }
    dispatch(false);
  }
  pieces->work(workspace);
  pieces->wait();
}

int ThreadExecutor::free_places() const {
  return compute_width_ - serving_ - std::max(helping_, keeps_place_ ? 1 : 0);
}

void ThreadExecutor::dispatch(bool will_compute) {
  std::unique_lock lock(mutex_);
  const auto waiting =
      std::max<int64_t>(std::ssize(queue_) - (will_compute ? 1 : 0), poked_ ? 1 : 0);
  const int wanted = static_cast<int>(std::min<int64_t>(waiting - arriving_, free_places()));
  if (wanted <= 0) return;
  serving_ += wanted;
  arriving_ += wanted;
  lock.unlock();
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < wanted; ++i) post_server();
  const Nanos each = std::min<Nanos>((Clock::now() - start) / wanted, kLongestWake);
  const Nanos before = wake_time_.load(std::memory_order_relaxed);
  wake_time_.store(before + ((each - before) / 8), std::memory_order_relaxed);
}

void ThreadExecutor::poke() {
  {
    const std::lock_guard lock(mutex_);
    poked_ = true;
  }
  dispatch(false);
}

void ThreadExecutor::post_server() {
  pool_.post([this, owner = owner_.shared_from_this()] { serve(); });
}

void ThreadExecutor::serve() {
  std::unique_lock lock(mutex_);
  --arriving_;
  while (poked_ || !queue_.empty()) {
    JobPtr job;
    if (!queue_.empty()) {
      job = std::move(queue_.front());
      queue_.pop_front();
    }
    poked_ = false;
    lock.unlock();
    if (job) execute(*std::exchange(job, nullptr));
    owner_.on_job_done(true);
    const bool others_wait = pool_.has_backlog();
    lock.lock();
    if (free_places() < 0 && serving_ > 1) break;
    if (others_wait && (poked_ || !queue_.empty())) {
      ++arriving_;
      lock.unlock();
      post_server();
      return;
    }
  }
  --serving_;
}

bool ThreadExecutor::help(bool returns_soon) {
  std::unique_lock lock(mutex_);
  const bool has_job = !queue_.empty() && queue_.front()->is_brief();
  // Until the pool thread has finished its job there is one too many, which a cap forbids.
  keeps_place_ = has_job && returns_soon && helping_ == 0 && compute_width_ > 1 &&
                 owner_.options().threads == 0;
  if (!has_job || (!keeps_place_ && free_places() <= 0)) return false;
  const JobPtr job = std::move(queue_.front());
  queue_.pop_front();
  ++helping_;
  lock.unlock();
  execute(*job, Clock::now() + kLongestHelp);
  lock.lock();
  --helping_;
  return true;
}

void ThreadExecutor::execute(Job& job, Clock::time_point deadline) {
  std::unique_ptr<Workspace> workspace;
  std::unique_lock lock(mutex_);
  if (!workspaces_.empty()) {
    workspace = std::move(workspaces_.back());
    workspaces_.pop_back();
  }
  lock.unlock();
  if (!workspace) workspace = std::make_unique<Workspace>(owner_);
  const SourceLog::Scope logged(sources_.get());
  workspace->begin(job.lane(), deadline);
  job.execute(*workspace);
  lock.lock();
  workspaces_.push_back(std::move(workspace));
}

void ThreadExecutor::retire(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  auto groups = std::exchange(groups_, {});
  const auto workspaces = std::exchange(workspaces_, {});
  lock.unlock();
  dispatch(false);  // Queued jobs see that the run has stopped, and let go of their recipes.
  for (auto& [key, group] : groups) group.finish(deadline);
}

}  // namespace feedline
