#pragma once

#include <span>

#include "stages/stages.h"

// Factories, as in stages.h, for stages whose elements depend on those before them. Their user code
// is called in order on one thread.
namespace feedline::stages {

// `step` takes the state and an element, and gives the next state and the output. The spec that it
// takes for the state must cover `initial_state`, and every state that it gives.
StagePtr scan(StagePtr input, std::span<const Value> initial_state, const TracedFunction& step);
StagePtr take_while(StagePtr input, const TracedFunction& predicate);
StagePtr unique(StagePtr input);

}  // namespace feedline::stages
