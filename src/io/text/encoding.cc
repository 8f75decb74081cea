#include "io/text/encoding.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/fail.h"
#include "base/utf8.h"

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

}  // namespace feedline
