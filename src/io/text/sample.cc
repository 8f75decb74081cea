#include "io/text/sample.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/fail.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "io/record_file.h"
#include "io/text/encoding.h"
#include "io/text/lines.h"

namespace feedline {
namespace {

void require_text(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kSignatures = {{
      {"PK\x03\x04", "a ZIP archive or an .xlsx workbook"},
      {"\xD0\xCF\x11\xE0", "an .xls workbook"},
      {"PAR1\x15", "a Parquet file"},
      {"\x28\xB5\x2F\xFD", "compressed with Zstandard"},
  }};
  for (const auto& [signature, kind] : kSignatures) {
    if (head.starts_with(signature)) invalid("the file is {}, not CSV text", kind);
  }
  // Exports pad with zeros and logs have escapes, but text has hardly any other control codes.
  head = head.substr(0, 4096);
  if (head.find('\n') != std::string_view::npos)
    head = head.substr(0, head.find_last_not_of('\0') + 1);
  const auto controls = std::ranges::count_if(head, [](char byte) {
    return (byte > '\0' && byte < '\t') || (byte > '\r' && byte < '\x1A');
  });
  const auto zeros = std::ranges::count(head, '\0');
  if (controls * 20 > std::ssize(head) || zeros * 2 > std::ssize(head)) {
    invalid("the file holds binary data, not CSV text: {}", excerpt(head));
  }
}

// What a failed download or checkout leaves under a table's name.
void require_no_other_format(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kOpenings = {{
      {"<!doctype", "a web page"},
      {"<html", "a web page"},
      {"<head>", "a web page"},
      {"<?xml", "XML"},
      {"versionhttps://git-lfs", "a Git LFS pointer, which `git lfs pull` replaces"},
  }};
  std::string start;  // In lower case, with no white space.
  for (const char byte : text.substr(0, 256)) {
    if (byte >= 'A' && byte <= 'Z') {
      start += static_cast<char>(byte - 'A' + 'a');
    } else if (static_cast<uint8_t>(byte) > ' ') {
      start += byte;
    }
  }
  for (const auto& [opening, kind] : kOpenings) {
    if (start.starts_with(opening)) invalid("the file is not CSV text, but {}", kind);
  }
}

Sample read_lines(Input& input, std::string_view encoding, size_t size) {
  constexpr int64_t kFewLineEnds = 16;
  const auto most = std::max(size, static_cast<size_t>(limit(Limit::kLineBytes)) + 1);
  Sample sample{.text = {}, .encoding = decode_text(input, encoding)};
  std::string& text = sample.text;
  int64_t line_ends = 0;
  try {
    while (text.size() <= (line_ends < kFewLineEnds ? most : size)) {
      const std::string_view block = input.peek(1).substr(0, size + 1);
      sample.is_whole = block.empty();
      if (sample.is_whole) return sample;
      if (text.empty() && sample.encoding.empty()) require_text(block);
      if (line_ends < kFewLineEnds) {
        line_ends += std::ranges::count_if(block, [](char c) { return c == '\n' || c == '\r'; });
      }
      text += block;
      input.skip(block.size());
    }
  } catch (const Error& error) {
    // The rows before the damage are good, and reading them will come to it.
    if (error.code() != Code::kDataLoss || line_ends == 0) throw;
  }
  if (line_ends == 0) require_within(Limit::kLineBytes, text.size(), "the first line");
  text.resize(text.find_last_of("\n\r") + 1);
  return sample;
}

// Has no records, and takes a sample as it is opened. So it sees what a reader will: the content,
// however that is compressed.
class SamplingFormat final : public TextFormat {
 public:
  explicit SamplingFormat(std::function<void(Input&)> take) : take_(std::move(take)) {}

  std::unique_ptr<RecordReader> open(Input& input) const override {
    take_(input);
    return std::make_unique<NoRecords>();
  }

 private:
  struct NoRecords final : RecordReader {
    std::optional<Piece> next(Input&) override { return std::nullopt; }
  };

  std::function<void(Input&)> take_;
};

}  // namespace

Sample read_sample(const std::string& path, const std::shared_ptr<const File>& file,
                   std::string_view encoding, size_t size) {
  constexpr size_t kBlockBytes = size_t{64} << 10;
  Sample sample;
  const auto take = [&](Input& input) {
    sample = read_lines(input, encoding, size);
    require_no_other_format(sample.text);
    if (!sample.encoding.empty()) return;
    sample.encoding = guess_encoding(sample.text);
    if (sample.encoding != kUtf8) sample.text = transcode(sample.text, sample.encoding);
  };
  const RecordFile opened(path, file, {std::make_shared<SamplingFormat>(take)}, kBlockBytes);
  return sample;
}

SampleRows::SampleRows(const Sample& sample, const CsvLayout& layout)
    : rest_(sample.text), layout_(layout) {
  for (; line_ <= layout.skip_lines; ++line_) {
    const std::optional<CsvRow> row = first_row(rest_, Dialect{.quoting = Quoting::kNone}, true);
    if (!row) break;
    rest_.remove_prefix(row->size);
  }
}

std::optional<SampleRow> SampleRows::next() {
  for (bool passed = false; const auto row = first_row(rest_, layout_, true); passed = true) {
    rest_.remove_prefix(row->size);
    const int64_t line = std::exchange(line_, line_ + row->lines);
    if (holds_cells(row->text, layout_)) return SampleRow{*row, line, passed};
  }
  return std::nullopt;
}

}  // namespace feedline
