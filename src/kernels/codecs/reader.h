#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "feedline/dtype.h"

// What each image format provides. ImageDecoder does all that the formats have in common.
namespace feedline {

struct JpegDecoding {
  int ratio = 1;  // The image shrinks by this: 1, 2, 4 or 8.
  bool fancy_upscaling = true;
  bool accurate_dct = false;
  // For a file that is cut short: go on as if it ended there; or else accept it, with black for
  // the rest, if it has this fraction of its rows.
  bool recover_truncated = false;
  float acceptable_fraction = 1;
};

// What the caller wants. A reader comes as near to `channels` as its format makes cheap.
struct ImageRequest {
  int channels = 0;  // 1, 3, 4, or 0 for those that are stored.
  bool all_frames = false;
  JpegDecoding jpeg{};
};

// What read() will give: frames of rows of pixels, which are grey, grey and alpha, RGB or RGBA.
struct ImageInfo {
  int64_t frames = 1;
  int64_t height = 0;
  int64_t width = 0;
  int channels = 0;
  DType dtype = DType::kUInt8;  // Or kUInt16.

  // Where read() shrinks the image: its size in the file, which decides the work.
  int64_t stored_height = height;
  int64_t stored_width = width;
  bool is_animated = false;  // Whether the file has more than one frame.
  bool is_cmyk = false;      // Whether the file has four inks, which read() turns into RGB.
  double gamma = 1;          // The power that light was raised to, where the file says.
  std::string_view exif{};
  // The most pixels of a frame that one byte of the file can stand for. 0 if there is no bound.
  int64_t densest = 0;
};

struct PixelWindow {
  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;
};

// Reads one file after another, and no result depends on an earlier one. Content that is not valid
// throws Code::kInvalidArgument.
class ImageReader {
 public:
  virtual ~ImageReader() = default;

  // Reads the header, in memory that does not grow with the size that it claims. `file` starts with
  // the format's signature, and stays valid for the one read that may follow.
  virtual ImageInfo open(std::string_view file, const ImageRequest& request) = 0;

  virtual void read(uint8_t* out) = 0;

  // A reader that can save work by it gives a window that is not empty: the same bytes as those
  // of read().
  virtual bool reads_windows() const { return false; }
  virtual void read_window(const PixelWindow& /*window*/, uint8_t* /*out*/) {}
};

std::unique_ptr<ImageReader> make_jpeg_reader();
std::unique_ptr<ImageReader> make_png_reader();
std::unique_ptr<ImageReader> make_gif_reader();
std::unique_ptr<ImageReader> make_bmp_reader();
std::unique_ptr<ImageReader> make_webp_reader();

}  // namespace feedline
