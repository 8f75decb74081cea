#include "stages/cache_store.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "plan/workspace.h"

namespace feedline::stages {

bool Claim::try_take(const Runtime& runtime) {
  if (holder_ && !holder_->load() && generation_ == fork_generation()) return false;
  holder_ = runtime.stop_token();
  generation_ = fork_generation();
  return true;
}

void Claim::release(const Runtime& runtime) {
  if (holder_ == runtime.stop_token()) holder_.reset();
}

void CacheTable::find(std::span<const int64_t> positions, std::vector<Ref<CacheEntry>>& out) {
  const std::lock_guard lock(mutex_);
  for (const int64_t position : positions) {
    Ref<CacheEntry>& entry = pages_[position / int64_t{kPageSize}][position % kPageSize];
    if (!entry) entry = make_ref<CacheEntry>();
    out.push_back(entry);
  }
}

void CacheTable::fill(CacheEntry& entry, const Recipe& source, Node& cache, Workspace& workspace) {
  workspace.poll_until([&] {
    const std::lock_guard lock(mutex_);
    return entry.is_full() || entry.claim.try_take(workspace.runtime());
  });
  if (entry.is_full()) return;
  Element values;
  try {
    std::vector<Slot> slots(cache.stage().spec().size());
    workspace.compute_anywhere(cache, source, slots);
    for (Slot& slot : slots) values.push_back(slot.take());
  } catch (...) {
    const std::lock_guard lock(mutex_);
    entry.claim.release(workspace.runtime());
    throw;
  }
  const std::lock_guard lock(mutex_);
  entry.claim.release(workspace.runtime());
  if (entry.is_full()) return;
  entry.outcome.values = std::move(values);
  entry.full.store(true, std::memory_order_release);
  ++num_full_;
}

bool CachePrefix::read(int64_t first, size_t count, std::vector<Ref<CacheEntry>>& out) {
  const std::lock_guard lock(mutex_);
  const size_t begin = std::min<size_t>(first, entries_.size());
  const auto found = std::span(entries_).subspan(begin, std::min(count, entries_.size() - begin));
  out.insert(out.end(), found.begin(), found.end());
  return complete_ && begin + found.size() == entries_.size();
}

void CachePrefix::extend(const Node& cache, int64_t least, int64_t most, Workspace& workspace) {
  bool enough = false;
  workspace.poll_until([&] {
    const std::lock_guard lock(mutex_);
    enough = complete_ || std::ssize(entries_) >= least;
    return enough || !std::exchange(producing_, true);
  });
  if (enough) return;
  const auto release = [this](CachePrefix*) {
    const std::lock_guard lock(mutex_);
    producing_ = false;
  };
  const std::unique_ptr<CachePrefix, decltype(release)> turn(this, release);
  const Counters::Busy busy(cache.counters());
  produce(cache, least, most, workspace);
}

void CachePrefix::produce(const Node& cache, int64_t least, int64_t most, Workspace& workspace) {
  constexpr auto kTimeSlice = std::chrono::milliseconds(1);
  std::shared_ptr<Subrun> input;  // Declared first: closing a run must not happen under the lock.
  std::unique_lock lock(mutex_);
  int64_t size = std::ssize(entries_);
  input = input_;
  lock.unlock();
  if (!input) {
    input = cache.runtime().spawn(cache.stage().inputs()[0], cache.input(), size);
    lock.lock();
    if (std::ssize(entries_) != size) return;  // The prefix was dropped.
    input_ = input;
    lock.unlock();
  }

  // Past `least`, it gives up at the first pause, so that what it has can move on.
  const Clock::time_point start = Clock::now();
  const auto has_enough = [&] { return size >= least && Clock::now() - start > kTimeSlice; };
  const std::function<void()> poll = [&] {
    workspace.checkpoint();
    if (has_enough()) throw Cancelled();
  };
  for (bool more = true; more && size < most && !has_enough(); ++size) {
    auto entry = make_ref<CacheEntry>();
    workspace.checkpoint();
    more = input->next(entry->outcome, most - size, poll);
    entry->full = true;
    cache.counters().computed.add(1);
    const std::lock_guard append(mutex_);
    if (input_ != input) return;  // The prefix was dropped.
    if (entry->outcome.error && !first_error_) first_error_ = entries_.size();
    if (more) {
      entries_.push_back(entry);
    } else {
      complete_ = true;
      input_.reset();
    }
  }
}

void CachePrefix::add_reader() {
  recover_from_fork();
  const std::lock_guard lock(mutex_);
  ++readers_;
}

void CachePrefix::remove_reader() {
  std::vector<Ref<CacheEntry>> dropped;
  std::unique_lock lock(mutex_);
  if (--readers_ > 0 || complete_) return;
  const std::shared_ptr<Subrun> input = input_;
  if (!repeatable_) {
    dropped.swap(entries_);
    first_error_.reset();
    input_.reset();
  }
  lock.unlock();
  if (input && repeatable_) input->pause();
}

std::shared_ptr<CachePrefix> CachePrefix::without_errors() {
  auto clean = std::make_shared<CachePrefix>(repeatable_);
  const std::lock_guard lock(mutex_);
  if (!first_error_) return nullptr;
  const auto kept = std::span(entries_).first(repeatable_ ? *first_error_ : 0);
  clean->entries_.assign(kept.begin(), kept.end());
  return clean;
}

// The parent's readers and the threads of its run do not exist in a child.
void CachePrefix::recover_from_fork() {
  std::vector<Ref<CacheEntry>> dropped;
  std::shared_ptr<Subrun> input;
  const std::lock_guard lock(mutex_);
  if (std::exchange(generation_, fork_generation()) == fork_generation()) return;
  input.swap(input_);
  readers_ = 0;
  producing_ = false;
  if (repeatable_ || complete_) return;
  dropped.swap(entries_);
  first_error_.reset();
}

}  // namespace feedline::stages
