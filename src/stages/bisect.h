#pragma once

#include <cstdint>

#include "plan/stage.h"

namespace feedline::stages {

// Divides positions between two sides, at random, so that the first has `share` of every `total`.
struct Bisection {
  int64_t share = 0;
  int64_t total = 1;
  // Whether `total` is the input's length. Then the first side has exactly `share` elements.
  bool is_length = false;
  uint64_t key = 0;
};

// The elements of one side, in their order. The rule alone decides which they are, so they stay the
// same if the input later becomes indexable.
StagePtr bisect(StagePtr input, const Bisection& rule, bool first_side);

}  // namespace feedline::stages
