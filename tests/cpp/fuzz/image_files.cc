#include "image_files.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <vector>

#include "kernels/codecs/jpeg_errors.h"

namespace feedline::test {
namespace {

std::string low_byte_first(uint32_t value) {
  std::string bytes;
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string high_byte_first(uint32_t value) { return low_byte_first(__builtin_bswap32(value)); }

}  // namespace

std::string make_jpeg(const JpegKind& kind) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct state{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&state);
  unsigned char* file = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &file, &size);
  state.image_width = kind.width;
  state.image_height = kind.height;
  state.input_components = kind.components;
  state.in_color_space = kind.components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  if (kind.components == 4) state.in_color_space = JCS_CMYK;
  jpeg_set_defaults(&state);
  state.comp_info[0].h_samp_factor = kind.across;
  state.comp_info[0].v_samp_factor = kind.down;
  state.restart_interval = kind.restart_interval;
  if (kind.scans > 0) {
    jpeg_simple_progression(&state);
    state.num_scans = std::min(state.num_scans, kind.scans);
  }
  jpeg_start_compress(&state, TRUE);
  std::minstd_rand random(kind.width);
  std::vector<JSAMPLE> row(static_cast<size_t>(kind.width) * kind.components);
  for (JSAMPROW start = row.data(); state.next_scanline < state.image_height;) {
    std::ranges::generate(row, [&] { return static_cast<JSAMPLE>(random() >> 8); });
    jpeg_write_scanlines(&state, &start, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  std::string bytes(reinterpret_cast<const char*>(file), size);
  std::free(file);
  return bytes;
}

std::string png_chunk(std::string_view type, std::string_view contents) {
  const std::string body = std::string(type) + std::string(contents);
  return high_byte_first(contents.size()) + body +
         high_byte_first(libdeflate_crc32(0, body.data(), body.size()));
}

std::string make_png(const PngKind& kind, std::string_view rows, std::string_view chunks) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(1);
  std::string stream(libdeflate_zlib_compress_bound(compressor, rows.size()), '\0');
  stream.resize(
      libdeflate_zlib_compress(compressor, rows.data(), rows.size(), stream.data(), stream.size()));
  libdeflate_free_compressor(compressor);
  std::string header = high_byte_first(kind.width) + high_byte_first(kind.height);
  for (const int field : {kind.depth, kind.colour, 0, 0, int{kind.interlaced}}) {
    header += static_cast<char>(field);
  }
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) + std::string(chunks) +
         png_chunk("IDAT", stream.substr(0, 5)) + png_chunk("IDAT", stream.substr(5)) +
         png_chunk("IEND", "");
}

std::string make_bmp(int width, int height, int bits, int compression, std::string_view table,
                     std::string_view pixels) {
  const int offset = 54 + static_cast<int>(table.size());
  std::string file = "BM";
  for (const int field :
       {0, 0, offset, 40, width, height, 1 | (bits << 16), compression, 0, 0, 0, 0, 0}) {
    file += low_byte_first(field);
  }
  return file + std::string(table) + std::string(pixels);
}

std::string make_exif(int orientation) {
  using namespace std::string_literals;
  return "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s + low_byte_first(orientation);
}

}  // namespace feedline::test
