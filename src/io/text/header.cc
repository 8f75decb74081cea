#include "io/text/header.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.h"
#include "base/utf8.h"
#include "io/text/dialect.h"
#include "io/text/numbers.h"

namespace feedline {
namespace {

// Years are the only numbers that often name columns.
enum class Content : uint8_t { kEmpty, kMissing, kText, kYear, kNumber };

Content content_of(std::string_view cell, const TableOptions& options) {
  if (cell.empty()) return Content::kEmpty;
  if (std::ranges::find(options.missing, cell) != options.missing.end()) return Content::kMissing;
  std::string scratch;
  for (const char decimal : {'.', ','}) {
    const Numeral numeral = Numeral::of(respell(cell, {decimal, true}, scratch));
    if (numeral.kind == Numeral::kText ||
        cell.find_first_of("0123456789") == std::string_view::npos)
      continue;
    return numeral.integer >= 1800 && numeral.integer <= 2200 ? Content::kYear : Content::kNumber;
  }
  return Content::kText;
}

struct HeadRow : SampleRow {
  std::vector<Content> cells{};

  size_t filled() const { return cells.size() - std::ranges::count(cells, Content::kEmpty); }
};

// The first rows of a file, each cell reduced to the kind of thing that it holds.
class Head {
 public:
  Head(const Sample& sample, const CsvLayout& layout, const TableOptions& options) {
    constexpr size_t kMostNotes = 10'000;
    SampleRows source(sample, layout);
    size_t notes = 0;
    for (std::optional<SampleRow> row;
         rows_.size() < std::min(notes, kMostNotes) + kHeadRows && (row = source.next());) {
      if (notes == rows_.size() && is_note(row->text)) ++notes;
      std::vector<Content>& contents = rows_.emplace_back(HeadRow{*row}).cells;
      for (Cells cells(row->text, layout.dialect); !cells.done();) {
        if (contents.size() == kMostColumns) {
          fail(Code::kResourceExhausted, "line {} has more than {} cells", row->line, kMostColumns);
        }
        contents.push_back(content_of(stripped(cells.next().raw), options));
      }
      widths_.push_back(contents.size());
    }
    if (rows_.empty()) invalid("the file is empty: it has no header and no rows");
    find_used_columns(notes < rows_.size() ? notes : 0);
  }

  const HeadRow& row(size_t index) const { return rows_[index]; }

  // Of the rows from `first` on: the width that most have, or else `otherwise`.
  size_t width_from(size_t first, size_t otherwise) const {
    const auto widths = std::span(widths_).subspan(first);
    const size_t usual = usual_width(widths);
    return 2 * std::ranges::count(widths, usual) > std::ssize(widths) ? usual : otherwise;
  }

  // Titles are passed over only on evidence, since the first row of data would take their place.
  size_t find_header() const {
    size_t index = 0;
    while (index < rows_.size() && !may_be_header(rows_[index])) ++index;
    if (index == rows_.size() || (index > 0 && !names_numbers(index) && !is_set_apart(index))) {
      invalid(
          "cannot tell where the table starts: line {} fills {} cell(s), but the rows below fill "
          "{}: {}; "
          "give skip_lines=, the number of lines above the header, or separator= if that is wrong",
          rows_[0].line, rows_[0].filled(), used_, excerpt(rows_[0].text));
    }
    if (has_rival_above(index)) refuse_rivals(index - 1);
    if (has_rival_below(index)) refuse_rivals(index);
    return index;
  }

  // With no header to mark where the table starts, nothing is passed over.
  void require_data_first() const {
    const HeadRow& first = rows_[0];
    if (is_note(first.text) || (!has_number(0) && (names_numbers(0) || !spans_table(first)))) {
      invalid(
          "line {} looks like a title or a header, not data: {}; give skip_lines=, the number of "
          "lines above the data, which may be 0",
          first.line, excerpt(first.text));
    }
  }

