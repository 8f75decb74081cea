#include "kernels/codecs/format.h"

#include <algorithm>
#include <string>

#include "base/fail.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

bool has_at(std::string_view file, size_t at, std::string_view mark) {
  return file.size() >= at && file.substr(at).starts_with(mark);
}

struct Lookalike {
  size_t at;
  std::string_view mark;
  std::string_view name;
};

// What turns up in folders of images. The first match counts.
constexpr Lookalike kLookalikes[] = {
    {0, "II*\0"sv, "a TIFF image"},
    {0, "MM\0*"sv, "a TIFF image"},
    {4, "ftypavi", "an AVIF image"},
    {4, "ftyphei", "a HEIF image"},
    {4, "ftypmif", "a HEIF image"},
    {4, "ftyp", "a video"},
    {4, "JXL ", "a JPEG XL image"},
    {0, "\xff\x0a", "a JPEG XL image"},
    {4, "jP  ", "a JPEG 2000 image"},
    {0, "8BPS", "a Photoshop document"},
    {0, "%PDF", "a PDF document"},
    {0, "\x1f\x8b", "gzip data"},
    {0, "PK\3\4", "a zip archive"},
    {0, "\0\5\x16\7"sv, "macOS file metadata"},
    {1, "PNG", "a PNG whose signature is damaged, as by a transfer in text mode"},
    {0, "/9j/", "a JPEG in base64"},
    {0, "iVBORw0K", "a PNG in base64"},
    {0, "version https://git-lfs", "a Git LFS pointer, whose file was not fetched"},
};

bool is_printable_ascii(char c) { return c >= ' ' && c <= '~'; }

std::string describe_text(std::string_view start) {
  std::string lower(start);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto has = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  if (has("<html") || has("<!doctype html") || has("<head") || has("<body")) return "HTML";
  if (has("<svg")) return "an SVG drawing";
  if (has("<?xml")) return "XML";
  const std::string_view line(start.begin(), std::ranges::find_if_not(start, is_printable_ascii));
  for (const std::string_view ending : {".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp"}) {
    if (lower.ends_with(ending) && line == start) {
      return text("a file's name, '{}'; read_file gives its contents", line);
    }
  }
  return line.empty() ? "text" : text("text: '{}'", line.substr(0, 60));
}

std::string describe_content(std::string_view file) {
  for (const Lookalike& each : kLookalikes) {
    if (has_at(file, each.at, each.mark)) return std::string(each.name);
  }
  const std::string_view start = file.substr(0, 512);
  const auto is_control = [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); };
  if (std::ranges::none_of(start, is_control)) return describe_text(start);
  std::string described = "other data, starting";
  for (const unsigned char c : start.substr(0, 8)) described += text(" {:02x}", c);
  return described;
}

}  // namespace

ImageFormat image_format_of(std::string_view file) {
  if (has_jpeg_signature(file)) return ImageFormat::kJpeg;
  if (file.starts_with("\x89PNG\r\n\x1a\n")) return ImageFormat::kPng;
  if (file.starts_with("GIF8")) return ImageFormat::kGif;
  if (file.starts_with("BM")) return ImageFormat::kBmp;
  if (file.starts_with("RIFF") && has_at(file, 8, "WEBP")) return ImageFormat::kWebp;
  constexpr std::string_view kExpected = "expected a JPEG, PNG, GIF, BMP or WebP image";
  if (file.empty()) invalid("{}, but the contents are empty", kExpected);
  invalid("{}, but the {} bytes look like {}", kExpected, file.size(), describe_content(file));
}

}  // namespace feedline
