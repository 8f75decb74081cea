#pragma once

#include <string>
#include <vector>

#include "plan/stage.h"

namespace feedline {

// What explain() says of one use of a stage.
struct PlanRow {
  size_t depth = 0;  // How many of the later stages have several inputs.
  int number = -1;   // Hints have none.
  std::string label, arguments, length, element, how_it_runs;
};

// Sources first.
std::vector<PlanRow> plan_rows(const Stage& root, bool optimize);

// The plan as text for people, one stage to a line, sources first.
std::string explain(const Stage& root, bool optimize);

}  // namespace feedline
