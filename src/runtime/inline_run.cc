#include "runtime/inline_run.h"

#include <stdexcept>

#include "runtime/subrun.h"

namespace feedline {
namespace {

std::vector<NodeDraws> draws_from(const Stage& root, const DrawKeys& seeds) {
  std::vector<NodeDraws> draws = choose_draws(root, {.named = 0});
  for (NodeDraws& each : draws) each.seeds = seeds;
  return draws;
}

}  // namespace

InlineRun::InlineRun(const StagePtr& root, const DrawKeys& seeds)
    : Runtime(Options()),
      nodes_(root, *this, draws_from(*root, seeds)),
      workspace_(*this),
      queues_(*this) {}

InlineRun::~InlineRun() {
  set_stopping(true);
  close();
  nodes_.on_stop();
}

void InlineRun::open(const Context& context) {
  close();
  cursor_ = nodes_.root().open(context);
}

void InlineRun::close() {
  cursor_.reset();
  run_jobs();  // They are abandoned, and only clean up.
}

Flow InlineRun::pull(Recipes& out, size_t limit) {
  const size_t before = out.size();
  const Flow flow = cursor_->pull(out, limit);
  if (flow != Flow::kWait) return flow;
  if (jobs_.empty() && out.size() == before) {
    throw std::logic_error("a nested dataset waits, but not for any job");
  }
  run_jobs();
  return Flow::kMore;
}

std::unique_ptr<ReadAhead> InlineRun::read_ahead(Node& owner, CursorPtr input,
                                                 ReadAhead::Plan plan) {
  return std::make_unique<ChunkQueue>(queues_, owner, std::move(input), std::move(plan));
}

std::unique_ptr<Subrun> InlineRun::spawn(StagePtr stage, const Node& model, int64_t first) {
  return start_subrun(std::move(stage), options(), model, first);
}

void InlineRun::spread(Workspace& workspace, Node& /*node*/, int64_t count, const Piece& piece) {
  for (int64_t i = 0; i < count; ++i) piece(workspace, i);
}

void InlineRun::run_jobs() {
  for (; !jobs_.empty(); jobs_.pop_front()) {
    workspace_.begin(jobs_.front()->lane());
    jobs_.front()->execute(workspace_);
  }
}

}  // namespace feedline
