#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/system.h"
#include "plan/executor.h"
#include "plan/recipe.h"

namespace feedline {

// The job of computing a list of recipes. It may stop early, having computed a prefix.
class Chunk final : public Job {
 public:
  enum class Layout : uint8_t {
    kOutcomes,
    // Outcomes whose tensors nothing else can see. Each recipe is dropped once it is computed.
    kDelivery,
    // For results that are one bool: they come as `column`, unless one of them fails.
    kColumn,
  };

  Chunk(Lane lane, Node& node, Layout layout, size_t width)
      : Job(lane, node), layout_(layout), width_(width) {}

  bool is_brief() const override { return brief; }

  // Set before it starts.
  Recipes recipes;
  Recipes probes;  // If not empty, these are computed instead: one for each recipe.
  bool brief = false;
  // Past either, it stops, so that a poor estimate costs neither latency nor memory.
  Nanos time_limit = Nanos::max();
  size_t byte_limit = SIZE_MAX;

  // Read when it is done.
  size_t computed = 0;
  std::vector<Outcome> outcomes;
  Tensor column;
  size_t bytes = 0;
  Nanos time{0};
  Nanos hand_over{0};  // How much longer a chunk should be, for what it cost to get to work.

  // Set by ReadAhead: the bytes of the values that the recipes hold, and all that it keeps alive.
  size_t input_bytes = 0;
  size_t buffered_bytes = 0;

 private:
  void run(Workspace& workspace) override;
  bool try_elsewhere(Workspace& workspace);
  void keep(Outcome&& outcome);
  bool try_column(Workspace& workspace, Clock::time_point start);
  void compute_outcomes(Workspace& workspace, Clock::time_point start);
  bool may_go_on(Clock::time_point start) const;

  Layout layout_;
  size_t width_;
};

using ChunkPtr = std::shared_ptr<Chunk>;

}  // namespace feedline
