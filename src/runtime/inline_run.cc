#include "runtime/inline_run.h"

#include <stdexcept>

namespace feedline {
namespace {

std::vector<NodeDraws> draws_from(const Stage& root, const DrawKeys& seeds) {
  std::vector<NodeDraws> draws = choose_draws(root, {.named = 0});
  for (NodeDraws& each : draws) each.seeds = seeds;
  return draws;
}

}  // namespace

InlineRun::InlineRun(const StagePtr& root, const DrawKeys& seeds)
    : SerialRun(root, draws_from(*root, seeds)) {}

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
  if (!run_jobs() && out.size() == before) {
    throw std::logic_error("a nested dataset waits, but not for any job");
  }
  return Flow::kMore;
}

}  // namespace feedline
