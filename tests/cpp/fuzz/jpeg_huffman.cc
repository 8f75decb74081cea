// Feedline's Huffman decoder must give what libjpeg's gives, however a file is damaged.

#include "kernels/codecs/jpeg_huffman.h"

#include <memory>
#include <stdexcept>

#include "image_files.h"
#include "kernels/codecs/jpeg_source.h"
#include "kernels/codecs/reader.h"
#include "target.h"

namespace feedline::test {
namespace {

// What is asked of libjpeg.
struct JpegPart {
  unsigned ratio = 1;
  bool lower_half = false;  // The rows above are skipped, so their blocks are not stored.
};

// The pixels that libjpeg gives, with `huffman` in it unless that is null or declines.
std::vector<uint8_t> decode_with(JpegHuffman* huffman, std::string_view file, const JpegPart& part,
                                 bool& is_own) {
  JpegErrors errors("the JPEG is not valid");
  JpegSource source;
  jpeg_decompress_struct state{.err = &errors};
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(
      &state, jpeg_destroy_decompress);
  bool started = false;
  errors.guard([&] {
    jpeg_create_decompress(&state);
    source.attach(state, file, false);
    if (jpeg_read_header(&state, TRUE) != JPEG_HEADER_OK || state.progressive_mode) return;
    if (int64_t{state.image_width} * state.image_height > kFuzzedPixels) return;
    if (!source.has_end()) return;
    state.scale_denom = part.ratio;
    state.dct_method = JDCT_IFAST;
    started = jpeg_start_decompress(&state);
  });
  if (!started) invalid("it is not a whole sequential JPEG of a fit size");
  is_own = huffman && huffman->attach(state, source.unread());
  const size_t row_size = size_t{state.output_width} * state.output_components;
  std::vector<uint8_t> pixels(row_size * state.output_height);
  errors.guard([&] {
    if (part.lower_half) jpeg_skip_scanlines(&state, state.output_height / 2);
    for (JSAMPROW row = pixels.data(); state.output_scanline < state.output_height;
         row += row_size) {
      if (jpeg_read_scanlines(&state, &row, 1) == 0) errors.jump("it is cut short");
    }
  });
  is_own = is_own && huffman->finish();
  return pixels;
}

// Returns whether Feedline's decoder did the work.
bool compare_huffman_decoders(std::string_view input) {
  // The reader leaves short files to the library.
  const std::string file = std::string(input) + std::string(JpegHuffman::kShortestWorthwhile, '\0');
  bool is_own = false;
  const auto huffman = std::make_unique<JpegHuffman>();
  const auto compare = [&](const JpegPart& part) {
    std::vector<uint8_t> library = decode_with(nullptr, file, part, is_own);
    const std::vector<uint8_t> own = decode_with(huffman.get(), file, part, is_own);
    if (is_own && own != library) throw std::logic_error("the Huffman decoders differ");
    return library;
  };
  compare(input.size() % 2 == 0 ? JpegPart{.ratio = 4} : JpegPart{.lower_half = true});
  const std::vector<uint8_t> expected = compare({});

  const std::unique_ptr<ImageReader> reader = make_jpeg_reader();
  const ImageInfo info = reader->open(file, {});
  std::vector<uint8_t> read(info.height * info.width * info.channels);
  reader->read(read.data());
  if (!info.is_cmyk && read.size() == expected.size() && read != expected) {
    throw std::logic_error("the reader differs from the library");
  }
  return is_own;
}

// Two scans, and then a table with more codes than fit, which the library never looks at.
std::string jpeg_with_a_late_bad_table() {
  using namespace std::string_literals;
  std::string file = make_jpeg({});
  file.insert(file.size() - 2, "\xff\xc4\x01\x12\x10\xff"s + std::string(15 + 255, '\0'));
  return file.insert(file.find("\xff\xda"),
                     "\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00"s + std::string(8, '\0'));
}

std::vector<std::string> jpeg_huffman_seeds() {
  std::vector<std::string> seeds = {
      make_jpeg({}), make_jpeg({.across = 1, .down = 1, .restart_interval = 1}),
      make_jpeg({.width = 17, .height = 40, .down = 1, .restart_interval = 2}),
      make_jpeg({.width = 9, .height = 9, .components = 4}), make_jpeg({.components = 1})};
  for (const std::string& seed : seeds) {
    if (!compare_huffman_decoders(seed)) throw std::logic_error("a sound file was left to libjpeg");
  }
  seeds.push_back(jpeg_with_a_late_bad_table());
  if (compare_huffman_decoders(seeds.back()))
    throw std::logic_error("two scans were taken for one");
  return seeds;
}

const bool kJpegHuffmanTargetRegistered = register_fuzz_target(
    {"jpeg_huffman", [](std::string_view input) { compare_huffman_decoders(input); },
     jpeg_huffman_seeds});

}  // namespace
}  // namespace feedline::test
