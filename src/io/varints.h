#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Packed lists of base-128 integers, as protocol buffers store them.
namespace feedline {

// How many values end in `packed`.
size_t count_varints(std::string_view packed);

// Returns how many values `packed` has, and writes as many as fit. The rest of `out` may be
// overwritten too. Throws for a malformed one.
size_t decode_varints(std::string_view packed, std::span<int64_t> out);

std::string encode_varints(std::span<const int64_t> values);

}  // namespace feedline
