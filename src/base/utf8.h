#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Bytes that may or may not be UTF-8: telling which, and showing them in messages.
namespace feedline {

bool is_utf8(std::string_view bytes);

// The size of the character that `bytes` start with, or 0 if that is not well-formed. They must not
// be empty.
size_t utf8_size(std::string_view bytes);

// From the first byte that is not ASCII.
std::string_view after_ascii(std::string_view bytes);

// Writes "\x1b" and the like for malformed bytes, and for control characters but line feeds and
// tabs. Doing it again changes nothing.
std::string escape_unprintable(std::string_view bytes);

// The start of `bytes` in quotes and on one line, fit for an error message whatever they are.
std::string excerpt(std::string_view bytes);

}  // namespace feedline
