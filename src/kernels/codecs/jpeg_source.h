#pragma once

#include <string_view>

#include "kernels/codecs/jpeg_errors.h"

namespace feedline {

// Feeds libjpeg a file that is in memory. At the end of the bytes, libjpeg's calls suspend.
class JpegSource : public jpeg_source_mgr {
 public:
  JpegSource();

  // Call it under guard(). With `supplies_end`, a file that is cut short seems to end properly.
  void attach(jpeg_decompress_struct& state, std::string_view file, bool supplies_end);

  // The first EXIF segment among those that libjpeg has passed.
  std::string_view exif() const { return exif_; }

  std::string_view unread() const {
    return {reinterpret_cast<const char*>(next_input_byte), bytes_in_buffer};
  }

  // Whether what libjpeg has yet to read has an end marker.
  bool has_end() const { return unread().rfind("\xff\xd9") != std::string_view::npos; }

 private:
  static JpegSource& of(j_decompress_ptr state) { return *static_cast<JpegSource*>(state->src); }
  static boolean refill(j_decompress_ptr state);
  static void skip(j_decompress_ptr state, long count);
  static boolean read_app1(j_decompress_ptr state);

  bool supplies_end_ = false;
  std::string_view exif_;
};

}  // namespace feedline
