#include "runtime/conversation.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "base/fail.h"
#include "base/warning.h"

namespace feedline {
namespace {

// A follower's key holds its message behind the first of these, and then the second. Only replica 0
// erases keys, and only those that nobody will read: a store may look and read in two steps.
constexpr std::string_view kSays = "?";
constexpr std::string_view kHasRead = "!";

}  // namespace

Conversation::Conversation(std::shared_ptr<ProcessGroup> group, double timeout)
    : group_(std::move(group)), timeout_(timeout > 0 ? timeout : group_->timeout_) {}

// Replica 0's key holds the verdict.
std::string Conversation::key_of(int64_t rank) const {
  return text("feedline/{}/{}/{}", number_.value_or(0), round_, rank);
}

std::string Conversation::settle(std::string_view topic, const std::string& message,
                                 const Decide& decide, const std::function<void()>& poll) {
  if (!number_) number_ = group_->conversations_++;
  topic_ = topic;
  poll_ = &poll;
  start_ = Clock::now();
  std::string verdict = self().rank == 0 ? lead(message, decide) : follow(message);
  ++round_;
  return verdict;
}

// It stays until all have read the verdict, since the store may live in its process.
std::string Conversation::lead(const std::string& message, const Decide& decide) {
  if (!verdict_) {
    std::vector<std::string> messages = {message};
    for (int64_t rank = 1; rank < self().count; ++rank) {
      std::optional<std::string> theirs;
      wait_until([&] { return (theirs = group_->get(key_of(rank))).has_value(); }, rank);
      messages.push_back(theirs.value_or("?").substr(kSays.size()));
    }
    verdict_ = decide(messages);
  }
  std::string verdict = *verdict_;
  group_->put(key_of(0), verdict);
  for (int64_t rank = 1; rank < self().count; ++rank) {
    wait_until([&] { return group_->get(key_of(rank)) == kHasRead; }, rank);
  }
  for (int64_t rank = 0; rank < self().count; ++rank) group_->erase(key_of(rank));
  verdict_.reset();
  return verdict;
}

std::string Conversation::follow(const std::string& message) {
  group_->put(key_of(self().rank), std::string(kSays) + message);
  std::optional<std::string> verdict;
  wait_until([&] { return (verdict = group_->get(key_of(0))).has_value(); }, 0);
  group_->put(key_of(self().rank), std::string(kHasRead));
  return std::move(verdict).value_or("");
}

// The pauses are a small part of the wait so far, so they add little to it.
void Conversation::wait_until(const std::function<bool()>& done, int64_t awaited) {
  constexpr Nanos kShortest = std::chrono::microseconds(20);
  constexpr Nanos kLongest = std::chrono::milliseconds(50);
  constexpr Nanos kTimeBeforeWarning = std::chrono::minutes(1);
  const Clock::time_point began = Clock::now();
  while (!done()) {
    if (*poll_) (*poll_)();
    if (to_seconds(Clock::now() - start_) > timeout_) {
      throw Error(Code::kDeadlineExceeded, complaint(awaited, timeout_));
    }
    if (Clock::now() - start_ > kTimeBeforeWarning && !std::exchange(has_warned_, true)) {
      warn(complaint(awaited, to_seconds(kTimeBeforeWarning)));
    }
    std::this_thread::sleep_for(
        std::clamp<Nanos>((Clock::now() - began) / 16, kShortest, kLongest));
  }
}

std::string Conversation::complaint(int64_t awaited, double seconds) {
  // Replica 0 may itself be waiting for another.
  for (int64_t rank = 1; awaited == 0 && rank < self().count; ++rank) {
    if (!group_->get(key_of(rank))) awaited = rank;
  }
  return text(
      "replica {} waited {} s for replica {} to {}. It may have died, or not have started "
      "the same iterators; Options.stall_timeout sets the wait",
      self().rank, seconds, awaited, topic_);
}

}  // namespace feedline
