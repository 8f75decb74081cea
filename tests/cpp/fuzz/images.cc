// Targets for the image formats. Each also checks that a crop equals the same part of the whole.

#include <stdexcept>

#include "image_files.h"
#include "kernels/codecs/decoder.h"
#include "kernels/codecs/fields.h"
#include "kernels/codecs/png_chunks.h"
#include "kernels/copy.h"
#include "target.h"

namespace feedline::test {
namespace {

using namespace std::string_literals;

void decode_whole_and_crop(std::string_view file) {
  // The size picks the options, so that mutations reach them all.
  constexpr int kChannels[] = {0, 1, 3, 4};
  constexpr DType kDTypes[] = {DType::kUInt8, DType::kUInt16, DType::kFloat32};
  ImageDecoder decoder({.channels = kChannels[file.size() % 4],
                        .dtype = kDTypes[file.size() % 3],
                        .frames = Frames::kByFormat,
                        .upright = true,
                        .jpeg = {.recover_truncated = file.size() % 5 == 0}});
  const Shape shape = decoder.open(file);
  Slot whole;
  decoder.read(whole);

  Shape corner = shape;
  Shape size = shape;
  Strides strides = Strides::row_major(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool is_cut = axis + 1 < shape.rank();
    corner[axis] = is_cut ? shape[axis] / 2 : 0;
    size[axis] = is_cut ? (shape[axis] + 3) / 4 : shape[axis];
    strides.offset += corner[axis] * strides.steps[axis];
  }
  Tensor expected(whole.value().dtype(), size);
  copy_box(size, whole.value(), strides, expected, Strides::row_major(size));
  Slot crop;
  decoder.open(file);
  decoder.read_box(corner, size, crop);
  if (crop.value() != expected) throw std::logic_error("a crop differs from the whole image");
}

std::vector<std::string> jpeg_seeds() {
  const std::string exif = "Exif\0\0"s + make_exif(6);
  const std::string segment = "\xff\xe1\0"s + static_cast<char>(exif.size() + 2) + exif;
  return {make_jpeg({}), make_jpeg({.scans = 100}), make_jpeg({.restart_interval = 1}),
          make_jpeg({.width = 9, .height = 9, .components = 4}),
          make_jpeg({.width = 9, .height = 5, .components = 1}).insert(2, segment)};
}

// With its checksums put right, so that a mutation gets past them.
void decode_mended_png(std::string_view input) {
  std::string file(input);
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t size = big_endian_at(file, at, 4);
    if (size > file.size() - at - 12) break;
    file.replace(at, size + 12, png_chunk(file.substr(at + 4, 4), file.substr(at + 8, size)));
    at += size + 12;
  }
  decode_whole_and_crop(file);
}

std::vector<std::string> png_seeds() {
  const std::string zeros(64, '\0');
  return {
      make_png({3, 2, 2, 3}, "\0\x1b\1\x6c"s, png_chunk("PLTE", "abcdef") + png_chunk("tRNS", "g")),
      make_png({1, 1, 16, 2}, "\0abcdef"s, png_chunk("tRNS", "abcdef")),
      make_png({2, 1, 8, 6}, "\4abcdefgh", png_chunk("gAMA", "\0\0\xb1\x8f"s)),
      make_png({2, 2, 8, 0, true}, zeros.substr(0, 7), png_chunk("eXIf", make_exif(5))),
      make_png({2, 2}, zeros)};
}

// The input is four bytes that give a size and a kind, and then the rows before compression.
void decode_png_rows(std::string_view input) {
  if (input.size() < 4) return;
  const PngChunks png{.width = 1 + (input[0] & 15),
                      .height = 1 + (input[1] & 3),
                      .depth = 1 << (input[2] & 7),
                      .colour = static_cast<PngChunks::Colour>(input[3] & 7)};
  std::string rows(input.substr(4));
  rows.resize(png.height * (png.row_size() + 1));
  const PngKind kind{static_cast<int>(png.width), static_cast<int>(png.height), png.depth,
                     png.colour};
  decode_whole_and_crop(
      make_png(kind, rows, png_chunk("PLTE", "abcdef") + png_chunk("tRNS", "\0\1"s)));
}

std::vector<std::string> png_row_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& kind : {"\0\0"s, "\2\3"s, "\3\0"s, "\3\2"s, "\3\4"s, "\4\2"s, "\4\6"s}) {
    for (const char filter : {'\1', '\3', '\4'})
      seeds.push_back("\2\2" + kind + std::string(40, filter));
  }
  return seeds;
}

