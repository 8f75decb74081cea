#pragma once

#include <cstddef>
#include <string_view>

#include "feedline/dtype.h"

namespace feedline {

// Throws unless `dtype` is an integer or a float of 32 or 64 bits.
void require_parsable(DType dtype);

// Writes the value at `to`. Throws unless all of `text` is a number that `dtype` holds.
void parse_number_as(DType dtype, std::string_view text, std::byte* to);

}  // namespace feedline
