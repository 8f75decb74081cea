#pragma once

#include <string_view>

namespace feedline {

// How to turn stored pixels upright: mirror them as it says, and then perhaps transpose them.
struct Orientation {
  bool mirrors_rows = false;     // Top and bottom change places.
  bool mirrors_columns = false;  // Left and right do.
  bool transposes = false;

  friend bool operator==(const Orientation&, const Orientation&) = default;
};

// From EXIF data. Where that is absent or damaged the pixels stay as stored, as in any viewer.
Orientation exif_orientation(std::string_view exif);

}  // namespace feedline
