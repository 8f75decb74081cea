#pragma once

#include <span>

#include "base/wire.h"
#include "expr/trace.h"
#include "plan/stage.h"

// How a dataset inside flat_map or interleave reads the symbolic values of the function around it.
namespace feedline::stages {

bool any_symbolic(std::span<const Value> values);

// The dataset whose one element is `values`, of which some are symbolic.
StagePtr outer_values(std::span<const Value> values);

// `input`, with `captures` after the components of every element.
StagePtr with_captures(StagePtr input, std::span<const Value> captures);

// For a stored recipe that holds an element of `bindings`. Throws unless it is that node's width.
int64_t read_number_of_bindings(Reader& in, const Node& bindings);

}  // namespace feedline::stages
