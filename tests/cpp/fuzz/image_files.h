#pragma once

#include <string>
#include <string_view>

// Small image files of chosen kinds, for tests and as seeds.
namespace feedline::test {

struct JpegKind {
  int width = 40;
  int height = 24;
  int components = 3;  // 1, 3 or 4.
  // How many samples the first component has for each of the others'.
  int across = 2;
  int down = 2;
  int scans = 0;  // If not 0 it is progressive, and has only this many of its scans.
  int restart_interval = 0;
};

// Noise, in which every pixel depends on its neighbours' chroma.
std::string make_jpeg(const JpegKind& kind);

struct PngKind {
  int width = 0;
  int height = 0;
  int depth = 8;
  int colour = 0;
  bool interlaced = false;
};

std::string png_chunk(std::string_view type, std::string_view contents);

// `rows` are filtered already, and `chunks` come before them.
std::string make_png(const PngKind& kind, std::string_view rows, std::string_view chunks = {});

// `table` holds the palette or the masks.
std::string make_bmp(int width, int height, int bits, int compression, std::string_view table,
                     std::string_view pixels);

// TIFF data with just that tag.
std::string make_exif(int orientation);

}  // namespace feedline::test
