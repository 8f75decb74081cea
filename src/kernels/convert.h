#pragma once

#include "feedline/tensor.h"

namespace feedline {

// For values that the user gave without asking for a cast: literals, and what user code returns.
// Any number may be rounded to a float. Anything else must come through unchanged, or this throws
// Code::kWrongType with the first value that does not.
Tensor convert_exactly(const Tensor& tensor, DType to);

}  // namespace feedline
