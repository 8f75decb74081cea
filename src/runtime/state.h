#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/node.h"
#include "plan/plan_wire.h"
#include "plan/recipe_wire.h"

// An iterator's saved state. docs/state-format.md specifies its bytes.
namespace feedline {

// The cursors as they stood after giving `position` elements. No bytes means newly opened.
struct Snapshot {
  int64_t position = 0;
  Encoded cursors;
};

struct Progress {
  int64_t received = 0;  // By the consumer.
  Snapshot snapshot;     // At or before that.
};

struct State {
  std::vector<NodeDraws> draws;
  std::vector<int64_t> next_epochs;  // Of the same nodes' stages.
  Progress progress;
};

void write_signature(Writer& out, std::span<const StageSignature> signature);
std::vector<StageSignature> read_signature(Reader& in);
// The first one, in words. Each place says whose a signature is: "in the state".
std::string difference(const std::vector<StageSignature>& one, std::string_view place,
                       const std::vector<StageSignature>& other, std::string_view other_place);
bool is_share(const StageSignature& stage);

std::string serialize_state(const Stage& root, std::span<const NodeDraws> draws,
                            const Progress& progress);

// Throws, naming the difference, if the state is from another pipeline.
State deserialize_state(const Stage& root, std::string_view bytes);

// Gives the plan's random stages the seeds and epoch counters that they had in `state`.
void adopt_randomness(const Stage& root, const State& state);

}  // namespace feedline
