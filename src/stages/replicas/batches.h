#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/stage.h"

namespace feedline::stages {

// What a plan shows of the batches that one of its stages gives.
struct Batches {
  // Those of a full one: sorted, and each once.
  std::vector<int64_t> sizes;
  bool may_be_short = true;
  // The number of full ones, as a cardinality.
  int64_t full = kUnknownCardinality;
  // A stage because of which a row cannot be computed without the others.
  const Stage* mixer = nullptr;
  // A stage after which a batch's recipe no longer shows its rows.
  const Stage* hider = nullptr;
  // A stage after which a failure cannot be traced to the place of its row.
  const Stage* scrambler = nullptr;
  // Whether they are tuples of batches, whose recipes a map hides.
  bool are_tuples = false;
};

// Nothing if no stage of a known batch size made its elements.
std::optional<Batches> batches_of(const Stage& stage);

}  // namespace feedline::stages
