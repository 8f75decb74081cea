#include "runtime/workers/remote_work.h"

#include "base/fail.h"
#include "base/host_lock.h"
#include "plan/workspace.h"
#include "runtime/workers/messages.h"

namespace feedline {
namespace {

// An element that was alone on so many workers when they were lost is taken for the cause.
constexpr int kMostLossesToOneElement = 3;

class CallingJob final : public Job {
 public:
  CallingJob(Node& node, std::function<void(Workspace&)> body)
      : Job(Lane::kIo, node), body_(std::move(body)) {}

 private:
  void run(Workspace& workspace) override { body_(workspace); }

  std::function<void(Workspace&)> body_;
};

Executor::Work part_of(const Executor::Work& work, const Recipe& recipe, size_t width) {
  return {work.node, {&recipe, 1}, width};
}

}  // namespace

RemoteWork::RemoteWork(std::shared_ptr<const WorkerSource> source, NodeTree& nodes)
    : source_(std::move(source)), nodes_(nodes) {}

// A failure of the workers must end the run. As an element's error, ignore_errors could drop it.
template <class Body>
auto RemoteWork::or_give_up(const Body& body) {
  try {
    return body();
  } catch (...) {
    const std::exception_ptr error = capture_error("executor");
    const std::lock_guard lock(mutex_);
    if (!failure_ && !nodes_.root().runtime().is_stopping()) failure_ = error;
  }
  throw Cancelled();
}

void RemoteWork::check() const {
  std::unique_lock lock(mutex_);
  if (const std::exception_ptr failure = failure_) {
    lock.unlock();
    std::rethrow_exception(failure);
  }
}

JobPtr RemoteWork::starting() {
  return std::make_shared<CallingJob>(nodes_.root(), [this](Workspace& workspace) {
    or_give_up([&] { start([&] { workspace.checkpoint(); }); });
  });
}

void RemoteWork::start(const WorkerPool::Poll& poll) {
  poll();
  if (const std::lock_guard lock(mutex_); pool_) return;
  const auto pool = std::make_shared<WorkerPool>(source_->connect(ship(nodes_)), source_->settings);
  try {
    pool->start(poll);
    const std::lock_guard lock(mutex_);
    poll();                        // Or stopping() may have found no pool.
    if (pool_) throw Cancelled();  // The run was paused, and has started others since.
    pool_ = pool;
  } catch (...) {
    pool->stop();
    throw;
  }
}

JobPtr RemoteWork::stopping() {
  const std::lock_guard lock(mutex_);
  if (!pool_) return nullptr;
  return std::make_shared<CallingJob>(nodes_.root(), [pool = std::move(pool_)](Workspace&) {
    try {
      pool->stop();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the process is exiting.
    }
  });
}

RemoteWork::Attempt RemoteWork::attempt(Workspace& workspace, const Executor::Work& work,
                                        bool alone) {
  RecipeWriter out(RecipeWriter::Purpose::kWork, &workspace);
  out.recipes(work.recipes);
  if (!out.owes_work() || !out.can_travel()) return {std::nullopt, "", out.owes_work()};
  host_lock::release();
  const WorkRequest request{work.node.label(),
                            work.width,
                            work.time_limit,
                            work.byte_limit,
                            SourceLog::current() != nullptr,
                            out.finish()};
  std::unique_lock lock(mutex_);
  const std::shared_ptr<WorkerPool> pool = failure_ ? nullptr : pool_;
  lock.unlock();
  if (!pool) throw Cancelled();
  const Counters::Busy busy(work.node.counters());
  return or_give_up([&]() -> Attempt {
    const WorkerPool::Answer answer =
        pool->ask(request.pack(), alone, [&] { workspace.checkpoint(); });
    if (!answer.reply) return {std::nullopt, answer.loss};
    return {unpack_reply(*answer.reply, nodes_, *source_)};
  });
}

std::optional<Executor::Returned> RemoteWork::compute(Workspace& workspace,
                                                      const Executor::Work& work) {
  Attempt whole = attempt(workspace, work, /*alone=*/false);
  if (whole.returned || !whole.owes_work) return std::move(whole.returned);
  // One at a time, so that only what must stays here, and only a deadly element fails.
  const Clock::time_point start = Clock::now();
  Executor::Returned returned{{}, Nanos(0), source_->settings.worthwhile_time};
  for (const Recipe& recipe : work.recipes) {
    returned.outcomes.push_back(compute_alone(workspace, part_of(work, recipe, work.width)));
  }
  returned.time = Clock::now() - start;
  return returned;
}

Outcome RemoteWork::compute_alone(Workspace& workspace, const Executor::Work& one) {
  for (int losses = 1;; ++losses) {
    Attempt made = attempt(workspace, one, /*alone=*/true);
    if (made.returned) return std::move(made.returned->outcomes[0]);
    if (made.loss.empty()) {
      std::vector<Slot> scratch(one.width);
      return workspace.try_compute(one.recipes[0], scratch, one.node.label());
    }
    if (losses < kMostLossesToOneElement) continue;
    Error error(Code::kFailedPrecondition,
                text("{} workers in a row were lost to one element; at the last try, {}", losses,
                     made.loss));
    error.locate(one.node.label(), find_deadly_row(workspace, one));
    return {{}, std::make_exception_ptr(error)};
  }
}

// The origin of the first row that loses a worker by itself, or else that of the whole.
std::string RemoteWork::find_deadly_row(Workspace& workspace, const Executor::Work& one) {
  const Recipe& whole = one.recipes[0];
  const Recipe* batch = &whole;
  while (batch->form->wraps()) batch = Parts::of(*batch).data();
  if (const std::optional<Form::Batching> batching = batch->form->batching()) {
    for (const Recipe& row : Parts::of(*batch)) {
      if (!attempt(workspace, part_of(one, row, batching->row_width), /*alone=*/true)
               .loss.empty()) {
        return row.form->origin(row);
      }
    }
  }
  return whole.form->origin(whole);
}

}  // namespace feedline
