#pragma once

#include <string_view>

#include "expr/graph.h"
#include "io/record_format.h"

namespace feedline::stages {

// Makes a format known to the `records` stage. `make` throws for bad attributes. Call this to
// initialise a constant at namespace scope.
bool register_record_format(std::string_view name, RecordFormatPtr (*make)(const Attrs&));

RecordFormatPtr make_record_format(std::string_view name, const Attrs& attrs);

}  // namespace feedline::stages
