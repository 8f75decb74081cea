#pragma once

#include "feedline/replicas.h"
#include "plan/stage.h"

namespace feedline::stages {

// As Dataset::distribute.
StagePtr distribute(StagePtr input, const Replica& replica, const Distribution& distribution);

}  // namespace feedline::stages
