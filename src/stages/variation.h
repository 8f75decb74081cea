#pragma once

#include "plan/stage.h"

namespace feedline::stages {

// How the elements of a plan may differ between epochs or processes. Each member is a stage that
// causes it, or null. Python code counts as drawing, and a generator as shuffling.
struct Variation {
  // An element keeps its position, and its value changes.
  const Stage* values = nullptr;
  // The order follows from a seed, and is the same in every epoch.
  const Stage* seeded_order = nullptr;
  // The same elements come in another order, or more than once.
  const Stage* order = nullptr;
  // Other elements come, since this stage depends on what `members_cause` varies.
  const Stage* members = nullptr;
  const Stage* members_cause = nullptr;
};

Variation variation_of(const Stage& stage);

// Whether it has one input, and treats each element apart from the others. Then dropping one of its
// inputs drops just the outputs that come from it.
bool treats_elements_apart(const Stage& stage);

}  // namespace feedline::stages
