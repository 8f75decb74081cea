#include "kernels/codecs/embedded.h"

#include <algorithm>
#include <cstdint>

#include "kernels/codecs/format.h"

namespace feedline {
namespace {

// Whether the marker after the signature is one that may come first.
bool starts_as_jpeg(std::string_view bytes) {
  if (bytes.size() < 4 || !has_jpeg_signature(bytes)) return false;
  const auto marker = static_cast<uint8_t>(bytes[3]);
  return (marker & 0xf0U) == 0xe0 || (marker >= 0xc0 && marker <= 0xc4) || marker == 0xdb ||
         marker == 0xdd || marker == 0xfe;
}

// Some byte of the screen's size, background or aspect is a control code, which text has not.
bool starts_as_gif(std::string_view bytes) {
  return (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) &&
         std::ranges::any_of(bytes.substr(6, 7), [](unsigned char byte) { return byte < '\t'; });
}

// The size of the second header is a small 32-bit number.
bool starts_as_bmp(std::string_view bytes) {
  return bytes.size() >= 26 && bytes.starts_with("BM") && bytes[14] >= 12 &&
         bytes.substr(15, 3) == std::string_view("\0\0\0", 3);
}

}  // namespace

std::string_view embedded_image_format(std::string_view bytes) {
  if (starts_as_jpeg(bytes)) return "JPEG";
  if (bytes.starts_with("\x89PNG")) return "PNG";
  if (starts_as_gif(bytes)) return "GIF";
  if (starts_as_bmp(bytes)) return "BMP";
  if (bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP") {
    return "WebP";
  }
  return {};
}

}  // namespace feedline
