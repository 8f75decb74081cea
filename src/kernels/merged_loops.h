#pragma once

#include <span>

#include "kernels/loop.h"

namespace feedline {

// One loop that gives the bytes of some in a row, or null if there is none. Those that merge are
// an optional cast from uint8 to float32, and then one or two of +, -, * and / on float32: what
// normalises an image. Its divisions then overlap with its loads and stores.
//
// Each of `loops` but the first takes the result of the one before as its first operand. The merged
// loop takes the first one's first operand and then the second operands, which must hold no NaN.
Loop find_merged_loop(std::span<const Loop> loops);

}  // namespace feedline
