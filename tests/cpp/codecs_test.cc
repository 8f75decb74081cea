// The edges of the image decoders and encoders.

#include <random>

#include "base/fail.h"
#include "fuzz/image_files.h"
#include "kernels/codecs/decoder.h"
#include "kernels/codecs/encoders.h"
#include "kernels/copy.h"
#include "support.h"

namespace feedline::test {
namespace {

Tensor decoded_image(std::string_view file, const ImageDecoding& options = {}) {
  ImageDecoder decoder(options);
  decoder.open(file);
  Slot out;
  decoder.read(out);
  return out.take();
}

void expect_exact_crops(const std::string& file, const ImageDecoding& options, int count) {
  const Tensor whole = decoded_image(file, options);
  const Shape& shape = whole.shape();
  ImageDecoder decoder(options);
  std::minstd_rand random(file.size());
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random()) % end; };
  for (int i = 0; i < count; ++i) {
    const Shape corner{below(shape[0]), below(shape[1]), 0};
    const Shape size{1 + below(shape[0] - corner[0]), 1 + below(shape[1] - corner[1]), shape[2]};
    Strides strides = Strides::row_major(shape);
    strides.offset = ((corner[0] * shape[1]) + corner[1]) * shape[2];
    Tensor expected(whole.dtype(), size);
    copy_box(size, whole, strides, expected, Strides::row_major(size));
    Slot crop;
    decoder.open(file);
    decoder.read_box(corner, size, crop);
    ASSERT_TRUE(crop.value() == expected) << corner.to_string() << size.to_string();
  }
}

TEST(JpegCrops, EqualSlicesForEverySampling) {
  const int count = kSanitized ? 6 : 40;
  const std::pair<int, int> samplings[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1},
                                           {4, 2}, {1, 4}, {2, 4}, {3, 1}, {3, 2}};
  for (const auto& [across, down] : samplings) {
    for (const int scans : {0, 1, 4, 100}) {
      for (const auto& [width, height] : {std::pair(83, 70), std::pair(33, 17), std::pair(3, 2)}) {
        SCOPED_TRACE(text("{}x{}, {} scans, {} wide", across, down, scans, width));
        expect_exact_crops(make_jpeg({width, height, 3, across, down, scans}), {}, count);
      }
    }
  }
}

TEST(JpegCrops, EqualSlicesForEveryOption) {
  const ImageDecoding choices[] = {{.channels = 1},
                                   {.channels = 3},
                                   {.channels = 4, .dtype = DType::kFloat32},
                                   {.jpeg = {.ratio = 2}},
                                   {.jpeg = {.fancy_upscaling = false}},
                                   {.jpeg = {.accurate_dct = true}}};
  for (const ImageDecoding& options : choices) {
    for (const int components : {1, 3, 4}) {
      const JpegKind kind{
          .width = 67, .height = 53, .components = components, .restart_interval = 3};
      expect_exact_crops(make_jpeg(kind), options, kSanitized ? 6 : 40);
    }
  }
  const std::string file = make_jpeg({.width = 67, .height = 53});
  const std::string cut = file.substr(0, file.size() * 2 / 3);
  expect_exact_crops(cut, {.jpeg = {.recover_truncated = true}}, 20);
  expect_exact_crops(cut, {.jpeg = {.acceptable_fraction = 0.1F}}, 20);
}

TEST(ImageDecoder, KeepsNoTableFromAnEarlierFile) {
  const std::string whole = make_jpeg({});
  std::string without_tables = whole;
  const size_t first = whole.find("\xff\xdb");
  without_tables.erase(first, whole.find("\xff\xc0") - first);
  ImageDecoder decoder({});
  Slot out;
  for (int round = 0; round < 2; ++round) {
    decoder.open(whole);
    decoder.read(out);
    EXPECT_TRUE(out.value() == decoded_image(whole));
    decoder.open(without_tables);
    EXPECT_THROW(decoder.read(out), Error);
  }
}

TEST(ImageEncoders, RoundTrip) {
  for (const DType dtype : {DType::kUInt8, DType::kUInt16}) {
    for (int64_t channels = 1; channels <= 4; ++channels) {
      Tensor image(dtype, {19, 7, channels});
      for (size_t i = 0; i < image.byte_size(); ++i) image.mutable_data<uint8_t>()[i] = i * i / 50;
      EXPECT_TRUE(decoded_image(encode_png(image, -1).view(), {.dtype = dtype}) == image);
    }
  }
  // Enough noise that the output's buffer grows.
  const Tensor noise = decoded_image(make_jpeg({.width = 150, .height = 90}));
  EXPECT_EQ(decoded_image(encode_jpeg(noise, {}).view()).shape(), noise.shape());
  EXPECT_THROW(encode_jpeg(noise, {.xmp_metadata = std::string(70000, 'x')}), Error);
}

}  // namespace
}  // namespace feedline::test
