#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/system.h"

namespace feedline {

// The bytes that one run has computed ahead, or expects of work in progress. Any thread may return
// bytes; only cursors add them.
class Budget {
 public:
  // With no limit given, it takes a share of what the machine or container has.
  explicit Budget(int64_t limit)
      : limit_(limit > 0 ? limit
                         : std::min(int64_t{1} << 30, static_cast<int64_t>(memory_limit() / 8))) {}

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_.load(std::memory_order_relaxed); }
  int64_t peak() const { return peak_.load(std::memory_order_relaxed); }

  void add(int64_t bytes) {
    const int64_t now = used_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    if (bytes > 0 && now > peak()) peak_.store(now, std::memory_order_relaxed);
  }

 private:
  int64_t limit_;
  std::atomic<int64_t> used_{0};
  std::atomic<int64_t> peak_{0};
};

}  // namespace feedline
