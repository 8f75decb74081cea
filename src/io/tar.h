#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// The headers of tar archives: ustar, with GNU's and pax's long names and large sizes.
namespace feedline {

inline constexpr size_t kTarBlock = 512;

struct TarMember {
  enum class Kind : uint8_t {
    kFile,
    kIndirect,  // A link or a sparse file: a file whose content is not simply what follows.
    kOther,     // A folder, a device, or a note on the whole archive.
    kPadding,   // A block of zeros, as ends an archive.
    kDamaged,   // A header that cannot be read. It ends at `end`.
  };

  Kind kind = Kind::kFile;
  std::string name{};
  uint64_t start = 0;  // Of its content.
  uint64_t size = 0;
  uint64_t end = 0;  // Where the next member's headers begin.
};

// Gives the first bytes of an archive: as many as are asked for or more, unless it ends first.
using TarPeek = std::function<std::string_view(size_t)>;

// The member whose headers begin at `offset`. Nothing if the bytes end inside those. It does not
// ask for the content.
std::optional<TarMember> read_tar_member(const TarPeek& peek, uint64_t offset);

// Whether `bytes` start with a block whose checksum is right.
bool is_tar_header(std::string_view bytes);

// Whether they start as an archive does, even one that is empty or whose first header is damaged.
bool starts_as_tar(std::string_view bytes);

}  // namespace feedline
