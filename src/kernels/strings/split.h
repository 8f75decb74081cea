#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace feedline {

// Appends the pieces between separators. With an empty separator, those are runs of ASCII white
// space, and give no empty piece at the ends. After `max_splits`, unless that is negative, the
// rest is one piece even if it is empty.
void split_text(std::string_view text, std::string_view separator, int64_t max_splits,
                std::vector<std::string_view>& pieces);

// Without the ASCII white space at its ends.
std::string_view without_white_ends(std::string_view text);

}  // namespace feedline
