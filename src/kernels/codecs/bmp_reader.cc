// BMP: palettes of 1 to 8 bits, plain or run-length coded, and colours of 16, 24 and 32 bits.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "base/fail.h"
#include "kernels/codecs/fields.h"
#include "kernels/codecs/reader.h"
#include "kernels/codecs/samples.h"

namespace feedline {
namespace {

[[noreturn]] void bad_bmp(std::string_view cause) { invalid("the BMP is not valid: {}", cause); }

void require_bmp_bytes(std::string_view bytes, uint64_t size) {
  if (bytes.size() < size) invalid("the BMP is cut short");
}

// The bits of a pixel that hold one channel.
class BmpMask {
 public:
  BmpMask() = default;
  explicit BmpMask(uint32_t mask)
      : shift_(mask == 0 ? 0 : std::countr_zero(mask)), top_(mask >> shift_) {}

  bool is_empty() const { return top_ == 0; }

  // Scaled to a byte, or `absent` if there are no bits.
  uint8_t of(uint32_t pixel, uint8_t absent) const {
    const uint64_t value = (pixel >> shift_) & top_;
    if (top_ == 255) return static_cast<uint8_t>(value);
    return top_ == 0 ? absent : static_cast<uint8_t>(value * 255 / top_);
  }

 private:
  int shift_ = 0;
  uint32_t top_ = 0;
};

class BmpReader final : public ImageReader {
 public:
  ImageInfo open(std::string_view file, const ImageRequest& /*request*/) override {
    read_header(file);
    if (bits_ <= 8) {
      read_palette(file);
    } else {
      read_masks(file);
    }
    const size_t offset = little_endian_at(file, 10, 4);
    if (offset < kFileHeaderSize + header_size_) bad_bmp("its pixels start within its header");
    require_bmp_bytes(file, offset);
    pixels_ = file.substr(offset);
    // A run is 255 pixels in two bytes, and a file may leave many more undrawn.
    constexpr int64_t kDensestRuns = 1024;
    return {.height = height_,
            .width = width_,
            .channels = channels_,
            .densest = has_runs() ? kDensestRuns : 8 / std::min(bits_, 8)};
  }

  void read(uint8_t* out) override {
    std::vector<uint8_t> indexes;
    const uint8_t* in = octets_of(pixels_);
    int64_t stride = ((width_ * bits_) + 31) / 32 * 4;
    if (has_runs()) {
      indexes = expand_runs();
      in = indexes.data();
      stride = width_;
    } else {
      // Some writers do not pad the last row.
      require_bmp_bytes(pixels_, ((height_ - 1) * stride) + (((width_ * bits_) + 7) / 8));
    }
    for (int64_t y = 0; y < height_; ++y, in += stride) {
      uint8_t* row = out + ((is_top_down_ ? y : height_ - 1 - y) * width_ * channels_);
      if (bits_ <= 8) {
        look_up_row(in, has_runs() ? 8 : bits_, width_, palette_, channels_, row);
      } else {
        unpack_row(in, row);
      }
    }
  }

 private:
  enum Coding : uint8_t { kPlain = 0, kRuns8 = 1, kRuns4 = 2, kMasks = 3, kAlphaMasks = 6 };
  static constexpr size_t kFileHeaderSize = 14;
  static constexpr size_t kOldHeaderSize = 12;
  static constexpr size_t kUsualHeaderSize = 40;

  bool has_runs() const { return coding_ == kRuns8 || coding_ == kRuns4; }

  void read_header(std::string_view file) {
    require_bmp_bytes(file, kFileHeaderSize + 4);
    header_size_ = little_endian_at(file, kFileHeaderSize, 4);
    const bool is_old = header_size_ == kOldHeaderSize;
    if (!is_old && (header_size_ < kUsualHeaderSize || header_size_ > 124)) {
      bad_bmp(text("its header claims {} bytes", header_size_));
    }
    require_bmp_bytes(file, kFileHeaderSize + header_size_);
    const size_t field = is_old ? 2 : 4;
    width_ = static_cast<int32_t>(little_endian_at(file, 18, field));
    const int64_t height = static_cast<int32_t>(little_endian_at(file, 18 + field, field));
    if (width_ <= 0 || height == 0) bad_bmp(text("its size is {} by {}", width_, height));
    height_ = std::abs(height);
    is_top_down_ = height < 0;
    bits_ = static_cast<int>(little_endian_at(file, 20 + (2 * field), 2));
    coding_ = is_old ? 0 : little_endian_at(file, 30, 4);
    if (!is_known_coding()) bad_bmp(text("it has compression {} at {} bits", coding_, bits_));
  }

  bool is_known_coding() const {
    if (has_runs()) return bits_ == (coding_ == kRuns8 ? 8 : 4);
    if (coding_ == kMasks || coding_ == kAlphaMasks) return bits_ == 16 || bits_ == 32;
    return coding_ == kPlain &&
           (bits_ == 24 || (bits_ <= 32 && std::has_single_bit(static_cast<unsigned>(bits_))));
  }

