// GIF. giflib gives each frame's indexes, and this file lays the frames over one another.

#include <gif_lib.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "kernels/codecs/reader.h"

namespace feedline {
namespace {

// One pass over the frames of a file.
class GifFrames {
 public:
  explicit GifFrames(std::string_view file) : rest_(file) {
    int error = 0;
    gif_ = DGifOpen(this, supply, &error);
    if (!gif_) refuse(error);
  }
  GifFrames(const GifFrames&) = delete;
  GifFrames& operator=(const GifFrames&) = delete;
  ~GifFrames() { DGifCloseFile(gif_, nullptr); }

  const GifFileType& file() const { return *gif_; }
  const GifImageDesc& frame() const { return gif_->Image; }
  const GraphicsControlBlock& control() const { return control_; }

  // Moves to the next frame, whose rows must then all be read, or skipped.
  bool next() {
    // Many writers leave out the trailer.
    if (rest_.empty()) return false;
    control_ = {.DisposalMode = DISPOSAL_UNSPECIFIED, .TransparentColor = NO_TRANSPARENT_COLOR};
    for (;;) {
      GifRecordType type = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_, &type));
      if (type == TERMINATE_RECORD_TYPE) return false;
      if (type == IMAGE_DESC_RECORD_TYPE) break;
      read_extension();
    }
    check(DGifGetImageHeader(gif_));
    if (frame().Width <= 0 || frame().Height <= 0) refuse(D_GIF_ERR_IMAGE_DEFECT);
    return true;
  }

  void read_row(GifPixelType* indexes) { check(DGifGetLine(gif_, indexes, frame().Width)); }

  void skip_rows() {
    int code_size = 0;
    GifByteType* block = nullptr;
    check(DGifGetCode(gif_, &code_size, &block));
    while (block) check(DGifGetCodeNext(gif_, &block));
  }

 private:
  static int supply(GifFileType* gif, GifByteType* to, int count) {
    std::string_view& rest = static_cast<GifFrames*>(gif->UserData)->rest_;
    const size_t size = rest.copy(reinterpret_cast<char*>(to), count);
    rest.remove_prefix(size);
    return static_cast<int>(size);
  }

  [[noreturn]] void refuse(int error) const {
    if (rest_.empty()) invalid("the GIF is cut short");
    const char* cause = GifErrorString(error);
    invalid("the GIF is not valid: {}", cause ? cause : "a frame is damaged");
  }

  void check(int status) const {
    if (status != GIF_OK) refuse(gif_->Error);
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;  // Its length comes first.
    check(DGifGetExtension(gif_, &code, &block));
    if (block && code == GRAPHICS_EXT_FUNC_CODE) DGifExtensionToGCB(block[0], block + 1, &control_);
    while (block) check(DGifGetExtensionNext(gif_, &block));
  }

  std::string_view rest_;
  GifFileType* gif_ = nullptr;
  GraphicsControlBlock control_{};
};

// The row of an interlaced frame that is stored `index`th.
int64_t interlaced_gif_row(int64_t index, int64_t height) {
  for (const auto& [first, step] : {std::pair(0, 8), std::pair(4, 8), std::pair(2, 4)}) {
    const int64_t count = (height - first + step - 1) / step;
    if (index < count) return first + (index * step);
    index -= count;
  }
  return 1 + (index * 2);
}

class GifReader final : public ImageReader {
 public:
  ImageInfo open(std::string_view file, const ImageRequest& request) override {
    file_ = file;
    GifFrames frames(file);
    if (!frames.next()) invalid("the GIF has no frame");
    // As in browsers, the screen grows to hold the first frame, and clips the others.
    const GifImageDesc& first = frames.frame();
    constexpr int64_t kDensestLzw = 4096;
    info_ = {.height = std::max(frames.file().SHeight, first.Top + first.Height),
             .width = std::max(frames.file().SWidth, first.Left + first.Width),
             .channels = request.channels == 4 ? 4 : 3,
             .densest = kDensestLzw};
    int64_t count = 1;
    for (frames.skip_rows(); frames.next(); frames.skip_rows()) ++count;
    info_.is_animated = count > 1;
    if (request.all_frames) info_.frames = count;
    return info_;
  }

  void read(uint8_t* out) override {
    const size_t size = info_.height * info_.width * info_.channels;
    if (size * info_.frames > size_t{32} << 20) rehearse();
    std::memset(out, 0, size);
    GifFrames frames(file_);
    for (int64_t left = info_.frames; left > 0 && frames.next(); --left, out += size) {
      // The next frame starts from this one's canvas as it was before, or as it is after.
      const int disposal = frames.control().DisposalMode;
      if (left > 1 && disposal == DISPOSE_PREVIOUS) std::memcpy(out + size, out, size);
      draw(frames, out);
      if (left > 1 && disposal != DISPOSE_PREVIOUS) std::memcpy(out + size, out, size);
      if (left > 1 && disposal == DISPOSE_BACKGROUND) erase(frames.frame(), out + size);
    }
  }

 private:
  // Tiny frames on a large screen fill much memory, so damage is looked for first.
  void rehearse() const {
    GifFrames frames(file_);
    for (int64_t left = info_.frames; left > 0 && frames.next(); --left) draw(frames, nullptr);
  }

  int64_t visible_width(const GifImageDesc& frame) const {
    return std::min<int64_t>(frame.Width, info_.width - frame.Left);
  }

  // Where row `y` of a frame starts on the canvas. Null if none of it shows.
  uint8_t* row_on(uint8_t* canvas, const GifImageDesc& frame, int64_t y) const {
    if (!canvas || frame.Top + y >= info_.height || frame.Left >= info_.width) return nullptr;
    return canvas + ((((frame.Top + y) * info_.width) + frame.Left) * info_.channels);
  }

  void draw(GifFrames& frames, uint8_t* canvas) const {
    const GifImageDesc& frame = frames.frame();
    const ColorMapObject* colours = frame.ColorMap ? frame.ColorMap : frames.file().SColorMap;
    if (!colours) invalid("the GIF is not valid: a frame has no palette");
    const int transparent = frames.control().TransparentColor;
    const int channels = info_.channels;
    const int64_t width = visible_width(frame);
    std::vector<GifPixelType> indexes(frame.Width);
    for (int64_t i = 0; i < frame.Height; ++i) {
      frames.read_row(indexes.data());
      uint8_t* to =
          row_on(canvas, frame, frame.Interlace ? interlaced_gif_row(i, frame.Height) : i);
      for (int64_t x = 0; to && x < width; ++x, to += channels) {
        const int index = indexes[x];
        if (index == transparent) continue;
        if (index >= colours->ColorCount) {
          invalid("the GIF is not valid: it uses colour {} of {}", index, colours->ColorCount);
        }
        std::memcpy(to, &colours->Colors[index], 3);
        if (channels == 4) to[3] = 255;
      }
    }
  }

  void erase(const GifImageDesc& frame, uint8_t* canvas) const {
    for (int64_t y = 0; uint8_t* row = y < frame.Height ? row_on(canvas, frame, y) : nullptr; ++y) {
      std::memset(row, 0, visible_width(frame) * info_.channels);
    }
  }

  std::string_view file_;
  ImageInfo info_;
};

}  // namespace

std::unique_ptr<ImageReader> make_gif_reader() { return std::make_unique<GifReader>(); }

}  // namespace feedline
