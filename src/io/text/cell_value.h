#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "feedline/dtype.h"
#include "io/text/numbers.h"

namespace feedline {

// Writes the number or truth in `cell` to `place`, or returns false if `dtype` cannot hold it.
// Where the dtype `is_inferred`, nobody has agreed to lose a leading zero or to round an integer.
bool store_cell(std::string_view cell, DType dtype, Notation notation, bool is_inferred,
                std::byte* place, std::string& scratch);

}  // namespace feedline
