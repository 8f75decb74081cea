#pragma once

#include <memory>
#include <vector>

#include "expr/trace.h"

namespace feedline {

// This thread's open traces, outermost first.
std::vector<std::shared_ptr<Trace>> list_open_traces();

}  // namespace feedline