  void read_palette(std::string_view file) {
    const bool is_old = header_size_ == kOldHeaderSize;
    const size_t entry_size = is_old ? 3 : 4;
    const size_t start = kFileHeaderSize + header_size_;
    const size_t end = std::clamp<size_t>(little_endian_at(file, 10, 4), start, file.size());
    size_t count = std::min(size_t{1} << bits_, (end - start) / entry_size);
    if (const size_t used = is_old ? 0 : little_endian_at(file, 46, 4); used != 0) {
      count = std::min(count, used);
    }
    palette_ = {};
    channels_ = 1;
    for (size_t i = 0; i < count; ++i) {
      const uint8_t* bgr = octets_of(file) + start + (i * entry_size);
      palette_[i] = {bgr[2], bgr[1], bgr[0], 255};
      if (bgr[0] != bgr[1] || bgr[0] != bgr[2]) channels_ = 3;
    }
    // With no palette the values are levels of grey.
    for (int top = (1 << bits_) - 1, i = 0; count == 0 && i <= top; ++i) {
      palette_[i][0] = static_cast<uint8_t>(i * 255 / top);
    }
  }

  void read_masks(std::string_view file) {
    std::array<uint32_t, 4> masks = {0xff0000, 0xff00, 0xff, bits_ == 32 ? 0xff000000 : 0};
    if (bits_ == 16) masks = {0x7c00, 0x3e0, 0x1f, 0};
    if (coding_ != kPlain) {
      // They end the newer headers, and follow the usual one.
      constexpr size_t kStart = kFileHeaderSize + kUsualHeaderSize;
      const size_t count = coding_ == kAlphaMasks || header_size_ >= kUsualHeaderSize + 16 ? 4 : 3;
      require_bmp_bytes(file, kStart + (4 * count));
      masks = {};
      for (size_t c = 0; c < count; ++c) masks[c] = little_endian_at(file, kStart + (4 * c), 4);
    }
    for (size_t c = 0; c < masks.size(); ++c) masks_[c] = BmpMask(masks[c]);
    channels_ = bits_ == 32 || !masks_[3].is_empty() ? 4 : 3;
  }

  void unpack_row(const uint8_t* in, uint8_t* __restrict out) const {
    if (bits_ == 24) {
      for (int64_t i = 0; i < width_ * 3; i += 3) std::reverse_copy(in + i, in + i + 3, out + i);
      return;
    }
    for (int64_t x = 0; x < width_; ++x, in += bits_ / 8, out += channels_) {
      uint32_t pixel = in[0] | (in[1] << 8);
      if (bits_ == 32) pixel |= (in[2] << 16) | (uint32_t{in[3]} << 24);
      for (int c = 0; c < channels_; ++c) out[c] = masks_[c].of(pixel, c == 3 ? 255 : 0);
    }
  }

  // A byte for each pixel. Those that no run draws are 0, and what overruns a row is dropped.
  std::vector<uint8_t> expand_runs() const {
    enum Escape : uint8_t { kEndOfRow, kEndOfImage, kMove };
    std::vector<uint8_t> indexes(width_ * height_);
    std::string_view rest = pixels_;
    const auto take = [&](size_t size) {
      require_bmp_bytes(rest, size);
      return octets_of(std::exchange(rest, rest.substr(size)));
    };
    int64_t x = 0;
    int64_t y = 0;
    // A run repeats one byte, for which `step` is 0.
    const auto draw = [&](const uint8_t* from, int step, int count) {
      for (int i = 0; i < count && x < width_; ++i, ++x) {
        const uint8_t pair = from[step * i * bits_ / 8];
        indexes[(y * width_) + x] = bits_ == 8 ? pair : (pair >> (4 - (i % 2 * 4))) & 15;
      }
    };
    while (y < height_ && (y < height_ - 1 || x < width_)) {
      const uint8_t* code = take(2);
      if (code[0] > 0) {
        draw(code + 1, 0, code[0]);
      } else if (code[1] == kEndOfImage) {
        break;
      } else if (code[1] == kEndOfRow) {
        x = 0;
        ++y;
      } else if (code[1] == kMove) {
        const uint8_t* move = take(2);
        x += move[0];
        y += move[1];
      } else {
        draw(take(((code[1] * bits_) + 15) / 16 * 2), 1, code[1]);
      }
    }
    return indexes;
  }

  size_t header_size_ = 0;
  int64_t width_ = 0;
  int64_t height_ = 0;
  bool is_top_down_ = false;
  int bits_ = 0;
  uint32_t coding_ = kPlain;
  int channels_ = 0;
  Palette palette_{};
  std::array<BmpMask, 4> masks_;
  std::string_view pixels_;
};

}  // namespace

std::unique_ptr<ImageReader> make_bmp_reader() { return std::make_unique<BmpReader>(); }

}  // namespace feedline
