#pragma once

#include "kernels/ragged.h"

// A box is a row of any length as one string, which any stage can stack or split.
namespace feedline {

// The run's step must be 1.
Bytes box_ragged_row(const RaggedRun& row);

// The ragged tensor whose rows are in `boxes`. Their items must have one shape, which fits `item`.
// Strings share the memory of their boxes.
void unbox_ragged_rows(std::span<const Bytes> boxes, const TensorSpec& item, Slot& values,
                       Slot& splits);

}  // namespace feedline
