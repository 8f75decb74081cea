#pragma once

#include <span>

#include "plan/recipe.h"
#include "stages/stages.h"

// A short dataset as a value: a tensor for each component, with a row for each element. A component
// whose shape is not static is boxed, so that its rows are strings.
namespace feedline::stages {

// What is known of the number of rows.
struct RowBounds {
  int64_t least = 0;
  int64_t most = INT64_MAX;

  int64_t dimension() const { return least == most ? most : Shape::kUnknown; }
};

ElementSpec stacked_spec(const ElementSpec& element, const RowBounds& bounds);

// The same elements, with those components boxed that need it.
StagePtr boxed(StagePtr input);

// The dataset whose elements, of spec `element`, were boxed and stacked.
StagePtr unstacked(std::span<const Value> stacked, const ElementSpec& element,
                   const RowBounds& bounds);

// Sliding windows, stacked as by batch.
StagePtr window(StagePtr input, const Count& size, const Count& shift, const Count& stride,
                bool drop_remainder);

// Each element is a key, and then a window of the elements that have it, boxed and stacked.
// `size` is either a number or a function of the key.
StagePtr groups(StagePtr input, const TracedFunction& key, const Count& size);
StagePtr groups(StagePtr input, const TracedFunction& key, const TracedFunction& size);

// Stacks Held elements, leaving out their first `skipped` components. Their shapes are static.
void stack_held(Workspace& workspace, std::span<const Recipe> rows, size_t step, size_t skipped,
                std::span<Slot> out);

}  // namespace feedline::stages
