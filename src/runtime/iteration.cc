#include "runtime/iteration.h"

#include "base/fail.h"
#include "base/warning.h"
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

Element unwrap(Outcome outcome) {
  if (outcome.error) std::rethrow_exception(outcome.error);
  return std::move(outcome.values);
}

}  // namespace

struct Iteration::Run {
  Run(const StagePtr& root, const Options& options, std::vector<NodeDraws> chosen, Progress start)
      : draws(std::move(chosen)), driver(std::move(start), root, options, draws) {}

  std::vector<NodeDraws> draws;
  DriverHandle driver;
};

Iteration::Iteration(StagePtr root, const Options& options, const EpochChoice& epoch)
    : root_(std::move(root)), options_(options) {
  check_runnable(*root_, options);
  if (epoch.named && *epoch.named < 0) invalid("iterator: epoch cannot be {}", *epoch.named);
  run_ = std::make_shared<Run>(root_, options_, choose_draws(*root_, epoch), Progress());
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

std::optional<Element> Iteration::try_next() {
  Outcome outcome;
  if (!current_run()->driver->try_next(outcome)) return std::nullopt;
  return unwrap(std::move(outcome));
}

std::optional<Element> Iteration::next(const std::function<void()>& poll) {
  const std::shared_ptr<Run> run = current_run();
  Outcome outcome;
  if (run->driver->try_next(outcome)) return unwrap(std::move(outcome));

  const Clock::time_point start = Clock::now();
  const bool has_timeout = options_.stall_timeout > 0;
  Watchdog watchdog(run->driver->nodes(),
                    has_timeout ? options_.stall_timeout : kSecondsBeforeStallWarning, start);
  const bool found = run->driver->next(outcome, 1, [&] {
    if (poll) poll();
    const std::optional<Watchdog::Stall> stall = watchdog.check(Clock::now());
    if (stall && has_timeout) {
      Error error(Code::kDeadlineExceeded, stall->cause);
      error.locate(stall->stage);
      throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
    }
    if (stall && !warned_of_stall_.exchange(true)) warn(text("{}: {}", stall->stage, stall->cause));
  });
  wait_nanos_.add(Clock::now() - start);
  if (found) return unwrap(std::move(outcome));
  run->driver->close();
  return current_run() == run ? std::nullopt : next(poll);  // restore() may have replaced it.
}

std::string Iteration::save() {
  const std::shared_ptr<Run> run = current_run();
  return serialize_state(*root_, run->draws, run->driver->progress());
}

void Iteration::restore(std::string_view bytes) {
  const std::shared_ptr<Run> old = current_run();
  in_context("iterator state", [&] {
    State state = deserialize_state(*root_, bytes);
    auto run = std::make_shared<Run>(root_, options_, state.draws, std::move(state.progress));
    adopt_randomness(*root_, state);
    const std::lock_guard lock(mutex_);
    run_.swap(run);
  });
  old->driver->close();
}

Stats Iteration::stats() {
  const std::shared_ptr<Run> run = current_run();
  const Budget& budget = run->driver->budget();
  Stats stats{.elements = run->driver->received(),
              .wait_seconds = to_seconds(Nanos(wait_nanos_.get())),
              .buffered_bytes = budget.used(),
              .peak_buffered_bytes = budget.peak(),
              .ram_budget = budget.limit(),
              .stages = {}};
  for (const Node* node : run->driver->nodes().numbered()) {
    stats.stages.push_back(node->counters().read(node->label()));
  }
  return stats;
}

void Iteration::stop() {
  if (!is_inherited()) current_run()->driver->stop();
}

void Iteration::close() {
  if (!is_inherited()) current_run()->driver->close();
}

}  // namespace feedline
