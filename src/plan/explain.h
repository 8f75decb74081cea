#pragma once

#include <string>

#include "plan/stage.h"

namespace feedline {

// The plan as text for people, one stage to a line, sources first.
std::string explain(const Stage& root, bool optimize);

}  // namespace feedline
