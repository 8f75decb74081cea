#include "kernels/codecs/png_chunks.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "kernels/codecs/fields.h"

namespace feedline {
namespace {

// A length, a type, the contents, and a checksum of the type and contents.
class PngChunk {
 public:
  // Removes it from the start of `rest`.
  explicit PngChunk(std::string_view& rest) {
    if (rest.size() < kFraming || big_endian_at(rest, 0, 4) > rest.size() - kFraming) {
      invalid("the PNG is cut short");
    }
    whole_ = rest.substr(0, kFraming + big_endian_at(rest, 0, 4));
    rest.remove_prefix(whole_.size());
  }

  std::string_view whole() const { return whole_; }
  std::string_view type() const { return {whole_.data() + 4, 4}; }
  std::string_view contents() const { return whole_.substr(8, whole_.size() - kFraming); }
  bool is_optional() const { return (type()[0] & 0x20) != 0; }

  bool is_intact() const {
    return libdeflate_crc32(0, whole_.data() + 4, whole_.size() - 8) ==
           big_endian_at(whole_, whole_.size() - 4, 4);
  }

  std::string_view checked_contents() const {
    if (!is_intact()) invalid("the PNG is not valid: its {} chunk fails its checksum", type());
    return contents();
  }

 private:
  static constexpr size_t kFraming = 12;

  std::string_view whole_;
};

[[noreturn]] void bad_png(std::string_view cause) { invalid("the PNG is not valid: {}", cause); }

bool is_png_pixel_format(int colour, int depth) {
  if (!std::has_single_bit(static_cast<unsigned>(depth)) || depth > 16) return false;
  if (colour == PngChunks::kGrey) return true;
  if (colour == PngChunks::kIndexed) return depth <= 8;
  return depth >= 8 && (colour == PngChunks::kRgb || colour == PngChunks::kGreyAlpha ||
                        colour == PngChunks::kRgba);
}

void read_png_header(const PngChunk& chunk, PngChunks& png) {
  if (chunk.type() != "IHDR" || chunk.contents().size() != 13) bad_png("it has no IHDR chunk");
  const std::string_view header = chunk.checked_contents();
  const uint8_t* fields = octets_of(header);
  png.width = big_endian_at(header, 0, 4);
  png.height = big_endian_at(header, 4, 4);
  if (std::min(png.width, png.height) == 0 || std::max(png.width, png.height) > INT32_MAX) {
    bad_png(text("its size is {} by {}", png.width, png.height));
  }
  png.depth = fields[8];
  if (!is_png_pixel_format(fields[9], png.depth)) {
    bad_png(text("it has colour type {} at {} bits", fields[9], png.depth));
  }
  png.colour = static_cast<PngChunks::Colour>(fields[9]);
  if (fields[10] != 0 || fields[11] != 0 || fields[12] > 1) {
    bad_png("its method of compression, filtering or interlacing is unknown");
  }
  png.is_interlaced = fields[12] == 1;
}

bool suits_as_transparency(const PngChunks& png, size_t size) {
  if (png.colour == PngChunks::kIndexed) return size <= png.palette.size() / 3;
  return png.samples() % 2 == 1 && size == 2 * static_cast<size_t>(png.samples());
}

void read_optional_png_chunk(const PngChunk& chunk, bool& is_srgb, PngChunks& png) {
  const std::string_view type = chunk.type();
  const std::string_view contents = chunk.contents();
  if (type == "eXIf" && chunk.is_intact()) png.exif = contents;
  if (!png.data_chunks.empty()) return;
  if (type == "tRNS" && suits_as_transparency(png, contents.size()) && chunk.is_intact()) {
    png.transparency = contents;
  } else if (type == "gAMA" && contents.size() == 4 && chunk.is_intact()) {
    const uint32_t scaled = big_endian_at(contents, 0, 4);
    if (scaled > 0) png.gamma = scaled / 1e5;
  } else if (type == "sRGB" && chunk.is_intact()) {
    is_srgb = true;
  }
}

}  // namespace

int PngChunks::samples() const {
  if (colour == kIndexed) return 1;
  return ((colour & kRgb) != 0 ? 3 : 1) + ((colour & kGreyAlpha) != 0 ? 1 : 0);
}

PngChunks parse_png_chunks(std::string_view file) {
  constexpr size_t kSignatureSize = 8;
  constexpr double kSrgbGamma = 0.45455;
  std::string_view rest = file.substr(kSignatureSize);
  PngChunks png;
  read_png_header(PngChunk(rest), png);
  bool is_srgb = false;
  for (PngChunk chunk(rest); chunk.type() != "IEND"; chunk = PngChunk(rest)) {
    std::string_view& data = png.data_chunks;
    if (chunk.type() == "IDAT") {
      if (data.empty()) {
        data = chunk.whole();
      } else if (data.data() + data.size() == chunk.whole().data()) {
        data = {data.data(), data.size() + chunk.whole().size()};
      }
    } else if (chunk.type() == "PLTE") {
      if (png.colour == PngChunks::kIndexed && data.empty()) png.palette = chunk.checked_contents();
    } else if (chunk.is_optional()) {
      read_optional_png_chunk(chunk, is_srgb, png);
    } else {
      bad_png("it has a required chunk of an unknown kind");
    }
  }
  if (png.data_chunks.empty()) bad_png("it has no IDAT chunk");
  const size_t colours = png.palette.size() / 3;
  if (png.colour == PngChunks::kIndexed &&
      (colours == 0 || colours > 256 || png.palette.size() % 3 != 0)) {
    bad_png("its palette is missing, or has a wrong size");
  }
  if (is_srgb) png.gamma = kSrgbGamma;
  return png;
}

std::string_view take_png_data(std::string_view& data_chunks) {
  return PngChunk(data_chunks).checked_contents();
}

}  // namespace feedline
