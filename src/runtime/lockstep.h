#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "plan/sharing.h"
#include "runtime/conversation.h"
#include "runtime/driver.h"

namespace feedline {

// Keeps one replica's iterator in step with the others. Only the const methods are thread-safe; the
// others need turn().
class Lockstep {
 public:
  Lockstep(const Sharing& sharing, const Options& options);

  // Whether the replicas have nothing more to agree on.
  bool is_free() const { return is_free_.load(std::memory_order_acquire); }
  // How many masked batches it has given since its own data ended.
  int64_t fillers() const { return fillers_; }

  std::unique_lock<std::timed_mutex> turn(const std::function<void()>& poll);

  bool has_started() const { return has_started_; }
  // Checks the start with the others, and returns the draws to use. Then call begin().
  std::vector<NodeDraws> agree(const Stage& root, std::span<const NodeDraws> draws,
                               int64_t position, bool was_restored,
                               const std::function<void()>& poll);
  void begin();

  // The next element that the replicas agree to take. Returns false at their end. `wait` waits
  // until the driver has an element or has ended.
  bool next(Driver& driver, Outcome& outcome, const std::function<void()>& wait,
            const std::function<void()>& poll);

 private:
  // What a vote decides.
  struct Verdict {
    int64_t steps = 0;  // That all may take before the next vote.
    // If some have ended: a replica that has not, and lends them a row to repeat.
    std::optional<int64_t> lender{};
  };

  Verdict vote(Driver& driver, const std::function<void()>& poll);
  static std::string count_votes(std::span<const std::string> votes, bool pads);

  Sharing sharing_;
  std::optional<Conversation> others_;
  std::timed_mutex turn_;
  bool has_started_ = false;
  Verdict verdict_;
  std::atomic<bool> is_free_{false};
  std::atomic<int64_t> fillers_{0};
};

}  // namespace feedline
