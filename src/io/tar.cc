#include "io/tar.h"

#include <algorithm>
#include <charconv>
#include <memory>

namespace feedline {
namespace {

// Far past any file, and small enough that sums of a few cannot overflow.
constexpr uint64_t kLargestTarSize = uint64_t{1} << 56;
constexpr size_t kTarTypeAt = 156;
constexpr size_t kTarMagicAt = 257;

std::string_view before_nul(std::string_view field) { return field.substr(0, field.find('\0')); }

bool is_zero_block(std::string_view bytes) {
  return bytes.size() >= kTarBlock &&
         bytes.substr(0, kTarBlock).find_first_not_of('\0') == std::string_view::npos;
}

std::optional<uint64_t> tar_digits(std::string_view digits, int base) {
  uint64_t value = 0;
  const char* first = std::to_address(digits.begin());
  const auto [end, fault] = std::from_chars(first, first + digits.size(), value, base);
  if (fault != std::errc() || end != first + digits.size() || value > kLargestTarSize)
    return std::nullopt;
  return value;
}

// Octal, or after a byte of 0x80 big-endian binary.
std::optional<uint64_t> tar_number(std::string_view field) {
  if (field[0] == '\x80') {
    uint64_t value = 0;
    for (const char byte : field.substr(1)) {
      if (value >= kLargestTarSize >> 8) return std::nullopt;
      value = (value << 8) | static_cast<uint8_t>(byte);
    }
    return value;
  }
  field = before_nul(field);
  const size_t first = field.find_first_not_of(' ');
  if (first == std::string_view::npos) return 0;
  return tar_digits(field.substr(first, field.find_last_not_of(' ') + 1 - first), 8);
}

// What earlier headers say of the member that follows them.
struct TarOverrides {
  std::optional<std::string> name;
  std::optional<uint64_t> size;
  bool is_sparse = false;

  // Each record is "<its length> <key>=<value>\n". Returns whether all are.
  bool read_pax(std::string_view records) {
    while (!records.empty() && records[0] != '\0') {
      const size_t space = records.find(' ');
      const uint64_t length = tar_digits(records.substr(0, space), 10).value_or(0);
      const size_t equals = records.find('=');
      if (length > records.size() || equals >= length || records[length - 1] != '\n') return false;
      const std::string_view key = records.substr(space + 1, equals - space - 1);
      const std::string_view value = records.substr(equals + 1, length - equals - 2);
      if ((key == "path" && !is_sparse) || key == "GNU.sparse.name") name = value;
      is_sparse = is_sparse || key.starts_with("GNU.sparse.");
      if (key == "size") {
        size = tar_digits(value, 10);
        if (!size) return false;
      }
      records.remove_prefix(length);
    }
    return true;
  }
};

std::string name_in_tar_header(std::string_view header) {
  std::string name(before_nul(header.substr(0, 100)));
  // GNU's magic ends in a space, and it keeps times where POSIX has the start of the name.
  const bool is_posix = before_nul(header.substr(kTarMagicAt, 6)) == "ustar";
  const std::string_view folder = is_posix ? before_nul(header.substr(345, 155)) : "";
  return folder.empty() ? name : std::string(folder) + '/' + name;
}

TarMember::Kind kind_of_tar_type(char type) {
  if (type == '0' || type == '\0' || type == '7') return TarMember::Kind::kFile;
  if (type == '1' || type == '2' || type == 'S') return TarMember::Kind::kIndirect;
  return TarMember::Kind::kOther;
}

uint64_t in_whole_blocks(uint64_t size) { return (size + kTarBlock - 1) / kTarBlock * kTarBlock; }

// Of the last header of a member.
TarMember member_of_header(std::string_view header, const TarOverrides& overrides, uint64_t start,
                           uint64_t stated_size) {
  const char type = header[kTarTypeAt];
  const bool has_content = type < '1' || type > '6';
  const uint64_t size = has_content ? overrides.size.value_or(stated_size) : 0;
  return {overrides.is_sparse ? TarMember::Kind::kIndirect : kind_of_tar_type(type),
          overrides.name ? *overrides.name : name_in_tar_header(header), start, size,
          start + in_whole_blocks(size)};
}

}  // namespace

bool is_tar_header(std::string_view bytes) {
  if (bytes.size() < kTarBlock) return false;
  const std::string_view field = bytes.substr(148, 8);
  // The field counts as spaces.
  uint32_t sum = 8 * ' ';
  for (const char byte : bytes.substr(0, kTarBlock)) sum += static_cast<uint8_t>(byte);
  for (const char byte : field) sum -= static_cast<uint8_t>(byte);
  return tar_number(field) == sum;
}

bool starts_as_tar(std::string_view bytes) {
  return is_tar_header(bytes) || is_zero_block(bytes) ||
         (bytes.size() >= kTarBlock && bytes.substr(kTarMagicAt).starts_with("ustar"));
}

std::optional<TarMember> read_tar_member(const TarPeek& peek, uint64_t offset) {
  using Kind = TarMember::Kind;
  constexpr uint64_t kMostHeaderBytes = uint64_t{16} << 20;
  constexpr std::string_view kTypesOfOverrides = "LKx";
  TarOverrides overrides;
  for (uint64_t at = offset;;) {
    const uint64_t start = at + kTarBlock;
    const std::string_view bytes = peek(start);
    if (bytes.size() < start) return std::nullopt;
    const std::string_view header = bytes.substr(at, kTarBlock);
    if (at == offset && is_zero_block(header)) {
      return TarMember{.kind = Kind::kPadding, .end = start};
    }
    TarMember damaged{.kind = Kind::kDamaged, .end = start};
    const std::optional<uint64_t> stated = tar_number(header.substr(124, 12));
    if (!stated || !is_tar_header(header)) return damaged;

    const char type = header[kTarTypeAt];
    if (std::ranges::count(kTypesOfOverrides, type) == 0)
      return member_of_header(header, overrides, start, *stated);
    at = start + in_whole_blocks(*stated);
    if (at - offset > kMostHeaderBytes) return damaged;
    const std::string_view longer = peek(at);
    if (longer.size() < at) return std::nullopt;
    const std::string_view content = longer.substr(start, *stated);
    if (type == 'L') overrides.name = before_nul(content);
    if (type == 'x' && !overrides.read_pax(content)) return damaged;
  }
}

}  // namespace feedline
