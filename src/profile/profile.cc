#include "profile/profile.h"

#include <utility>

#include "base/urls.h"

namespace feedline {

Profile profile_of(const NodeTree& nodes, WaitHistory waits) {
  const Options& options = nodes.root().runtime().options();
  Profile profile;
  profile.plan = nodes.plan();
  profile.optimize = options.optimize;
  profile.threads = nodes.root().runtime().executor().width(Lane::kCompute);
  profile.pool_threads = options.threads > 0 ? compute_threads() : profile.threads;
  profile.stats.seconds = waits.seconds;
  profile.stats.wait_seconds = waits.waited;
  profile.waits = std::move(waits);
  for (const Node* node : nodes.numbered()) {
    StageProfile stage{.stage = &node->stage(),
                       .inputs = {},
                       .rewriting = node->rewriting(),
                       .busy_seconds = to_seconds(node->counters().busy_time())};
    for (const Node* input : node->inputs()) {
      while (input->number() < 0) input = &input->input();
      stage.inputs.push_back(input->number());
      profile.stages[input->number()].consumer = node->number();
    }
    profile.stages.push_back(std::move(stage));
    profile.stats.stages.push_back(node->counters().read(hide_credentials(node->label())));
  }
  return profile;
}

}  // namespace feedline
