#pragma once

#include <vector>

#include "feedline/stats.h"
#include "plan/node.h"
#include "profile/wait_log.h"

namespace feedline {

// What a diagnosis needs to know of a stage besides its StageStats.
struct StageProfile {
  const Stage* stage = nullptr;
  std::vector<int> inputs;  // By number, as is
  int consumer = -1;        // the stage that reads it. The last has none.
  Rewriting rewriting = Rewriting::kOff;
  double busy_seconds = 0;  // With at least one call of user code, or one read, in progress.
  int64_t computed = 0;     // The elements that its bytes are for.
};

// All that is known of a run at one moment. It does not refer to the run.
struct Profile {
  StagePtr plan;
  Stats stats;
  std::vector<StageProfile> stages;  // In the order of `stats.stages`.
  WaitHistory waits;
  bool optimize = true;
  bool is_at_end = false;
  int pool_threads = 1;
  int threads = 1;  // Those of the pool that the run may use.
  int workers = 0;
};

// The rest is for the caller to fill in: the stats that no stage has, the workers and the end.
Profile profile_of(const NodeTree& nodes, WaitHistory waits);

}  // namespace feedline
