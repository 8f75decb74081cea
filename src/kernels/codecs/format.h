#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace feedline {

enum class ImageFormat : uint8_t { kJpeg, kPng, kGif, kBmp, kWebp };
inline constexpr size_t kNumImageFormats = 5;

inline bool has_jpeg_signature(std::string_view file) { return file.starts_with("\xff\xd8\xff"); }

// Told by the first bytes. For anything else this throws, and says what they look like.
ImageFormat image_format_of(std::string_view file);

}  // namespace feedline
