#pragma once

#include <cstdint>
#include <string_view>

#include "feedline/limits.h"

namespace feedline {

// Throws if `amount` is past the limit, and says how to raise it. `what` is "the record".
void require_within(Limit which, uint64_t amount, std::string_view what);

}  // namespace feedline
