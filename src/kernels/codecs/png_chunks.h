#pragma once

#include <cstdint>
#include <string_view>

namespace feedline {

// The chunks of a PNG that bear on its pixels, as views of the file.
struct PngChunks {
  enum Colour : uint8_t { kGrey = 0, kRgb = 2, kIndexed = 3, kGreyAlpha = 4, kRgba = 6 };

  int64_t width = 0;
  int64_t height = 0;
  int depth = 0;  // Bits in a sample.
  Colour colour = kGrey;
  bool is_interlaced = false;
  double gamma = 1;

  std::string_view palette;
  std::string_view transparency;  // Of a size that suits the colour type.
  std::string_view exif;
  std::string_view data_chunks;  // The run of IDAT chunks, whole.

  int samples() const;  // In a pixel.
  int64_t row_size() const { return ((width * samples() * depth) + 7) / 8; }
};

// Checks the file's structure, and the checksums of all that it gives but `data_chunks`. As in
// libpng, an optional chunk that is damaged counts as absent.
PngChunks parse_png_chunks(std::string_view file);

// Removes the first chunk from a run of them, checks it, and gives its contents.
std::string_view take_png_data(std::string_view& data_chunks);

}  // namespace feedline
