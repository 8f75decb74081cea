#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/system.h"
#include "feedline/replicas.h"

namespace feedline {

// Rounds in which every replica says something, and all learn one verdict. It uses the group's
// store and none of its collectives, so it has a deadline, can name who is missing, and cannot be
// mixed up with the model's. Replicas must begin their conversations in the same order.
// One thread at a time.
class Conversation {
 public:
  using Decide = std::function<std::string(std::span<const std::string> by_rank)>;

  // A `timeout` of zero is the group's.
  Conversation(std::shared_ptr<ProcessGroup> group, double timeout);

  const Replica& self() const { return group_->self_; }

  // One round. `decide` runs on replica 0. `topic` completes "waited for replica 1 to ...". If
  // `poll` throws, or the deadline passes, the next call goes on with the same round.
  std::string settle(std::string_view topic, const std::string& message, const Decide& decide,
                     const std::function<void()>& poll);

 private:
  std::string lead(const std::string& message, const Decide& decide);
  std::string follow(const std::string& message);
  void wait_until(const std::function<bool()>& done, int64_t awaited);
  std::string complaint(int64_t awaited, double seconds);
  std::string key_of(int64_t rank) const;

  std::shared_ptr<ProcessGroup> group_;
  double timeout_;
  std::optional<uint64_t> number_;  // Taken when it begins.
  uint64_t round_ = 0;
  bool has_warned_ = false;
  std::optional<std::string> verdict_;  // Of this round, on replica 0.

  // Of the call in progress.
  std::string_view topic_;
  const std::function<void()>* poll_ = nullptr;
  Clock::time_point start_;
};

}  // namespace feedline
