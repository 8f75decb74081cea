#pragma once

#include <memory>

#include "plan/node.h"

namespace feedline {

// Implements Runtime::spawn().
std::unique_ptr<Subrun> start_subrun(StagePtr stage, const Options& options, const Node& model,
                                     int64_t first);

}  // namespace feedline
