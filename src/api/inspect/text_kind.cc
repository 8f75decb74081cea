#include "api/inspect/text_kind.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/fail.h"
#include "io/json/tree.h"
#include "io/text/dialect.h"

namespace feedline {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n";

// Exports pad with zeros and logs have escapes, but text has hardly any other control codes.
bool has_binary_codes(std::string_view start) {
  start = start.substr(0, 4096);
  if (start.find('\n') != std::string_view::npos) {
    start = start.substr(0, start.find_last_not_of('\0') + 1);
  }
  const auto controls = std::ranges::count_if(
      start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < 0x1A); });
  return controls * 50 > std::ssize(start);
}

// In lower case, with no white space.
std::string squeezed_opening(std::string_view start) {
  std::string opening;
  for (const char byte : start.substr(0, 256)) {
    if (kWhiteSpace.find(byte) != std::string_view::npos) continue;
    opening += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  }
  return opening;
}

bool is_json_object(JsonParser& parser, std::string_view line) {
  try {
    parser.parse(line);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// 0 unless that is half of the lines or more: some may be damaged. The last may be cut where the
// sample ends.
size_t count_json_lines(std::string_view start, bool is_whole) {
  JsonParser parser;
  size_t lines = 0;
  size_t objects = 0;
  while (!start.empty() && lines < kHeadRows) {
    const size_t end = std::min(start.find('\n'), start.size());
    const std::string_view line = start.substr(0, end);
    if (end == start.size() && !is_whole) {
      if (lines == 0) return squeezed_opening(line).starts_with("{\"") ? 1 : 0;
      break;
    }
    start.remove_prefix(std::min(end + 1, start.size()));
    if (line.find_first_not_of(kWhiteSpace) == std::string_view::npos) continue;
    ++lines;
    objects += is_json_object(parser, line) ? 1 : 0;
  }
  return 2 * objects >= lines ? objects : 0;
}

// Nearly all rows have as many cells, or most do and those are in one block: a title may be above.
bool is_table_in(const Sample& sample, Dialect dialect) {
  constexpr size_t kMostTitleRows = 6;
  const CsvLayout layout{.dialect = dialect, .skips_blanks = true};
  SampleRows rows(sample, layout);
  std::vector<size_t> widths;
  for (std::optional<SampleRow> row; widths.size() < kHeadRows && (row = rows.next());) {
    size_t& width = widths.emplace_back(0);
    for (Cells cells(row->text, dialect); !cells.done(); cells.next()) ++width;
  }
  const size_t usual = usual_width(widths);
  const auto fitting = static_cast<size_t>(std::ranges::count(widths, usual));
  if (usual < 2 || fitting < 2) return false;
  const size_t misfits = widths.size() - fitting;
  const auto first = std::ranges::find(widths, usual);
  const bool is_block = std::all_of(first, first + static_cast<ptrdiff_t>(fitting),
                                    [&](size_t width) { return width == usual; });
  return 10 * misfits <= widths.size() || (is_block && misfits < std::min(fitting, kMostTitleRows));
}

bool has_table_rows(std::string_view start, bool is_whole) {
  if (!is_whole) start = start.substr(0, start.find_last_of("\r\n") + 1);
  const Sample sample{.text = std::string(start), .encoding = "", .is_whole = is_whole};
  return std::ranges::any_of(std::string_view("\t;,|"), [&](char separator) {
    return is_table_in(sample, {separator, Quoting::kRelaxed}) ||
           (may_have_bare_quotes(separator) && is_table_in(sample, {separator, Quoting::kNone}));
  });
}

}  // namespace

TextKind kind_of_text(std::string_view start, bool is_whole) {
  if (has_binary_codes(start)) return {"unknown", "binary data"};
  const std::string opening = squeezed_opening(start);
  if (opening.starts_with("versionhttps://git-lfs")) {
    return {"unknown", "a Git LFS pointer, which `git lfs pull` replaces"};
  }
  if (opening.starts_with("<!doctype") || opening.starts_with("<html")) {
    return {"document", "a web page"};
  }
  if (opening.starts_with("<?xml")) return {"document", "XML"};
  const bool is_json_list = opening.starts_with("[{") || opening.starts_with("[[");
  if (const size_t objects = is_json_list ? 0 : count_json_lines(start, is_whole); objects > 0) {
    return {"jsonl", objects == 1 ? "a single JSON object" : ""};
  }
  if (opening.starts_with("[{") || opening.starts_with("{\"")) {
    return {"document", "JSON that does not have one object on each line"};
  }
  const bool has_lone_returns =
      start.find('\n') == std::string_view::npos && start.find('\r') < start.find_last_not_of('\r');
  return {has_table_rows(start, is_whole) ? "csv" : "text",
          has_lone_returns ? "lines that end in CR alone" : ""};
}

}  // namespace feedline
