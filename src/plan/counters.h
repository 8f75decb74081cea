#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>

#include "base/system.h"
#include "base/wire.h"
#include "feedline/stats.h"

namespace feedline {

// Any thread may add to a tally, and read it.
class Tally {
 public:
  void add(int64_t amount) { total_.fetch_add(amount, std::memory_order_relaxed); }
  void add(Nanos time) { add(time.count()); }
  // Gives the new total.
  int64_t shift(int64_t by) { return total_.fetch_add(by, std::memory_order_relaxed) + by; }
  void set(int64_t total) { total_.store(total, std::memory_order_relaxed); }
  int64_t take() { return total_.exchange(0, std::memory_order_relaxed); }
  int64_t get() const { return total_.load(std::memory_order_relaxed); }

 private:
  std::atomic<int64_t> total_{0};
};

struct OpCounters {
  std::string name;
  Tally elements{}, bytes{}, nanos{};
};

// What a stage has done in one run.
class Counters {
 public:
  Tally elements;  // Passed on.
  Tally computed;  // Pieces of work finished. It shows progress between elements.
  Tally bytes, nanos, wait_nanos;
  Tally faults;  // Errors dropped.
  Tally busy;    // Calls of user code, or reads, that have not returned.

  // Counts one such call while it lives.
  class Busy {
   public:
    explicit Busy(Counters& counters);
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy();

   private:
    Counters& counters_;
  };

  // For how long there was at least one such call, up to now.
  Nanos busy_time() const;

  // Any thread may return bytes; only cursors add them.
  void count_buffered(int64_t change) {
    const int64_t now = buffered_.shift(change);
    if (change > 0 && now > peak_buffered_.get()) peak_buffered_.set(now);
  }

  // Cursors only. A stage waits from a pull that leaves it blocked until one that gives something.
  void count_pull(size_t pulled, bool blocked) {
    if (pulled > 0) elements.add(static_cast<int64_t>(pulled));
    if (const bool waiting = blocked && pulled == 0; waiting != waiting_) set_waiting(waiting);
  }

  // The reference stays valid. Ops of one name share their counters.
  OpCounters& op(const std::string& name);

  StageStats read(std::string name) const;

  // Moves what a worker has counted to the run that it works for.
  void drain(Writer& out);
  void absorb(Reader& in);

 private:
  void set_waiting(bool waiting);

  Tally busy_since_, busy_nanos_;
  Tally buffered_, peak_buffered_;
  bool waiting_ = false;
  Clock::time_point waiting_since_;
  mutable std::mutex mutex_;
  std::list<OpCounters> ops_;
};

// Times a sample of the pulls, and gives each stage its time less that of its inputs.
class CursorTimer {
 public:
  // Call before each pull of the last stage.
  void tick() { sampling_ = ticks_++ % kPeriod == kPeriod - 1; }

  class Scope {
   public:
    Scope(CursorTimer& timer, Counters& counters) : timer_(timer), counters_(counters) {
      if (!timer_.sampling_) return;
      accounted_before_ = timer_.accounted_;
      start_ = Clock::now();
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (timer_.sampling_) finish();
    }

   private:
    void finish();

    CursorTimer& timer_;
    Counters& counters_;
    Clock::time_point start_;
    Nanos accounted_before_{0};
  };

  // Leaves out time that other counters have.
  void exclude(Nanos time) { accounted_ += time; }

 private:
  static constexpr int kPeriod = 7;

  uint64_t ticks_ = 0;
  bool sampling_ = false;
  Nanos accounted_{0};
};

}  // namespace feedline
