// WebP, through libwebp.

#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>

#include "base/fail.h"
#include "kernels/codecs/fields.h"
#include "kernels/codecs/reader.h"

namespace feedline {
namespace {

class WebpReader final : public ImageReader {
 public:
  ImageInfo open(std::string_view file, const ImageRequest& request) override {
    if (size_t{8} + little_endian_at(file, 4, 4) > file.size()) invalid("the WebP is cut short");
    data_ = {octets_of(file), file.size()};
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(data_.bytes, data_.size, &features) != VP8_STATUS_OK) refuse("its header");
    is_animation_ = features.has_animation != 0;
    const bool has_alpha = request.channels == 0 ? features.has_alpha != 0 : request.channels == 4;
    // A lossy block of 256 pixels takes over half a bit. A lossless colour may take none.
    constexpr int kLossy = 1;
    constexpr int64_t kDensestLossy = 4096;
    info_ = {.height = features.height,
             .width = features.width,
             .channels = has_alpha || is_animation_ ? 4 : 3,
             .densest = features.format == kLossy ? kDensestLossy : 0};
    read_container(request.all_frames);
    return info_;
  }

  void read(uint8_t* out) override {
    const auto row_size = static_cast<int>(info_.width * info_.channels);
    const size_t size = info_.height * row_size;
    if (is_animation_) {
      read_animation(size, out);
      return;
    }
    const auto decode = info_.channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
    if (!decode(data_.bytes, data_.size, out, size, row_size)) refuse("its image data");
  }

 private:
  [[noreturn]] static void refuse(std::string_view part) {
    invalid("the WebP is not valid: {} is damaged", part);
  }

  void read_container(bool all_frames) {
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> container(WebPDemux(&data_),
                                                                         WebPDemuxDelete);
    if (!container) refuse("its container");
    const int64_t frames = WebPDemuxGetI(container.get(), WEBP_FF_FRAME_COUNT);
    info_.is_animated = frames > 1;
    if (all_frames && is_animation_) info_.frames = frames;
    WebPChunkIterator exif;
    if (WebPDemuxGetChunk(container.get(), "EXIF", 1, &exif)) {
      info_.exif = {reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size};
      WebPDemuxReleaseChunkIterator(&exif);
    }
  }

  void read_animation(size_t frame_size, uint8_t* out) const {
    const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> animation(
        WebPAnimDecoderNew(&data_, nullptr), WebPAnimDecoderDelete);
    WebPAnimInfo whole;
    if (!animation || !WebPAnimDecoderGetInfo(animation.get(), &whole) ||
        whole.canvas_width != info_.width || whole.canvas_height != info_.height) {
      refuse("its animation");
    }
    for (int64_t i = 0; i < info_.frames; ++i, out += frame_size) {
      uint8_t* canvas = nullptr;
      int time = 0;
      if (!WebPAnimDecoderGetNext(animation.get(), &canvas, &time)) refuse(text("frame {}", i));
      std::memcpy(out, canvas, frame_size);
    }
  }

  WebPData data_{};
  ImageInfo info_;
  bool is_animation_ = false;
};

}  // namespace

std::unique_ptr<ImageReader> make_webp_reader() { return std::make_unique<WebpReader>(); }

}  // namespace feedline
