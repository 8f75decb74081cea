#pragma once

#include <span>

#include "plan/stage.h"

namespace feedline::stages {

// The spec that fits the elements of all. Throws if there are none, or if their dtypes differ.
ElementSpec common_spec(std::span<const StagePtr> inputs);

}  // namespace feedline::stages