std::vector<std::string> gif_seeds() {
  const std::string screen = "GIF89a\4\0\4\0\x81\0\0abcdefghijkl"s;
  // Two by two pixels, at an offset, with a transparent colour.
  const auto frame = [](char offset, char disposal, char flags) {
    return "!\xf9\4"s + static_cast<char>((disposal << 2) | 1) + "\0\0\1\0,"s + offset + '\0' +
           offset + "\0\2\0\2\0"s + flags + "\2\3\x44\x34\x05\0"s;
  };
  return {screen + frame(0, 0, 0) + ";",
          screen + frame(1, 2, 0) + frame(3, 3, '\x40') + frame(3, 2, 0) + frame(0, 1, 0) + ";"};
}

std::vector<std::string> bmp_seeds() {
  const std::string palette = "abc\0def\0"s;
  const std::string pixels(24, '\x91');
  const std::string runs = "\2\1\0\0\0\3\1\0\1\0\0\2\0\1\1\1\0\1"s;
  return {make_bmp(3, 2, 1, 0, palette, pixels),
          make_bmp(3, -2, 8, 0, "", pixels),
          make_bmp(3, 2, 24, 0, "", pixels),
          make_bmp(3, 2, 32, 0, "", pixels),
          make_bmp(3, 2, 16, 3, "\0\xf8\0\0\xe0\x07\0\0\x1f\0\0\0"s, pixels),
          make_bmp(4, 3, 8, 1, palette, runs),
          make_bmp(4, 3, 4, 2, palette, "\4\x01\0\0\0\3\x10\x10\0\1"s)};
}

std::vector<std::string> webp_seeds() {
  // Three by two pixels: a still image, and two frames.
  return {
      "\x52\x49\x46\x46\x1e\x00\x00\x00\x57\x45\x42\x50\x56\x50\x38\x4c\x11\x00\x00\x00\x2f"
      "\x02\x40\x00\x10\x07\x50\xa8\x26\x14\xb9\x80\x81\x88\xe8\x7f\x00\x00"s,
      "\x52\x49\x46\x46\x88\x00\x00\x00\x57\x45\x42\x50\x56\x50\x38\x58\x0a\x00\x00\x00\x12"
      "\x00\x00\x00\x02\x00\x00\x01\x00\x00\x41\x4e\x49\x4d\x06\x00\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x41\x4e\x4d\x46\x2a\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x01\x00"
      "\x00\x00\x00\x00\x02\x56\x50\x38\x4c\x11\x00\x00\x00\x2f\x02\x40\x00\x10\x07\x50\xa8"
      "\x26\x14\xb9\x80\x81\x88\xe8\x7f\x00\x00\x41\x4e\x4d\x46\x2a\x00\x00\x00\x00\x00\x00"
      "\x00\x00\x00\x02\x00\x00\x01\x00\x00\x00\x00\x00\x00\x56\x50\x38\x4c\x11\x00\x00\x00"
      "\x2f\x02\x40\x00\x00\x07\x50\x84\x6a\x95\xa2\xff\x81\x88\xe8\x7f\x00\x00"s};
}

const bool kImageTargetsRegistered =
    register_fuzz_target({"jpeg", decode_whole_and_crop, jpeg_seeds}) &&
    register_fuzz_target({"png", decode_mended_png, png_seeds}) &&
    register_fuzz_target({"png_rows", decode_png_rows, png_row_seeds}) &&
    register_fuzz_target({"gif", decode_whole_and_crop, gif_seeds}) &&
    register_fuzz_target({"bmp", decode_whole_and_crop, bmp_seeds}) &&
    register_fuzz_target({"webp", decode_whole_and_crop, webp_seeds}) &&
    register_fuzz_target({"exif", [](std::string_view input) { exif_orientation(input); },
                          [] { return std::vector{make_exif(6), "Exif\0\0"s + make_exif(3)}; }});

}  // namespace
}  // namespace feedline::test
