#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/slot.h"
#include "kernels/codecs/exif.h"
#include "kernels/codecs/format.h"
#include "kernels/codecs/reader.h"

namespace feedline {

// Which frames are decoded, and whether the result has an axis for them.
enum class Frames : uint8_t {
  kOnly,      // [height, width, channels]. An animation is refused.
  kFirst,     // [height, width, channels].
  kAll,       // [frames, height, width, channels].
  kByFormat,  // kAll for the formats that can hold an animation, GIF and WebP. Else kFirst.
};

struct ImageDecoding {
  int channels = 0;             // 1, 3, 4, or 0 for those that are stored.
  DType dtype = DType::kUInt8;  // Or kUInt16, or kFloat32 for [0, 1].
  Frames frames = Frames::kOnly;
  bool upright = false;  // Whether the EXIF orientation is applied.
  JpegDecoding jpeg{};
};

// Decodes images of any format, one after another. It keeps what is costly to set up, so each
// thread needs its own.
class ImageDecoder {
 public:
  explicit ImageDecoder(const ImageDecoding& options) : options_(options) {}

  // Height, width and channels as stored, whatever their number.
  Shape inspect(std::string_view file);

  // Reads the header, checks the size that it claims, and gives the shape of the result. `file`
  // must stay valid for the one read that may follow.
  const Shape& open(std::string_view file);

  void read(Slot& out);

  // The same bytes as read() and then a slice, for less work where the format allows. The box has
  // the result's rank, and lies within it.
  void read_box(const Shape& corner, const Shape& size, Slot& out);

 private:
  void read_header(std::string_view file);
  Shape shape_as_read() const;
  // Takes pixels as the reader gave them to their final channels and dtype.
  void convert(Tensor pixels, Slot& out) const;
  bool needs_converting() const;
  Tensor read_whole();

  ImageDecoding options_;
  std::array<std::unique_ptr<ImageReader>, kNumImageFormats> readers_;

  // Of the open file.
  ImageReader* reader_ = nullptr;
  ImageFormat format_ = ImageFormat::kJpeg;
  ImageInfo info_;
  Orientation orientation_;
  bool has_frame_axis_ = false;
  Shape shape_;
};

}  // namespace feedline
