#include "runtime/iteration.h"

#include "base/fail.h"
#include "base/warning.h"
#include "profile/diagnosis.h"
#include "runtime/driver_handle.h"
#include "runtime/watchdog.h"

namespace feedline {
namespace {

constexpr double kSecondsBeforeStallWarning = 60;

void check_runnable(const Stage& root, const Options& options) {
  if (options.threads < 0) invalid("Options: threads cannot be {}", options.threads);
  if (options.ram_budget < 0) invalid("Options: ram_budget cannot be {}", options.ram_budget);
  if (!(options.stall_timeout >= 0)) {
    invalid("Options: stall_timeout cannot be {}", options.stall_timeout);
  }
  if (root.is_inner()) {
    fail(Code::kFailedPrecondition,
         "this dataset uses a tensor of a traced function, so it runs only as that function's "
         "result");
  }
  if (!options.require_native) return;
  int number = 0;
  for_each_stage(root, [&](const Stage& stage) {
    for (const UserCodePtr& code : stage.user_code()) {
      fail(Code::kFailedPrecondition, "{}: it calls {}, and Options.require_native forbids that",
           label_of(stage, number), code->describe());
    }
    if (stage.role() != Stage::Role::kHint) ++number;
  });
}

}  // namespace

struct Iteration::Run {
  Run(const StagePtr& root, const Options& options, std::vector<NodeDraws> chosen, Progress start)
      : draws(std::move(chosen)), driver(std::move(start), root, options, draws) {}

  std::vector<NodeDraws> draws;
  DriverHandle driver;
  std::shared_ptr<Lockstep> lockstep;  // For one of several replicas.
  bool was_restored = false;
  std::atomic<bool> is_at_end{false};

