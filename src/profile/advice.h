#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/costs.h"

namespace feedline {

// A stage that passes on few of the elements that it reads.
struct Sieve {
  int stage = 0;
  double dropped = 0;  // As a share.
};

// The first at or after a stage.
std::optional<Sieve> sieve_after(const Profile& profile, int stage);

// What would shorten the cost that limits a run, the most promising first.
std::vector<std::string> advice_for(const Profile& profile, const Cost& cost);

}  // namespace feedline