  // Whether it has a number where numbers follow, and nothing to suggest that it names them. An
  // empty first cell does: that is how a table is saved with its index.
  bool looks_like_data(size_t index) const {
    const std::vector<Content>& cells = rows_[index].cells;
    if (cells[0] == Content::kEmpty || names_numbers(index)) return false;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i] == Content::kNumber &&
          (index + 1 == rows_.size() || has_numbers_below(index, i)))
        return true;
    }
    return false;
  }

 private:
  void find_used_columns(size_t first) {
    std::vector<bool> is_used(usual_width(std::span(widths_).subspan(first)));
    for (const HeadRow& each : std::span(rows_).subspan(first)) {
      if (each.cells.size() != is_used.size()) continue;
      for (size_t i = 0; i < is_used.size(); ++i) {
        if (each.cells[i] == Content::kEmpty) continue;
        is_used[i] = true;
        extent_ = std::max(extent_, i + 1);
      }
    }
    used_ = std::ranges::count(is_used, true);
  }

  bool spans_table(const HeadRow& each) const {
    const bool names_all_but_index = each.cells[0] == Content::kEmpty && each.filled() + 1 == used_;
    return each.cells.size() >= extent_ && (2 * each.filled() > used_ || names_all_but_index);
  }

  bool may_be_header(const HeadRow& each) const {
    return spans_table(each) && (!is_note(each.text) || each.filled() <= used_);
  }

  // Several cells right above it may be names of groups, or a header that lacks some names.
  bool has_rival_above(size_t index) const {
    if (index == 0 || follows_gap(index)) return false;
    const HeadRow& above = rows_[index - 1];
    return !above.text.starts_with('#') && above.filled() > 1 && above.cells.size() + 1 >= extent_;
  }

  // Prose can be as wide as the table. A row of words below it may then be the header, but it may
  // as well be units, or data with a word for a missing number.
  bool has_rival_below(size_t index) const {
    const size_t next = index + 1;
    if (next == rows_.size()) return false;
    if (rows_[index].text.starts_with('#') && rows_[next].text.starts_with('#')) return true;
    if (is_note(rows_[index].text)) return !looks_like_data(next);
    if (has_number(next) || next + 1 == rows_.size()) return false;
    return follows_gap(next) ||
           (rows_[next].filled() > rows_[index].filled() && names_numbers(next));
  }

  [[noreturn]] void refuse_rivals(size_t index) const {
    const HeadRow& upper = rows_[index];
    const HeadRow& lower = rows_[index + 1];
    invalid(
        "cannot tell whether the header is line {}, {}, or a later one such as line {}, {}; give "
        "skip_lines={} for the first, or else the number of lines above the header{}",
        upper.line, excerpt(upper.text), lower.line, excerpt(lower.text), upper.line - 1,
        upper.text.starts_with('#') ? ", or comment='#'" : "");
  }

  bool has_number(size_t index) const {
    return std::ranges::count(rows_[index].cells, Content::kNumber) > 0;
  }

  bool follows_gap(size_t index) const {
    const bool gaps_go_on = index + 1 < rows_.size() && rows_[index + 1].follows_blank;
    return rows_[index].follows_blank && !gaps_go_on;
  }

  bool has_numbers_below(size_t index, size_t column) const {
    int64_t balance = 0;
    for (const HeadRow& below : std::span(rows_).subspan(index + 1)) {
      const Content content = column < below.cells.size() ? below.cells[column] : Content::kEmpty;
      if (content == Content::kText) balance -= 9;
      if (content >= Content::kYear) ++balance;
    }
    return balance > 0;
  }

  // Whether it has text above a column of numbers.
  bool names_numbers(size_t index) const {
    const std::vector<Content>& cells = rows_[index].cells;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i] == Content::kText && has_numbers_below(index, i)) return true;
    }
    return false;
  }

  // Whether the rows above it are marked as notes, are lone cells of a wide sheet, or end in a gap.
  bool is_set_apart(size_t index) const {
    const auto is_aside = [&](const HeadRow& each) {
      return each.text.starts_with('#') ||
             (each.filled() == 1 && used_ > 2 && each.cells.size() >= extent_);
    };
    return follows_gap(index) || std::ranges::all_of(std::span(rows_).first(index), is_aside);
  }

  std::vector<HeadRow> rows_;
  std::vector<size_t> widths_;
  size_t used_ = 0;    // Columns that have anything in them.
  size_t extent_ = 0;  // Cells up to the last of those.
};

Header parse_header(const SampleRow& row, Dialect dialect) {
  if (!is_utf8(row.text)) {
    invalid("line {} is not UTF-8: {}; give the file's encoding=", row.line, excerpt(row.text));
  }
  Header header;
  std::string scratch;
  for (Cells cells(row.text, dialect); !cells.done();) {
    const Cell cell = cells.next();
    if (cell.is_broken()) {
      invalid("line {}: cell {} of the header {}: {}; quotes=False reads quotes as text", row.line,
              header.names.size() + 1, describe(cell.flaw), excerpt(cell.raw));
    }
    header.names.emplace_back(stripped(cell.value(scratch)));
  }
  size_t padded = 0;
  for (size_t at = 0; (at = row.text.find({&dialect.separator, 1}, at) + 1) > 0;) {
    padded += row.text.substr(at).starts_with(' ') ? 1 : 0;
  }
  header.is_padded = padded > 0 && padded + 1 >= header.names.size();
  return header;
}

}  // namespace

Header find_header(const Sample& sample, const TableOptions& options, CsvLayout& layout) {
  const Head head(sample, layout, options);
  Header header;
  size_t first_data = 0;
  layout.has_header = options.header.value_or(options.names.empty());
  if (layout.has_header) {
    const size_t index = options.skip_lines ? 0 : head.find_header();
    const HeadRow& row = head.row(index);
    if (!options.header && head.looks_like_data(index)) {
      invalid(
          "line {} looks like data, not a header: {}; give names=[...] or header=False, "
          "or header=True if it is one",
          row.line, excerpt(row.text));
    }
    header = parse_header(row, layout.dialect);
    layout.skip_lines = row.line - 1;
    layout.header = row.text;
    first_data = index + 1;
  } else {
    if (!options.skip_lines) head.require_data_first();
    header.names.resize(head.width_from(0, head.row(0).cells.size()));
  }
  if (!options.names.empty()) {
    if (layout.has_header && options.names.size() > header.names.size()) {
      invalid("there are {} names, but the header has {} cells", options.names.size(),
              header.names.size());
    }
    header.names = options.names;
  }
  header.row_width = head.width_from(first_data, header.names.size());
  return header;
}

std::vector<std::string> distinct_names(std::vector<std::string> names) {
  const std::unordered_set<std::string> written(names.begin(), names.end());
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, int64_t> copies;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string stem = names[i].empty() ? text("column_{}", i + 1) : names[i];
    std::string name = stem;
    while (taken.contains(name) || (name != names[i] && written.contains(name))) {
      name = text("{}_{}", stem, ++copies[stem] + 1);
    }
    names[i] = *taken.insert(name).first;
  }
  return names;
}

}  // namespace feedline
