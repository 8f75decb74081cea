#include "kernels/codecs/encoders.h"

#include <array>
#include <cstdlib>
#include <memory>

#include "kernels/codecs/fields.h"
#include "kernels/codecs/jpeg_errors.h"
#include "kernels/codecs/png_library.h"

namespace feedline {
namespace {

// Collects libjpeg's output. jpeg_mem_dest loses track of its memory when encoding fails.
class JpegSink : public jpeg_destination_mgr {
 public:
  JpegSink() : jpeg_destination_mgr() {
    init_destination = term_destination = [](j_compress_ptr) {};
    empty_output_buffer = [](j_compress_ptr state) -> boolean {
      if (!static_cast<JpegSink*>(state->dest)->grow()) JpegErrors::of(state).jump(nullptr);
      return TRUE;
    };
    if (!grow()) throw std::bad_alloc();
  }

  std::string_view written() const { return {bytes_.data(), bytes_.size() - free_in_buffer}; }

 private:
  bool grow() noexcept {
    const size_t full = bytes_.size();
    try {
      bytes_.resize((2 * full) + 4096);
    } catch (const std::bad_alloc&) {
      return false;
    }
    next_output_byte = reinterpret_cast<JOCTET*>(bytes_.data()) + full;
    free_in_buffer = bytes_.size() - full;
    return true;
  }

  std::string bytes_;
};

void set_jpeg_parameters(const Shape& shape, const JpegEncoding& options,
                         jpeg_compress_struct& state) {
  state.image_height = static_cast<JDIMENSION>(shape[0]);
  state.image_width = static_cast<JDIMENSION>(shape[1]);
  state.input_components = static_cast<int>(shape[2]);
  state.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, options.quality, TRUE);
  state.optimize_coding = options.optimize_size ? TRUE : FALSE;
  state.density_unit = options.density_per_cm ? 2 : 1;
  state.X_density = static_cast<UINT16>(options.x_density);
  state.Y_density = static_cast<UINT16>(options.y_density);
  if (options.progressive) jpeg_simple_progression(&state);
  if (!options.chroma_downsampling) {
    state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;
  }
}

void require_sides_within(const Shape& shape, int64_t longest, std::string_view format) {
  if (shape[0] > longest || shape[1] > longest) {
    invalid("a side of a {} has {} pixels at most, got shape {}", format, longest, shape);
  }
}

}  // namespace

Bytes encode_jpeg(const Tensor& image, const JpegEncoding& options) {
  const Shape& shape = image.shape();
  require_sides_within(shape, JPEG_MAX_DIMENSION, "JPEG");
  const std::string xmp = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + options.xmp_metadata;
  JpegErrors errors("cannot make a JPEG");
  JpegSink sink;
  jpeg_compress_struct state{.err = &errors};
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> destroyer(
      &state, jpeg_destroy_compress);
  errors.guard([&] {
    jpeg_create_compress(&state);
    state.dest = &sink;
    set_jpeg_parameters(shape, options, state);
    jpeg_start_compress(&state, TRUE);
    if (!options.xmp_metadata.empty()) {
      jpeg_write_marker(&state, JPEG_APP0 + 1, octets_of(xmp), static_cast<unsigned>(xmp.size()));
    }
    for (int64_t y = 0; y < shape[0]; ++y) {
      auto* row = const_cast<JSAMPROW>(image.data<uint8_t>() + (y * shape[1] * shape[2]));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
  return Bytes(sink.written());
}

Bytes encode_png(const Tensor& image, int compression) {
  constexpr std::array<uint8_t, 4> kColourTypes = {
      SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
      SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  const Shape& shape = image.shape();
  require_sides_within(shape, INT32_MAX, "PNG");
  spng_ihdr header{.width = static_cast<uint32_t>(shape[1]),
                   .height = static_cast<uint32_t>(shape[0]),
                   .bit_depth = static_cast<uint8_t>(8 * size_of(image.dtype())),
                   .color_type = kColourTypes.at(shape[2] - 1)};
  const SpngContext spng(SPNG_CTX_ENCODER, "cannot make a PNG");
  spng.check(spng_set_option(spng.get(), SPNG_ENCODE_TO_BUFFER, 1));
  spng.check(spng_set_option(spng.get(), SPNG_IMG_COMPRESSION_LEVEL, compression));
  spng.check(spng_set_ihdr(spng.get(), &header));
  spng.check(spng_encode_image(spng.get(), image.data(), image.byte_size(), SPNG_FMT_PNG,
                               SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = SPNG_OK;
  const std::unique_ptr<void, void (*)(void*)> file(spng_get_png_buffer(spng.get(), &size, &status),
                                                    std::free);
  spng.check(status);
  return Bytes({static_cast<const char*>(file.get()), size});
}

}  // namespace feedline
