#pragma once

#include <span>
#include <vector>

#include "expr/trace.h"
#include "io/field.h"

namespace feedline {

// A tensor for each field of a line that holds one JSON object.
std::vector<Value> parse_json_line(const Value& line, std::span<const Field> fields);

}  // namespace feedline
