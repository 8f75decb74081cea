#pragma once

#include <span>
#include <vector>

#include "stages/count.h"

// Any dataset as a value. The tensors that it takes from traced functions travel as components, and
// the rest of it is a closure: a plan that waits for those tensors.
namespace feedline::stages {

struct CapturedDataset {
  StagePtr closure;
  std::vector<Value> components;  // At least one.
};

// The functions whose values `dataset` reads must still be open.
CapturedDataset capture(const StagePtr& dataset);

// The dataset again, over these components.
StagePtr instantiate(const StagePtr& closure, std::span<const Value> components);

// The context in which to open a closure that is the root of its run.
Context context_for(const Stage& closure, Element components, uint64_t pass);

// The elements of `closure`, which has this scope, for the one element of `components`.
StagePtr nested(StagePtr components, StagePtr closure, ScopePtr scope);

// The elements of one of several datasets.
StagePtr select(std::vector<StagePtr> choices, const Count& index);

// What OuterElement::integers holds for these bindings.
std::vector<int64_t> integers_of(const Element& bindings);

}  // namespace feedline::stages
