#include "manual_run.h"

#include <stdexcept>

namespace feedline::test {

ManualRun::ManualRun(const StagePtr& root, const std::string& state)
    : ManualRun(root, choose_draws(*root, {.named = 0}), state) {}

ManualRun::ManualRun(const StagePtr& root, std::vector<NodeDraws> draws, const std::string& state)
    : SerialRun(root, draws), draws_(std::move(draws)) {
  const Progress start = state.empty() ? Progress() : deserialize_state(*root, state).progress;
  received_before_ = start.received;
  cursor_ = std::make_unique<RootCursor>(nodes_, start);
  run_jobs();
}

Recipes ManualRun::pull(size_t count, size_t pull_size) {
  Recipes recipes;
  while (recipes.size() < count) {
    const size_t before = recipes.size();
    const size_t limit = std::min(count - before, pull_size);
    const Flow flow = cursor_->pull(recipes, limit);
    if (recipes.size() - before > limit) throw std::logic_error("a pull gave too many recipes");
    if (flow == Flow::kEnd) break;
    if (flow == Flow::kWait && recipes.size() < count && !run_jobs()) {
      throw std::logic_error("the cursors wait, but not for any job");
    }
  }
  return recipes;
}

void ManualRun::run_ahead() {
  while (run_jobs() || queues_.top_up()) {
  }
}

Texts ManualRun::compute(const Recipes& recipes) {
  Texts texts;
  std::vector<Slot> slots(nodes_.root().stage().spec().size());
  workspace_.begin(Lane::kUser);
  for (const Recipe& recipe : recipes) {
    const Outcome outcome = workspace_.try_compute(recipe, slots, "test");
    texts.push_back(outcome.error ? "!" : show(outcome.values));
  }
  workspace_.end();
  return texts;
}

std::string ManualRun::save() const {
  const int64_t received = std::max(received_before_, cursor_->position());
  return serialize_state(nodes_.root().stage(), draws_, {received, cursor_->snapshot()});
}

}  // namespace feedline::test
