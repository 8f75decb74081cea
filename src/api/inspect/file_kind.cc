#include "api/inspect/file_kind.h"

#include <algorithm>
#include <array>

#include "api/inspect/text_kind.h"
#include "base/fail.h"
#include "io/compression.h"
#include "io/input.h"
#include "io/tar.h"
#include "io/text/encoding.h"
#include "io/tfrecord.h"
#include "kernels/codecs/embedded.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

constexpr size_t kKindBlockBytes = size_t{64} << 10;
constexpr size_t kKindHeadBytes = size_t{4} << 10;

constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kUnreadSignatures = {{
    {"\x28\xB5\x2F\xFD", "Zstandard data (only gzip and zlib are inflated)"},
    {"\xFD\x37zXZ", "xz data (only gzip and zlib are inflated)"},
    {"BZh91AY", "bzip2 data (only gzip and zlib are inflated)"},
    {"\x83\xAF\x70\xD1\x0D\x88\x4A\x3F", "an ArrayRecord or Riegeli file"},
    {"PK\3\4", "a ZIP archive or an .xlsx workbook"},
    {"\xD0\xCF\x11\xE0", "an .xls workbook or another Office file"},
    {"\x93NUMPY", "a NumPy array"},
    {"\x89HDF", "an HDF5 file"},
    {"ARROW1", "an Arrow IPC file"},
    {"Obj\1", "an Avro file"},
    {"SQLite format 3\0"sv, "an SQLite database"},
    {"%PDF", "a PDF document"},
    {"II*\0"sv, "a TIFF image"},
    {"MM\0*"sv, "a TIFF image"},
}};

// Up to `size` bytes: all that lie before any damage. Throws if that is none.
std::string_view undamaged_start(Input& input, size_t size) {
  input.peek(1);
  try {
    return input.peek(size).substr(0, size);
  } catch (const Error& error) {
    if (error.code() != Code::kDataLoss) throw;
    return input.peek(1).substr(0, size);
  }
}

// The formats that may be compressed.
std::string_view stream_format_of(std::string_view head) {
  if (head.empty()) return "empty";
  if (tfrecord_format()->recognises(head) == true) return "tfrecord";
  if (is_tar_header(head)) return "webdataset";
  const bool is_idx = head.size() >= 8 && head.starts_with("\0\0\x08"sv) && head[3] >= 1 &&
                      head[3] <= 4 && head.size() >= 4 + (4 * static_cast<size_t>(head[3]));
  return is_idx ? "idx" : "";
}

// The formats that may not.
bool tell_whole_file(std::string_view head, FileKind& kind) {
  kind.detail = embedded_image_format(head);
  if (!kind.detail.empty()) {
    kind.format = "image";
  } else if (head.starts_with("PAR1") && !starts_as_text(head)) {
    kind.format = "parquet";
  } else if (head.size() >= 12 && head.starts_with("RIFF") && head.substr(8, 4) == "WAVE") {
    kind.format = "wav";
  }
  return !kind.format.empty();
}

void inflate_if_compressed(Input& input, std::string_view head, FileKind& kind) {
  const Compression claimed = claimed_compression(head);
  if (claimed == Compression::kNone || starts_as_text(head)) return;
  if (claimed == Compression::kZlib && !inflates(head, claimed, false)) return;
  kind.compression = claimed == Compression::kGzip ? "gzip" : "zlib";
  input.decode([claimed](StreamPtr stored) { return inflate(std::move(stored), claimed); });
}

void tell_content(Input& input, FileKind& kind) {
  constexpr size_t kKeptBytes = 32;
  std::string_view head = undamaged_start(input, kKindHeadBytes);
  if (stream_format_of(head).empty()) {
    if (tell_whole_file(head, kind)) return;
    inflate_if_compressed(input, head, kind);
    head = undamaged_start(input, kKindHeadBytes);
  }
  kind.head = head.substr(0, kKeptBytes);
  kind.format = stream_format_of(head);
  if (!kind.format.empty()) return;

  kind.format = "unknown";
  for (const auto& [signature, name] : kUnreadSignatures) {
    if (!head.starts_with(signature)) continue;
    kind.detail = name;
    return;
  }
  decode_text(input);
  const std::string_view start = undamaged_start(input, kKindBlockBytes);
  const TextKind found = kind_of_text(start, start.size() < kKindBlockBytes);
  kind.format = found.format;
  kind.detail = found.detail;
}

}  // namespace

FileKind kind_of_file(const std::shared_ptr<const File>& file) {
  FileKind kind{.format = "", .size = file->version().size};
  Input input(file, kKindBlockBytes);
  try {
    tell_content(input, kind);
  } catch (const Error& error) {
    if (is_io_failure(std::current_exception())) throw;
    kind.format = "unknown";
    kind.detail = text("damaged data: {}", error.what());
  }
  return kind;
}

}  // namespace feedline
