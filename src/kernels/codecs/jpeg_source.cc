#include "kernels/codecs/jpeg_source.h"

#include <algorithm>

#include "kernels/codecs/fields.h"

namespace feedline {

JpegSource::JpegSource() : jpeg_source_mgr() {
  init_source = term_source = [](j_decompress_ptr) {};
  fill_input_buffer = refill;
  skip_input_data = skip;
  resync_to_restart = jpeg_resync_to_restart;
}

void JpegSource::attach(jpeg_decompress_struct& state, std::string_view file, bool supplies_end) {
  next_input_byte = octets_of(file);
  bytes_in_buffer = file.size();
  supplies_end_ = supplies_end;
  exif_ = {};
  state.src = this;
  // jpeg_save_markers would copy the segments, in time that is quadratic in their number.
  jpeg_set_marker_processor(&state, JPEG_APP0 + 1, read_app1);
}

boolean JpegSource::refill(j_decompress_ptr state) {
  static constexpr JOCTET kEnd[] = {0xff, JPEG_EOI};
  JpegSource& self = of(state);
  if (!self.supplies_end_) return FALSE;
  self.next_input_byte = kEnd;
  self.bytes_in_buffer = sizeof(kEnd);
  return TRUE;
}

void JpegSource::skip(j_decompress_ptr state, long count) {
  JpegSource& self = of(state);
  const size_t skipped = std::min(static_cast<size_t>(std::max(count, 0L)), self.bytes_in_buffer);
  self.next_input_byte += skipped;
  self.bytes_in_buffer -= skipped;
}

boolean JpegSource::read_app1(j_decompress_ptr state) {
  JpegSource& self = of(state);
  const std::string_view rest = self.unread();
  if (rest.size() < 2) return FALSE;
  const size_t length = std::max<size_t>(big_endian_at(rest, 0, 2), 2);
  const std::string_view segment = rest.substr(2, length - 2);
  if (self.exif_.empty() && segment.starts_with("Exif")) self.exif_ = segment;
  skip(state, static_cast<long>(length));
  return TRUE;
}

}  // namespace feedline
