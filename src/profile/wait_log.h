#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "base/system.h"

namespace feedline {

struct WaitHistory {
  int64_t delivered = 0;
  double seconds = 0;        // From the first call of next() to the latest.
  double waited = 0;         // Of those.
  double first_wait = 0;     // Of that, before the first element.
  double slice_seconds = 0;  // The last slice may be shorter.
  std::vector<double> waited_in_slice;
};

// When the consumer waited, in constant memory: slices of time merge in pairs as the run grows.
// Waits that overlap count once. Thread-safe.
class WaitLog {
 public:
  // The consumer waits while this lives.
  class Wait {
   public:
    explicit Wait(WaitLog& log) : log_(log) { log_.begin_wait(start_); }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { log_.end_wait(Clock::now()); }

    Clock::time_point start() const { return start_; }

   private:
    WaitLog& log_;
    Clock::time_point start_ = Clock::now();
  };

  void begin_wait(Clock::time_point now);
  void end_wait(Clock::time_point now);

  // It seldom reads the clock. Of two threads that call it at once, one may go uncounted.
  void count_delivery() {
    const int64_t count = delivered_.load(std::memory_order_relaxed) + 1;
    delivered_.store(count, std::memory_order_relaxed);
    if (count >= next_stamp_.load(std::memory_order_relaxed)) stamp(count);
  }

  void reset();

  // A wait that goes on counts up to `now`.
  WaitHistory read(Clock::time_point now = Clock::now()) const;

 private:
  struct Slices {
    static constexpr int64_t kCount = 128;

    // In nanoseconds from the start.
    void reach(int64_t time);
    void add_wait(int64_t from, int64_t to);

    int width_bits = 14;
    int64_t latest = 0;
    std::array<int64_t, kCount> waited{};
  };

  void stamp(int64_t count);
  int64_t time_of(Clock::time_point now);

  std::atomic<int64_t> delivered_{0};
  std::atomic<int64_t> next_stamp_{1};
  mutable std::mutex mutex_;
  bool has_started_ = false;
  Clock::time_point start_;
  int waiters_ = 0;
  int64_t waiting_since_ = 0;
  int64_t first_wait_ = -1;
  Slices slices_;
};

}  // namespace feedline
