#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stages/stacked.h"

// The rows of a traced function's tensors, and the short cuts for datasets that are made of them.
namespace feedline::stages {

// As from_tensor_slices. It learns the number of rows while the function runs, so it is no barrier.
StagePtr rows(std::span<const Value> stacked, const RowBounds& bounds);

// The number of elements of `dataset`, if it is rows().
std::optional<Value> number_of_rows(const Stage& dataset);

// If `dataset` only batches rows into the tensors that they came from, as `window.batch(size)`
// does: which bindings of `scope` its one element is.
std::optional<std::vector<int>> rebatched_bindings(const Stage& dataset, const Scope& scope);

// flat_map with such a function, which needs no value and so is no barrier. Null for any other.
StagePtr flat_map_of_rebatched(const StagePtr& input, const DatasetFunction& function);

}  // namespace feedline::stages
