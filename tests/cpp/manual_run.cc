#include "manual_run.h"

#include <stdexcept>

#include "runtime/subrun.h"

namespace feedline::test {

ManualRun::ManualRun(const StagePtr& root, const std::string& state)
    : Runtime(Options()),
      draws_(choose_draws(*root, {.named = 0})),
      nodes_(root, *this, draws_),
      workspace_(*this),
      queues_(*this) {
  const Progress start = state.empty() ? Progress() : deserialize_state(*root, state).progress;
  received_before_ = start.received;
  cursor_ = std::make_unique<RootCursor>(nodes_, start);
  run_jobs();
}

ManualRun::~ManualRun() {
  set_stopping(true);
  cursor_.reset();
  run_jobs();
  nodes_.on_stop();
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

std::unique_ptr<ReadAhead> ManualRun::read_ahead(Node& owner, CursorPtr input,
                                                 ReadAhead::Plan plan) {
  return std::make_unique<ChunkQueue>(queues_, owner, std::move(input), std::move(plan));
}

std::unique_ptr<Subrun> ManualRun::spawn(StagePtr stage, const Node& model, int64_t first) {
  return start_subrun(std::move(stage), options(), model, first);
}

void ManualRun::spread(Workspace& workspace, Node& /*node*/, int64_t count, const Piece& piece) {
  for (int64_t i = 0; i < count; ++i) piece(workspace, i);
}

bool ManualRun::run_jobs() {
  const bool found = !jobs_.empty();
  for (; !jobs_.empty(); jobs_.pop_front()) {
    workspace_.begin(jobs_.front()->lane());
    jobs_.front()->execute(workspace_);
  }
  return found;
}

}  // namespace feedline::test
