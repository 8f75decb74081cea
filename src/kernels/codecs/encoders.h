#pragma once

#include <string>

#include "feedline/tensor.h"

// Each takes [height, width, channels], with at least one pixel.
namespace feedline {

struct JpegEncoding {
  int quality = 95;  // 0 to 100.
  bool progressive = false;
  bool optimize_size = false;
  bool chroma_downsampling = true;
  bool density_per_cm = false;  // Else per inch.
  int x_density = 300;
  int y_density = 300;
  std::string xmp_metadata{};
};

// Of uint8, with 1 or 3 channels.
Bytes encode_jpeg(const Tensor& image, const JpegEncoding& options);

// Of uint8 or uint16, with 1 to 4 channels. `compression` is zlib's level, or -1 for its default.
Bytes encode_png(const Tensor& image, int compression);

}  // namespace feedline
