#include "profile/profile.h"

#include <utility>

#include "base/urls.h"

namespace feedline {
namespace {

// A filter computes more elements than it passes on, and a map or a batch may compute fewer.
int64_t count_computed(const Node& node, const StageStats& stats) {
  if (!stats.ops.empty()) return stats.ops.back().elements;
  const int64_t computed = node.counters().computed.get();
  const bool computes_late = node.stage().role() != Stage::Role::kSource && stats.bytes > 0;
  return computes_late && computed > 0 ? computed : stats.elements;
}

}  // namespace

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
    StageStats stats = node->counters().read(hide_credentials(node->label()));
    stage.computed = count_computed(*node, stats);
    profile.stages.push_back(std::move(stage));
    profile.stats.stages.push_back(std::move(stats));
  }
  return profile;
}

}  // namespace feedline
