#include "profile/wording.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "base/urls.h"
#include "base/utf8.h"

namespace feedline::wording {
namespace {

// Of one character in UTF-8.
uint32_t code_point(std::string_view character) {
  const auto lead = static_cast<uint8_t>(character[0]);
  uint32_t point = lead & (0x7FU >> std::countl_one(lead));
  for (const char byte : character.substr(1)) point = (point << 6U) | (byte & 0x3FU);
  return point;
}

bool controls_display(uint32_t point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

std::string three_digits(double value, std::string_view unit) {
  const int decimals = (value < 99.95 ? 1 : 0) + (value < 9.995 ? 1 : 0);
  return text("{:.{}f} {}", value, decimals, unit);
}

}  // namespace

std::string shown(std::string_view given, size_t limit) {
  const std::string hidden = hide_credentials(std::string(given));
  std::string line;
  for (std::string_view rest = hidden; !rest.empty();) {
    if (line.size() >= limit) return line + "...";
    const auto lead = static_cast<uint8_t>(rest[0]);
    std::string_view character = rest.substr(0, std::max(std::countl_one(lead), 1));
    if (!is_utf8(character)) {
      character = rest.substr(0, 1);
      line += text("\\x{:02x}", lead);
    } else if (const uint32_t point = code_point(character); controls_display(point)) {
      line += point < 0x80 ? text("\\x{:02x}", point) : text("\\u{:04x}", point);
    } else {
      line += character;
    }
    rest.remove_prefix(character.size());
  }
  return line;
}

std::string duration(double seconds) {
  if (seconds <= 0) return "0 s";
  if (seconds >= 2 * 3600) return three_digits(seconds / 3600, "h");
  if (seconds >= 600) return three_digits(seconds / 60, "min");
  for (const char* unit : {"s", "ms", "µs"}) {
    if (seconds >= 0.9995) return three_digits(seconds, unit);
    seconds *= 1000;
  }
  return three_digits(seconds, "ns");
}

std::string size(double bytes) {
  if (bytes < 1024) return text("{:.0f} B", bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    bytes /= 1024;
    if (bytes < 1024) return three_digits(bytes, unit);
  }
  return three_digits(bytes / 1024, "TiB");
}

std::string percent(double share) {
  const double value = 100 * std::clamp(share, 0.0, 1.0);
  if (value > 0 && value < 0.05) return "under 0.1%";
  if (value > 99.95 && value < 100) return "over 99.9%";
  const bool is_near_an_end = (value > 0 && value < 1) || (value > 99 && value < 100);
  return text("{:.{}f}%", value, is_near_an_end ? 1 : 0);
}

std::string number(int64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > (count < 0 ? 4U : 3U);) digits.insert(end -= 3, ",");
  return digits;
}

std::string counted(int64_t count, std::string_view noun) {
  return text("{} {}{}", number(count), noun, count == 1 ? "" : "s");
}

}  // namespace feedline::wording