  bool is_free() const { return !lockstep || lockstep->is_free(); }
};

Iteration::Iteration(StagePtr root, const Options& options, const EpochChoice& epoch)
    : root_(std::move(root)), options_(options) {
  check_runnable(*root_, options);
  if (epoch.named && *epoch.named < 0) invalid("iterator: epoch cannot be {}", *epoch.named);
  run_ = make_run(choose_draws(*root_, epoch), Progress());
}

std::shared_ptr<Iteration::Run> Iteration::make_run(std::vector<NodeDraws> draws, Progress start,
                                                    std::shared_ptr<Lockstep> lockstep) const {
  auto run = std::make_shared<Run>(root_, options_, std::move(draws), std::move(start));
  run->driver->set_slack(slack_);
  if (const auto& sharing = root_->sharing(); !lockstep && sharing && sharing->replica.count > 1) {
    lockstep = std::make_shared<Lockstep>(*sharing, options_);
  }
  run->lockstep = std::move(lockstep);
  return run;
}

Iteration::~Iteration() = default;

std::shared_ptr<Iteration::Run> Iteration::current_run() {
  if (is_inherited()) {
    fail(Code::kFailedPrecondition,
         "this iterator was made before the process forked; make a new one in the child");
  }
  const std::lock_guard lock(mutex_);
  return run_;
}

Element Iteration::deliver(Outcome outcome) {
  waits_.count_delivery();
  if (outcome.error) std::rethrow_exception(outcome.error);
  return std::move(outcome.values);
}

std::optional<Element> Iteration::try_next() {
  Outcome outcome;
  const std::shared_ptr<Run> run = current_run();
  if (!run->is_free() || !run->driver->try_next(outcome)) return std::nullopt;
  return deliver(std::move(outcome));
}

std::optional<Element> Iteration::next(const std::function<void()>& poll) {
  std::shared_ptr<Run> run = current_run();
  Outcome outcome;
  if (!run->is_free() && next_in_step(run, outcome, poll)) return deliver(std::move(outcome));
  while (run->is_free()) {
    if (run->driver->try_next(outcome)) return deliver(std::move(outcome));
    if (!wait(*run, poll)) break;
  }
  if (!run->driver->is_stopping()) run->is_at_end = true;
  run->driver->close();
  return current_run() == run ? std::nullopt : next(poll);  // restore() may have replaced it.
}

// Returns false at the end, and when the replicas have nothing more to agree on.
bool Iteration::next_in_step(std::shared_ptr<Run>& run, Outcome& outcome,
                             const std::function<void()>& poll) {
  const WaitLog::Wait waiting(waits_);
  const std::shared_ptr<Lockstep> lockstep = run->lockstep;
  const auto poll_and_stop = [&] {
    if (poll) poll();
    if (run->driver->is_stopping()) throw Cancelled();
  };
  try {
    const auto turn = lockstep->turn(poll_and_stop);
    if (const std::shared_ptr<Run> now = current_run(); now->lockstep == lockstep) run = now;
    poll_and_stop();
    return in_context("distribute", [&] {
      if (!lockstep->has_started()) start_in_step(run, poll_and_stop);
      const auto wait_for_own = [&] { wait(*run, poll); };
      return !run->is_free() && lockstep->next(*run->driver, outcome, wait_for_own, poll_and_stop);
    });
  } catch (const Cancelled&) {
    return false;
  }
}

void Iteration::start_in_step(std::shared_ptr<Run>& run, const std::function<void()>& poll) {
  Progress start = run->driver->progress();
  std::vector<NodeDraws> draws =
      run->lockstep->agree(*root_, run->draws, start.received, run->was_restored, poll);
  if (draws != run->draws) {
    std::shared_ptr<Run> agreed = make_run(std::move(draws), std::move(start), run->lockstep);
    const std::lock_guard lock(mutex_);
    if (run_ != run || run->driver->is_stopping()) throw Cancelled();
    run_ = agreed;
    run.swap(agreed);
  }
  run->lockstep->begin();
}

// Returns false at the end of this replica's own data.
bool Iteration::wait(Run& run, const std::function<void()>& poll) {
  const WaitLog::Wait waiting(waits_);
  const bool has_timeout = options_.stall_timeout > 0;
  Watchdog watchdog(run.driver->nodes(),
                    has_timeout ? options_.stall_timeout : kSecondsBeforeStallWarning,
                    waiting.start());
  return run.driver->wait(1, [&] {
    if (poll) poll();
    const std::optional<Watchdog::Stall> stall = watchdog.check(Clock::now());
    if (stall && has_timeout) {
      Error error(Code::kDeadlineExceeded, stall->cause);
      error.locate(stall->stage);
      throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
    }
    if (stall && !warned_of_stall_.exchange(true)) warn(text("{}: {}", stall->stage, stall->cause));
  });
}

std::string Iteration::save(int64_t back) {
  if (back < 0 || back > slack_) invalid("no state is kept from {} elements ago", back);
  const std::shared_ptr<Run> run = current_run();
  if (run->lockstep) back = std::max<int64_t>(back - run->lockstep->fillers(), 0);
  return serialize_state(*root_, run->draws, run->driver->progress(back));
}

void Iteration::allow_behind(int64_t count) {
  slack_ = std::max<int64_t>(count, 0);
  current_run()->driver->set_slack(slack_);
}

void Iteration::restore(std::string_view bytes) {
  const std::shared_ptr<Run> old = current_run();
  in_context("iterator state", [&] {
    State state = deserialize_state(*root_, bytes);
    std::shared_ptr<Run> run = make_run(state.draws, std::move(state.progress));
    run->was_restored = true;
    adopt_randomness(*root_, state);
    const std::lock_guard lock(mutex_);
    run_.swap(run);
  });
  waits_.reset();
  old->driver->close();
}

Iteration::Place Iteration::place() {
  const std::shared_ptr<Run> run = current_run();
  return {run->driver->received(), run->is_at_end, run->driver->is_stopping()};
}

Profile Iteration::profile() {
  const std::shared_ptr<Run> run = current_run();
  Profile profile = profile_of(run->driver->nodes(), waits_.read());
  const Budget& budget = run->driver->budget();
  profile.stats.elements = run->driver->received();
  profile.stats.buffered_bytes = budget.used();
  profile.stats.peak_buffered_bytes = budget.peak();
  profile.stats.ram_budget = budget.limit();
  profile.workers = options_.workers ? options_.workers->settings.count : 0;
  profile.is_at_end = run->is_at_end;
  profile.stats.bottleneck = diagnose(profile);
  return profile;
}

void Iteration::stop() {
  if (!is_inherited()) current_run()->driver->stop();
}

void Iteration::close() {
  if (!is_inherited()) current_run()->driver->close();
}

}  // namespace feedline
