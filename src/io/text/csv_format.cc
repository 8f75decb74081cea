#include "io/text/csv_format.h"

#include "base/fail.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "io/text/encoding.h"
#include "io/text/lines.h"

namespace feedline {
namespace {

bool is_comment(std::string_view text, const CsvLayout& layout) {
  return !layout.comment.empty() && text.starts_with(layout.comment);
}

// It never passes the footer, so that the rows end there however often it is called.
std::optional<CsvRow> take_row(Input& input, const CsvLayout& layout) {
  std::string_view window = input.peek(1);
  if (window.empty()) return std::nullopt;
  std::optional<CsvRow> row = first_row(window, layout, false);
  while (!row) {
    const size_t seen = window.size();
    window = peek_further(input, seen, "the row, in which a quote may be left open,");
    row = first_row(window, layout, window.size() == seen);
  }
  if (starts_footer(row->text, layout)) return std::nullopt;
  input.skip(row->size);
  if (row->is_unclosed) invalid("a quote opens in this row, and the file ends before it closes");
  require_within(Limit::kLineBytes, row->text.size(), "the row");
  return row;
}

class CsvReader final : public RecordReader {
 public:
  CsvReader(CsvLayout layout, Input& input) : layout_(std::move(layout)) {
    const CsvLayout plain_lines{.dialect = {.quoting = Quoting::kNone}};
    while (first_number_ <= layout_.skip_lines && take_row(input, plain_lines)) ++first_number_;
    if (layout_.has_header) pass_header(input);
  }

  int64_t first_number() const override { return first_number_; }

  std::optional<Piece> next(Input& input) override {
    const std::optional<CsvRow> row = take_row(input, layout_);
    if (!row) return std::nullopt;
    // In a table of one column, a cell may well equal its name.
    if (row->text == layout_.header &&
        row->text.find(layout_.dialect.separator) != std::string_view::npos) {
      invalid("this row repeats the header, as when files are joined; read them as a list");
    }
    return Piece{
        .record = row->text, .is_record = holds_cells(row->text, layout_), .count = row->lines};
  }

 private:
  void pass_header(Input& input) {
    CsvLayout above_rows = layout_;
    above_rows.footer.clear();
    const std::optional<CsvRow> row = take_row(input, above_rows);
    if (!row) invalid("the file ends before its header");
    if (!layout_.header.empty() && row->text != layout_.header) {
      fail(Code::kDataLoss, "the header was {} when the dataset was made, and is now {}",
           excerpt(layout_.header), excerpt(row->text));
    }
    first_number_ += row->lines;
  }

  CsvLayout layout_;
  int64_t first_number_ = 1;
};

class CsvFormat final : public TextFormat {
 public:
  explicit CsvFormat(CsvLayout layout) : layout_(std::move(layout)) {}

  std::unique_ptr<RecordReader> open(Input& input) const override {
    decode_text(input, layout_.encoding);
    return std::make_unique<CsvReader>(layout_, input);
  }

 private:
  CsvLayout layout_;
};

}  // namespace

RecordFormatPtr csv_format(CsvLayout layout) {
  return std::make_shared<CsvFormat>(std::move(layout));
}

std::optional<CsvRow> first_row(std::string_view text, const CsvLayout& layout, bool ends_file) {
  const Dialect dialect =
      is_comment(text, layout) ? Dialect{.quoting = Quoting::kNone} : layout.dialect;
  std::optional<CsvRow> row = first_row(text, dialect, ends_file);
  if (row && layout.skips_blanks && row->text.size() == text.size()) {
    row->text = text.substr(0, text.find_last_not_of(kEndPadding) + 1);
  }
  return row;
}

bool starts_footer(std::string_view row, const CsvLayout& layout) {
  return !layout.footer.empty() && row.starts_with(layout.footer);
}

bool holds_cells(std::string_view row, const CsvLayout& layout) {
  return !is_comment(row, layout) && !(layout.skips_blanks && is_blank(row, layout.dialect));
}

}  // namespace feedline
