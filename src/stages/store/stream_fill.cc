#include "stages/store/stream_fill.h"

#include "base/fail.h"
#include "plan/workspace.h"
#include "stages/store/cache_site.h"

namespace feedline::stages {

using store::CacheFolder;

bool StreamFill::join() {
  const std::lock_guard lock(mutex_);
  if (!dropped_) ++readers_;
  return !dropped_;
}

void StreamFill::leave(const Node& cache) {
  std::shared_ptr<ResumableRun> input;  // Declared first: a run must not close under the lock.
  std::unique_lock lock(mutex_);
  const bool is_last = --readers_ == 0;
  input = input_;
  const bool drops = is_last && !repeatable_ && !folder_->reach().is_final;
  if (drops) {
    dropped_ = true;
    folder_->mark_outdated();
    input_.reset();
  }
  lock.unlock();
  if (drops) {
    folder_->remove_now();
    return;
  }
  if (is_last && input) input->pause();
  try {
    store(input, true);
  } catch (...) {
    if (!write_failed_.exchange(true)) report_unwritten(cache);
  }
}

CacheFolder::Reach StreamFill::reach() {
  const CacheFolder::Reach stored = folder_->reach();
  if (first_error_ == INT64_MAX) return stored;
  const std::lock_guard lock(mutex_);
  return past_error_;
}

std::exception_ptr StreamFill::error_at(int64_t position) {
  if (position < first_error_) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = errors_.find(position);
  return found == errors_.end() ? nullptr : found->second;
}

StreamFill::Turn StreamFill::take_turn(Workspace& workspace) {
  Turn turn(turn_, std::defer_lock);
  workspace.poll_until([&] { return turn.try_lock(); });
  return turn;
}

std::shared_ptr<ResumableRun> StreamFill::start_input(const Node& cache, int64_t first,
                                                      Workspace& workspace) {
  CacheFolder::Resume resume;
  if (repeatable_ && first > 0) resume = folder_->load_resume([&] { workspace.checkpoint(); });
  if (resume.position > first) resume = {};
  const SourceLog::Scope logged(folder_->log().get());
  return start_resumable_run(cache.stage().inputs()[0], cache.input(), first,
                             {resume.position, std::move(resume.cursors)});
}

void StreamFill::extend(const Node& cache, int64_t least, int64_t most, Workspace& workspace) {
  constexpr auto kTimeSlice = std::chrono::milliseconds(1);
  const Turn turn = take_turn(workspace);
  const Counters::Busy busy(cache.counters());
  folder_->catch_up([&] { workspace.checkpoint(); });
  const auto [end, is_final] = reach();
  if (is_final || end >= least) return;

  std::shared_ptr<ResumableRun> input;
  std::unique_lock lock(mutex_);
  if (dropped_) throw Cancelled();
  input = input_;
  lock.unlock();
  if (!input || input_at_ != end) {  // Another process may have got further.
    input = start_input(cache, end, workspace);
    input_at_ = end;
    std::shared_ptr<ResumableRun> old = input;
    lock.lock();
    if (!dropped_) input_.swap(old);
    lock.unlock();
  }

  // Past `least`, it gives up at the first pause, so that what it has can move on.
  const Clock::time_point start = Clock::now();
  const auto has_enough = [&] { return input_at_ >= least && Clock::now() - start > kTimeSlice; };
  const std::function<void()> poll = [&] {
    workspace.checkpoint();
    if (has_enough()) throw Cancelled();
  };
  const auto store_now = [&] {
    write_failed_ = true;  // The caller reports it.
    store(input, false);
    write_failed_ = false;
  };
  while (true) {
    if (folder_->is_due() || folder_of(input_at_).is_due()) store_now();
    if (input_at_ >= most || has_enough()) return;
    workspace.checkpoint();
    Outcome outcome;
    if (!input->next(outcome, most - input_at_, poll)) break;
    keep(cache, input_at_++, std::move(outcome));
  }
  if (first_error_ == INT64_MAX) folder_->set_length(input_at_);
  lock.lock();
  past_error_ = {input_at_, true};
  input_.reset();
  lock.unlock();
  input.reset();
  store_now();
}

void StreamFill::keep(const Node& cache, int64_t position, Outcome outcome) {
  cache.counters().computed.add(1);
  if (!outcome.error) {
    folder_of(position).add(position, std::move(outcome.values));
    if (first_error_ == INT64_MAX) return;
  } else if (!scratch_) {
    if (!repeatable_) folder_->mark_outdated();
    // The error may lie in a buffer of the resume point, and come back with it.
    folder_->drop_resume();
    scratch_ = root_.scratch(cache.stage().spec());
  }
  const std::lock_guard lock(mutex_);
  if (outcome.error) errors_[position] = outcome.error;
  past_error_.end = position + 1;
  first_error_ = std::min(first_error_.load(), position);
}

void StreamFill::store(const std::shared_ptr<ResumableRun>& input, bool stopping) {
  // A run whose buffers hold values has a large state. Saving it takes at most this share of time.
  constexpr int kTimePerSavingTime = 20;
  if (first_error_ != INT64_MAX && !stopping) scratch_->flush();
  std::unique_lock lock(mutex_);
  const Clock::time_point start = Clock::now();
  const bool saves = input && repeatable_ && (stopping || start >= next_resume_point_);
  lock.unlock();
  ResumePoint point = saves ? input->resume_point() : ResumePoint();
  Nanos cost = Clock::now() - start;
  const int64_t end = folder_->reach().end;
  folder_->flush();
  if (point.position == 0 || point.position > end || first_error_ != INT64_MAX) return;
  const Clock::time_point flushed = Clock::now();
  folder_->save_resume({point.position, std::move(point.cursors)});
  cost += Clock::now() - flushed;
  lock.lock();
  next_resume_point_ = start + (cost * kTimePerSavingTime);
}

bool StreamFill::repair(const Node& cache, int64_t position, Workspace& workspace) {
  if (!repeatable_) folder_->mark_outdated();
  if (!repeatable_ || position >= first_error_) return false;
  const Turn turn = take_turn(workspace);
  const Counters::Busy busy(cache.counters());
  const std::function<void()> poll = [&] { workspace.checkpoint(); };
  folder_->catch_up(poll);
  if (folder_->find(position)) return true;
  int64_t next = position;
  while (next > 0 && !folder_->find(next - 1)) --next;
  const int64_t end = std::min(folder_->reach().end, first_error_.load());
  const std::shared_ptr<ResumableRun> input = start_input(cache, next, workspace);
  for (; next < end && !folder_->find(next); ++next) {
    poll();
    Outcome outcome;
    if (!input->next(outcome, 1, poll)) return next > position;
    if (outcome.error && next > position) break;
    if (outcome.error) std::rethrow_exception(outcome.error);
    folder_->add(next, std::move(outcome.values));
    cache.counters().computed.add(1);
    if (folder_->is_due()) folder_->flush();
  }
  return true;
}

}  // namespace feedline::stages
