#pragma once

#include <string>

#include "plan/stage.h"

namespace feedline {

// Whether its second input is what its function returns, as for flat_map.
bool has_inner_dataset(const Stage& stage);

// The plan in one line of bounded length: "range(0, 9, 1) -> map(scale) -> batch(3)".
std::string outline(const Stage& root);

}  // namespace feedline
