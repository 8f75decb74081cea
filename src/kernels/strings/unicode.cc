#include "kernels/strings/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/utf8.h"

namespace feedline {
namespace {

constexpr auto kStartsCharacter = [](char byte) { return !U8_IS_TRAIL(byte); };

std::string with_malformed_replaced(std::string_view text) {
  constexpr int32_t kReplacementCharacter = 0xFFFD;
  std::string repaired;
  while (!text.empty()) {
    const int32_t code = take_character(text);
    append_character(code == kMalformed ? kReplacementCharacter : code, repaired);
  }
  return repaired;
}

}  // namespace

int32_t take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t taken = 0;
  UChar32 code = 0;
  U8_NEXT(bytes, taken, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions)
  text.remove_prefix(taken);
  return code < 0 ? kMalformed : code;
}

bool is_unicode_scalar(int64_t code) {
  return code >= 0 && code <= 0x10FFFF && !U_IS_SURROGATE(code);
}

void append_character(int32_t code, std::string& out) {
  std::array<uint8_t, U8_MAX_LENGTH> bytes{};
  size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  out.append(reinterpret_cast<const char*>(bytes.data()), size);
}

int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, kStartsCharacter);
}

size_t offset_of_character(std::string_view text, int64_t index) {
  if (index == 0) return 0;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (kStartsCharacter(text[offset]) && index-- == 0) return offset;
  }
  return text.size();
}

void append_ascii_in_case(std::string_view text, LetterCase wanted, std::string& out) {
  const char first = wanted == LetterCase::kLower ? 'A' : 'a';
  out.resize(out.size() + text.size());
  std::ranges::transform(text, out.end() - std::ssize(text), [first](char byte) {
    return static_cast<char>(static_cast<uint8_t>(byte - first) < 26 ? byte ^ 0x20 : byte);
  });
}

void append_unicode_in_case(std::string_view text, LetterCase wanted, std::string& out) {
  // ICU counts in 32 bits, and a mapping may triple the text.
  constexpr size_t kLongestMapped = INT32_MAX / 4;
  if (std::ranges::all_of(text, [](char byte) { return U8_IS_SINGLE(byte); })) {
    append_ascii_in_case(text, wanted, out);
    return;
  }
  const std::string repaired = is_utf8(text) ? std::string() : with_malformed_replaced(text);
  if (!repaired.empty()) text = repaired;
  if (text.size() > kLongestMapped) {
    fail(Code::kResourceExhausted, "a string of {} bytes is past the limit of {}", text.size(),
         kLongestMapped);
  }
  const icu::StringPiece source(text.data(), static_cast<int32_t>(text.size()));
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  if (wanted == LetterCase::kLower) {
    icu::CaseMap::utf8ToLower("", 0, source, sink, nullptr, status);
  } else {
    icu::CaseMap::utf8ToUpper("", 0, source, sink, nullptr, status);
  }
  if (status > U_ZERO_ERROR) invalid("the case cannot be mapped: {}", u_errorName(status));
}

}  // namespace feedline
