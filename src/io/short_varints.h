#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace feedline {

// Decodes from the start of `packed`, a vector at a time, while the values have at most four bytes
// and a whole vector fits. Removes them, and returns how many. It may overwrite all of `out`.
size_t decode_short_varints(std::string_view& packed, std::span<int64_t> out);

}  // namespace feedline
