#include "io/text/encoding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/fail.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

struct ByteOrderMark {
  std::string_view bytes;
  std::string_view encoding;
};

// UTF-32's comes first, since it starts with UTF-16's.
constexpr std::array<ByteOrderMark, 5> kByteOrderMarks = {{
    {"\xEF\xBB\xBF", kUtf8},
    {"\xFF\xFE\0\0"sv, "utf-32le"},
    {"\0\0\xFE\xFF"sv, "utf-32be"},
    {"\xFF\xFE", "utf-16le"},
    {"\xFE\xFF", "utf-16be"},
}};

constexpr size_t kSniffedTextBytes = 4096;

bool is_ascii(char byte) { return static_cast<uint8_t>(byte) < 0x80; }

// The size of the character that `bytes` start with, or 0 if that is not well-formed UTF-8.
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
  while (!bytes.empty() && is_ascii(bytes[0])) bytes.remove_prefix(1);
  return bytes;
}

// As much of the start as can be read. A fault in it is left for the reader to come to.
std::string_view head_of(Input& input) {
  std::string_view head = input.peek(1);
  try {
    for (size_t seen = 0; seen < head.size() && head.size() < kSniffedTextBytes;) {
      seen = head.size();
      head = input.peek(seen + 1);
    }
  } catch (const Error& error) {
    if (error.code() != Code::kDataLoss) throw;
    head = input.peek(1);
  }
  return head.substr(0, kSniffedTextBytes);
}

// In UTF-16, every character of ASCII has a zero byte, always on the same side.
std::string_view unmarked_utf16(std::string_view head) {
  const size_t units = head.size() / 2;
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < 2 * units; ++i) zeros[i % 2] += head[i] == '\0' ? 1 : 0;
  const auto [fewer, more] = std::minmax(zeros[0], zeros[1]);
  if (more < 4 || 4 * more < units || 8 * fewer > more) return {};
  const bool little = zeros[1] == more;
  // Other text may have zeros too, but not in all its characters or beside its line ends.
  bool is_wide = more == units;
  for (size_t low = little ? 0 : 1; low < 2 * units && !is_wide; low += 2) {
    is_wide = (head[low] == '\n' || head[low] == '\r') && head[low ^ 1U] == '\0';
  }
  if (!is_wide) return {};
  return little ? "utf-16le" : "utf-16be";
}

// Western words have an accent here and there. Other scripts give long runs of such bytes, and
// other code pages put letters where Windows-1252 has rare signs, capitals or nothing.
bool looks_western(std::string_view sample) {
  constexpr std::string_view kUnassigned = "\x81\x8D\x8F\x90\x9D";
  constexpr std::string_view kRare = "\x82\x83\x86\x87\x88\x89\x8B\x98\x9B";
  constexpr std::string_view kCapitals = "\x8A\x8C\x8E\x9F";
  constexpr size_t kLongestRun = 3;
  size_t usual = 0;
  size_t unusual = 0;
  for (std::string_view rest = after_ascii(sample); !rest.empty(); rest = after_ascii(rest)) {
    const std::string_view run =
        rest.substr(0, std::ranges::find_if(rest, is_ascii) - rest.begin());
    if (run.find_first_of(kUnassigned) != std::string_view::npos) return false;
    const char before = rest.size() < sample.size() ? sample[sample.size() - rest.size() - 1] : ' ';
    const bool odd =
        run.size() > kLongestRun || run.find_first_of(kRare) != std::string_view::npos ||
        (before >= 'a' && before <= 'z' && kCapitals.find(run[0]) != std::string_view::npos);
    (odd ? unusual : usual) += run.size();
    rest.remove_prefix(run.size());
  }
  return 3 * unusual <= usual;
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  while (!(bytes = after_ascii(bytes)).empty()) {
    const size_t size = utf8_size(bytes);
    if (size == 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

bool starts_as_text(std::string_view head) {
  constexpr size_t kTooLongForChance = 256;
  head = head.substr(0, kSniffedTextBytes);
  const auto is_control = [](char byte) {
    return static_cast<uint8_t>(byte) < ' ' && (byte < '\t' || byte > '\r');
  };
  return std::ranges::none_of(head, is_control) &&
         (head.size() >= kTooLongForChance || is_utf8(head));
}

std::string decode_text(Input& input, std::string_view encoding) {
  const std::string_view head = head_of(input);
  const auto* mark = std::ranges::find_if(
      kByteOrderMarks, [&](const ByteOrderMark& each) { return head.starts_with(each.bytes); });
  if (mark != kByteOrderMarks.end()) {
    input.skip(mark->bytes.size());
    encoding = mark->encoding;
  } else if (encoding.empty()) {
    encoding = unmarked_utf16(head);
  }
  if (!encoding.empty() && encoding != kUtf8) {
    input.decode([&](StreamPtr source) { return transcode(std::move(source), encoding); });
  }
  return std::string(encoding);
}

std::string_view guess_encoding(std::string_view sample) {
  size_t valid = 0;
  size_t faulty = 0;
  for (std::string_view rest = after_ascii(sample); !rest.empty(); rest = after_ascii(rest)) {
    const size_t size = utf8_size(rest);
    ++(size > 0 ? valid : faulty);
    rest.remove_prefix(std::max<size_t>(size, 1));
  }
  // Other encodings seldom pass for UTF-8. So this is UTF-8, and the faults are those rows' own.
  if (valid >= faulty) return kUtf8;
  if (!looks_western(sample)) {
    invalid(
        "the text is neither UTF-8 nor UTF-16, and does not look like Windows-1252; "
        "name its encoding, as in encoding='cp1251'");
  }
  return "windows-1252";
}

std::string excerpt(std::string_view bytes) {
  constexpr size_t kLongestExcerpt = 60;
  std::string shown = "'";
  while (!bytes.empty() && shown.size() < kLongestExcerpt) {
    const auto first = static_cast<uint8_t>(bytes[0]);
    const size_t size = first < ' ' ? 0 : utf8_size(bytes);
    if (size > 0) {
      shown += bytes.substr(0, size);
    } else {
      shown += first == '\t' ? "\\t" : text("\\x{:02x}", first);
    }
    bytes.remove_prefix(std::max<size_t>(size, 1));
  }
  return shown + (bytes.empty() ? "'" : "...'");
}

}  // namespace feedline
