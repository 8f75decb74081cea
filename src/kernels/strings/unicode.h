#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Strings as UTF-8.
namespace feedline {

inline constexpr int32_t kMalformed = -1;

// Takes a character off the front of `text`, which is not empty. Where there is none, it takes the
// longest start of one, or else a byte, and returns kMalformed.
int32_t take_character(std::string_view& text);

bool is_unicode_scalar(int64_t code);
void append_character(int32_t code, std::string& out);

// These go by the bytes that can start a character, so they accept any text.
int64_t count_characters(std::string_view text);
// The offset of a character, or the size if there are not so many.
size_t offset_of_character(std::string_view text, int64_t index);

enum class LetterCase : uint8_t { kLower, kUpper };

void append_ascii_in_case(std::string_view text, LetterCase wanted, std::string& out);
// Unicode's full mapping, for no particular language. Malformed bytes become U+FFFD.
void append_unicode_in_case(std::string_view text, LetterCase wanted, std::string& out);

}  // namespace feedline
