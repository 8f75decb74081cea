#pragma once

#include <functional>
#include <span>
#include <vector>

#include "feedline/options.h"
#include "plan/stage.h"

// What makes tensors of a whole dataset. These work as ops do: inside a traced function they add to
// its trace, and the dataset may read its values. It must not call user code.
namespace feedline {

// `function` takes the state and then an element, and gives the next state.
std::vector<Value> apply_reduce(const StagePtr& dataset, std::span<const Value> initial,
                                const TracedFunction& function);
std::vector<Value> apply_single_element(const StagePtr& dataset);
// The length too, where it follows from the values that the dataset takes from functions.
Value apply_cardinality(const StagePtr& dataset);

// apply_reduce() over the next epoch of any dataset, which is computed in parallel.
Element reduce_now(const StagePtr& dataset, const Options& options, const Element& initial,
                   const GraphPtr& function, const std::function<void()>& poll);

}  // namespace feedline
