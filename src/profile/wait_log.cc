#include "profile/wait_log.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace feedline {

void WaitLog::Slices::reach(int64_t time) {
  latest = std::max(latest, time);
  for (; (latest >> width_bits) >= kCount; ++width_bits) {
    for (size_t i = 0; i < kCount / 2; ++i) waited[i] = waited[2 * i] + waited[(2 * i) + 1];
    std::fill(waited.begin() + (kCount / 2), waited.end(), 0);
  }
}

void WaitLog::Slices::add_wait(int64_t from, int64_t to) {
  reach(to);
  while (from < to) {
    const int64_t slice = from >> width_bits;
    const int64_t end = std::min(to, (slice + 1) << width_bits);
    waited[slice] += end - std::exchange(from, end);
  }
}

// Never earlier than a time that is logged, though threads read the clock before they lock.
int64_t WaitLog::time_of(Clock::time_point now) {
  if (!std::exchange(has_started_, true)) start_ = now;
  return std::max(Nanos(now - start_).count(), slices_.latest);
}

void WaitLog::begin_wait(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (waiters_++ == 0) waiting_since_ = time_of(now);
}

void WaitLog::end_wait(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (--waiters_ == 0) slices_.add_wait(waiting_since_, time_of(now));
}

// The elements after the last stamp are few, and a small share of all.
void WaitLog::stamp(int64_t count) {
  constexpr int64_t kShare = 64;
  constexpr int64_t kLongestStride = 256;
  next_stamp_.store(count + std::min(1 + (count / kShare), kLongestStride),
                    std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  const int64_t time = time_of(Clock::now());
  slices_.reach(time);
  if (first_wait_ >= 0) return;
  first_wait_ = std::accumulate(slices_.waited.begin(), slices_.waited.end(), int64_t{0});
  if (waiters_ > 0) first_wait_ += time - waiting_since_;
}

void WaitLog::reset() {
  const std::lock_guard lock(mutex_);
  delivered_ = 0;
  next_stamp_ = 1;
  has_started_ = waiters_ > 0;
  start_ = Clock::now();
  waiting_since_ = 0;
  first_wait_ = -1;
  slices_ = {};
}

WaitHistory WaitLog::read(Clock::time_point now) const {
  const auto seconds = [](int64_t nanos) { return to_seconds(Nanos(nanos)); };
  const std::lock_guard lock(mutex_);
  Slices slices = slices_;
  if (waiters_ > 0) slices.add_wait(waiting_since_, Nanos(now - start_).count());
  WaitHistory history{.delivered = delivered_,
                      .seconds = seconds(slices.latest),
                      .slice_seconds = seconds(int64_t{1} << slices.width_bits),
                      .waited_in_slice = {}};
  int64_t total = 0;
  for (int64_t i = 0; (i << slices.width_bits) < slices.latest; ++i) {
    history.waited_in_slice.push_back(seconds(slices.waited[i]));
    total += slices.waited[i];
  }
  history.waited = seconds(total);
  history.first_wait = seconds(first_wait_ < 0 ? total : first_wait_);
  return history;
}

}  // namespace feedline
