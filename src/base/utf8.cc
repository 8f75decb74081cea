#include "base/utf8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/fail.h"

namespace feedline {
namespace {

// utf8_size(), but also 0 for a control character, on which a terminal may act.
size_t printable_size(std::string_view bytes) {
  const size_t size = utf8_size(bytes);
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(bytes[i]); };
  const bool is_control =
      byte(0) < ' ' || byte(0) == 0x7F || (size == 2 && byte(0) == 0xC2 && byte(1) < 0xA0);
  return is_control ? 0 : size;
}

// Moves the first character, or the escape of the first byte, to `shown`.
void show_first(std::string_view& bytes, std::string& shown) {
  const size_t size = printable_size(bytes);
  if (size > 0) {
    shown += bytes.substr(0, size);
  } else {
    shown += bytes[0] == '\t' ? "\\t" : text("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
  }
  bytes.remove_prefix(std::max<size_t>(size, 1));
}

}  // namespace

size_t utf8_size(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return 1;
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > bytes.size()) return 0;
  uint32_t code = lead & (0x7FU >> size);
  for (const char byte : bytes.substr(1, size - 1)) {
    if ((static_cast<uint8_t>(byte) & 0xC0U) != 0x80) return 0;
    code = (code << 6U) | (static_cast<uint8_t>(byte) & 0x3FU);
  }
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= kLeast[size] && code <= 0x10FFFF && !is_surrogate ? size : 0;
}

std::string_view after_ascii(std::string_view bytes) {
  for (uint64_t word = 0; bytes.size() >= sizeof(word); bytes.remove_prefix(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    if ((word & 0x8080808080808080U) != 0) break;
  }
  while (!bytes.empty() && static_cast<uint8_t>(bytes[0]) < 0x80) bytes.remove_prefix(1);
  return bytes;
}

bool is_utf8(std::string_view bytes) {
  while (!(bytes = after_ascii(bytes)).empty()) {
    const size_t size = utf8_size(bytes);
    if (size == 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

std::string escape_unprintable(std::string_view bytes) {
  std::string shown;
  shown.reserve(bytes.size());
  while (!bytes.empty()) {
    if (bytes[0] == '\n' || bytes[0] == '\t') {
      shown += bytes[0];
      bytes.remove_prefix(1);
    } else {
      show_first(bytes, shown);
    }
  }
  return shown;
}

std::string excerpt(std::string_view bytes) {
  constexpr size_t kLongestExcerpt = 60;
  std::string shown = "'";
  while (!bytes.empty() && shown.size() < kLongestExcerpt) show_first(bytes, shown);
  return shown + (bytes.empty() ? "'" : "...'");
}

}  // namespace feedline
