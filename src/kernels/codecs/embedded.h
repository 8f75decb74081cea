#pragma once

#include <string_view>

namespace feedline {

// "JPEG", "PNG", "GIF", "BMP" or "WebP" if bytes that may hold anything start as such an image, and
// otherwise "". It asks for more than a decoder does, so that a text about a BMW is no bitmap.
std::string_view embedded_image_format(std::string_view bytes);

}  // namespace feedline
