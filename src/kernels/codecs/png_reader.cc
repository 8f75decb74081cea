// PNG. Rows come from libdeflate and our own filters, which is over twice as fast as libspng.
// That reads the rare files: those that are interlaced, or whose stream is not just the rows.

#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "base/buffer.h"
#include "kernels/codecs/fields.h"
#include "kernels/codecs/png_chunks.h"
#include "kernels/codecs/png_filters.h"
#include "kernels/codecs/png_library.h"
#include "kernels/codecs/reader.h"
#include "kernels/codecs/samples.h"

namespace feedline {
namespace {

class PngInflater {
 public:
  // The size of the result, or 0 if the zlib stream is damaged or does not fit.
  size_t inflate(std::string_view stream, std::span<char> out) {
    // Building the tables is much of the work for a small image. A decompressor keeps those of the
    // fixed code until it meets another, so streams that start with that have their own.
    constexpr int kFixedCode = 1;
    const bool is_fixed = stream.size() > 2 && ((stream[2] >> 1) & 3) == kFixedCode;
    Decompressor& decompressor = is_fixed ? for_fixed_code_ : for_other_codes_;
    if (!decompressor) decompressor.reset(libdeflate_alloc_decompressor());
    if (!decompressor) throw std::bad_alloc();
    size_t size = 0;
    const libdeflate_result result = libdeflate_zlib_decompress(
        decompressor.get(), stream.data(), stream.size(), out.data(), out.size(), &size);
    return result == LIBDEFLATE_SUCCESS ? size : 0;
  }

 private:
  using Decompressor = std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>;

  Decompressor for_fixed_code_{nullptr, libdeflate_free_decompressor};
  Decompressor for_other_codes_{nullptr, libdeflate_free_decompressor};
};

class PngReader final : public ImageReader {
 public:
  ImageInfo open(std::string_view file, const ImageRequest& request) override {
    file_ = file;
    png_ = parse_png_chunks(file);
    const bool has_transparency = !png_.transparency.empty();
    if (png_.colour != PngChunks::kIndexed) {
      channels_ = request.channels == 4 && has_transparency ? 4 : png_.samples();
    } else {
      channels_ = request.channels == 4 || (request.channels == 0 && has_transparency) ? 4 : 3;
    }
    constexpr int64_t kDensestDeflate = 1032;
    return {.height = png_.height,
            .width = png_.width,
            .channels = channels_,
            .dtype = png_.depth == 16 ? DType::kUInt16 : DType::kUInt8,
            .gamma = png_.gamma,
            .exif = png_.exif,
            .densest = kDensestDeflate * 8 / (png_.samples() * png_.depth)};
  }

  void read(uint8_t* out) override {
    if (png_.depth == 8 && channels_ == png_.samples()) {
      read_rows(out);
      return;
    }
    const Ref<Buffer> buffer = allocate_buffer(png_.height * png_.row_size());
    auto* rows = reinterpret_cast<uint8_t*>(buffer->data);
    read_rows(rows);
    if (png_.depth == 16) {
      expand_samples(rows, reinterpret_cast<uint16_t*>(out));
    } else if (png_.samples() > 1) {
      expand_samples(rows, out);
    } else {
      const Palette palette = make_palette();
      for (int64_t y = 0; y < png_.height; ++y) {
        look_up_row(rows + (y * png_.row_size()), png_.depth, png_.width, palette, channels_,
                    out + (y * png_.width * channels_));
      }
    }
  }

 private:
  // The rows as PNG packs them, with no filter.
  void read_rows(uint8_t* out) {
    if (!png_.is_interlaced && inflate_rows(out)) return;
    const SpngContext spng(0, "the PNG is not valid");
    constexpr size_t kMostMetadata = size_t{16} << 20;
    const size_t most = std::max(kMostMetadata, file_.size());
    spng.check(spng_set_chunk_limits(spng.get(), std::min<size_t>(most, INT32_MAX), most));
    spng.check(spng_set_png_buffer(spng.get(), file_.data(), file_.size()));
    const size_t size = png_.height * png_.row_size();
    // Small samples of an interlaced image are merged into what is there.
    std::memset(out, 0, size);
    spng.check(spng_decode_image(spng.get(), out, size, SPNG_FMT_RAW, 0));
  }

  bool inflate_rows(uint8_t* out) {
    std::string_view chunks = png_.data_chunks;
    std::string_view stream = take_png_data(chunks);
    Ref<Buffer> joined;
    if (!chunks.empty()) {
      joined = allocate_buffer(png_.data_chunks.size());
      char* const start = chars_of(*joined).data();
      char* end = std::ranges::copy(stream, start).out;
      while (!chunks.empty()) end = std::ranges::copy(take_png_data(chunks), end).out;
      stream = {start, end};
    }
    // With room to spare, libdeflate stays in its fast loop for longer.
    constexpr size_t kSpare = 320;
    const size_t size = png_.height * (png_.row_size() + 1);
    const Ref<Buffer> filtered = allocate_buffer(size + kSpare, alignof(std::max_align_t));
    if (inflater_.inflate(stream, chars_of(*filtered)) != size) return false;
    unfilter_png_rows(reinterpret_cast<const uint8_t*>(filtered->data), png_.height,
                      png_.row_size(), std::max(png_.samples() * png_.depth / 8, 1), out);
    return true;
  }

  // For indexes, and for grey of up to 8 bits.
  Palette make_palette() const {
    Palette palette;
    const unsigned top = (1U << png_.depth) - 1;
    const bool is_grey = png_.colour == PngChunks::kGrey;
    for (unsigned i = 0; i <= top; ++i) {
      const auto level = static_cast<uint8_t>(i * 255 / top);
      palette[i] = {level, level, level, 255};
      if (is_grey) continue;
      for (size_t c = 0, at = size_t{3} * i; c < 3; ++c, ++at) {
        palette[i][c] = at < png_.palette.size() ? png_.palette[at] : 0;
      }
      if (i < png_.transparency.size()) palette[i][3] = png_.transparency[i];
    }
    if (is_grey && !png_.transparency.empty()) {
      palette[big_endian_at(png_.transparency, 0, 2) & top][3] = 0;
    }
    return palette;
  }

  // Puts samples in the machine's byte order, and gives a transparent colour its alpha.
  template <class T>
  void expand_samples(const uint8_t* in, T* out) const {
    const auto sample = [in](int64_t i) {
      return static_cast<T>(sizeof(T) == 1 ? in[i] : (in[2 * i] << 8) | in[(2 * i) + 1]);
    };
    const int samples = png_.samples();
    const int64_t count = png_.height * png_.width * samples;
    if (channels_ == samples) {
      for (int64_t i = 0; i < count; ++i) out[i] = sample(i);
      return;
    }
    for (int64_t i = 0; i < count; i += samples, out += 4) {
      bool is_transparent = true;
      for (int c = 0; c < 3; ++c) {
        const int stored = samples == 3 ? c : 0;
        out[c] = sample(i + stored);
        is_transparent &= out[c] == static_cast<T>(big_endian_at(png_.transparency, 2 * stored, 2));
      }
      out[3] = static_cast<T>(is_transparent ? 0 : -1);
    }
  }

  PngInflater inflater_;
  std::string_view file_;
  PngChunks png_;
  int channels_ = 0;
};

}  // namespace

std::unique_ptr<ImageReader> make_png_reader() { return std::make_unique<PngReader>(); }

}  // namespace feedline
