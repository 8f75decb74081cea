#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/system.h"
#include "plan/node.h"

namespace feedline {

// Watches a run's counters during one wait of the consumer, and says what a stall is waiting for.
class Watchdog {
 public:
  Watchdog(const NodeTree& nodes, double timeout_seconds, Clock::time_point start);

  struct Stall {
    std::string stage;
    std::string cause;
  };

  // Call it now and then. It gives a stall once nothing has made progress for the timeout.
  std::optional<Stall> check(Clock::time_point now);

 private:
  int64_t advance_of(const Node& node) const;
  bool is_starving(const Node& node) const;
  bool has_progressed(const Node& node) const;
  Stall blame() const;

  const NodeTree& nodes_;
  double timeout_seconds_;
  Clock::time_point last_progress_;
  std::vector<int64_t> baseline_;  // By number, at the last progress.
  std::vector<int64_t> first_;     // The same, as the wait began.
};

}  // namespace feedline
