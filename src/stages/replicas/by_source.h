#pragma once

#include "feedline/replicas.h"
#include "plan/stage.h"

namespace feedline::stages {

// A plan of batches, rebuilt so that it reads only this replica's share of each source, and makes
// batches of this replica's size. The shares are disjoint, and together give every example.
StagePtr divide_by_source(const StagePtr& batches, const Replica& replica);

// Whether it never ends, unless some stage drops all that it is given.
bool is_endless(const Stage& stage);

}  // namespace feedline::stages
