#include "runtime/watchdog.h"

#include <algorithm>

#include "base/fail.h"

namespace feedline {
namespace {

// The calls of a predicate that rejects everything are not progress.
int64_t count_of(const Node& node) {
  const Counters& counters = node.counters();
  return counters.elements.get() + (node.stage().drops_elements() ? 0 : counters.computed.get());
}

const Node& past_hints(const Node& node) {
  return node.number() < 0 ? past_hints(node.input()) : node;
}

}  // namespace

Watchdog::Watchdog(const NodeTree& nodes, double timeout_seconds, Clock::time_point start)
    : nodes_(nodes), timeout_seconds_(timeout_seconds), last_progress_(start) {}

std::optional<Watchdog::Stall> Watchdog::check(Clock::time_point now) {
  if (baseline_.empty() || has_progressed(past_hints(nodes_.root()))) {
    if (!baseline_.empty()) last_progress_ = now;
    baseline_.clear();
    for (const Node* node : nodes_.numbered()) baseline_.push_back(count_of(*node));
    if (first_.empty()) first_ = baseline_;
    return std::nullopt;
  }
  if (to_seconds(now - last_progress_) < timeout_seconds_) return std::nullopt;
  return blame();
}

int64_t Watchdog::advance_of(const Node& node) const {
  return count_of(node) - baseline_[node.number()];
}

// Whether it reads on and passes nothing. However busy its input is, that is a stall.
bool Watchdog::is_starving(const Node& node) const {
  if (!node.stage().drops_elements() || advance_of(node) > 0 ||
      advance_of(past_hints(node.input())) == 0) {
    return false;
  }
  if (node.inputs().size() == 1 || !has_progressed(past_hints(node.input(1)))) return true;
  // Inner datasets also make progress when each turns out to be empty.
  constexpr int64_t kMostEmptyInARow = 1000;
  const Node& outer = past_hints(node.input());
  return count_of(node) == first_[node.number()] &&
         count_of(outer) - first_[outer.number()] > kMostEmptyInARow;
}

bool Watchdog::has_progressed(const Node& node) const {
  if (advance_of(node) > 0) return true;
  return !is_starving(node) && std::ranges::any_of(node.inputs(), [this](const Node* input) {
    return has_progressed(past_hints(*input));
  });
}

Watchdog::Stall Watchdog::blame() const {
  const std::string prefix = text("no progress for {:g} s", timeout_seconds_);
  for (const Node* node : nodes_.numbered()) {
    if (is_starving(*node)) {
      return {node->label(), prefix + ": it keeps reading its input, and passes nothing on"};
    }
  }
  for (const Node* node : nodes_.numbered()) {
    if (node->counters().busy.get() == 0) continue;
    if (node->runtime().options().workers && node->stage().role() != Stage::Role::kSource &&
        !node->has_local_code()) {
      return {node->label(), prefix + ": it is waiting for a worker"};
    }
    const std::vector<UserCodePtr> code = node->stage().user_code();
    return {node->label(), text("{}: it is waiting for {}", prefix,
                                code.empty() ? "a read to return" : code[0]->describe())};
  }
  return {nodes_.root().label(), prefix + ": its elements are still being computed"};
}

}  // namespace feedline
