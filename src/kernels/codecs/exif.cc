#include "kernels/codecs/exif.h"

#include <cstdint>

#include "kernels/codecs/fields.h"

namespace feedline {
namespace {

// The value of the orientation tag in the first directory, or 0.
uint32_t orientation_tag(std::string_view tiff) {
  constexpr uint32_t kTag = 0x0112;
  constexpr uint32_t kShortType = 3;
  constexpr uint32_t kLongType = 4;
  constexpr size_t kEntrySize = 12;
  if (tiff.size() < 8 || !(tiff.starts_with("II") || tiff.starts_with("MM"))) return 0;
  const auto field = tiff[0] == 'I' ? little_endian_at : big_endian_at;
  const size_t directory = field(tiff, 4, 4);
  if (field(tiff, 2, 2) != 42 || directory > tiff.size() - 2) return 0;
  size_t at = directory + 2;
  for (uint32_t left = field(tiff, directory, 2); left > 0 && at + kEntrySize <= tiff.size();
       --left, at += kEntrySize) {
    if (field(tiff, at, 2) != kTag) continue;
    const uint32_t type = field(tiff, at + 2, 2);
    if (type == kShortType) return field(tiff, at + 8, 2);
    if (type == kLongType) return field(tiff, at + 8, 4);
  }
  return 0;
}

}  // namespace

Orientation exif_orientation(std::string_view exif) {
  // Some writers put JPEG's prefix in other formats too.
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  if (exif.starts_with(kPrefix)) exif.remove_prefix(kPrefix.size());
  const uint32_t tag = orientation_tag(exif);
  return {.mirrors_rows = tag == 3 || tag == 4 || tag == 6 || tag == 7,
          .mirrors_columns = tag == 2 || tag == 3 || tag == 7 || tag == 8,
          .transposes = tag >= 5 && tag <= 8};
}

}  // namespace feedline
