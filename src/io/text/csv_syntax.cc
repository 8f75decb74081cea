#include "io/text/csv_syntax.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace feedline {
namespace {

// Where the first of `wanted` is, from `at` on, or else the size of `text`. It tests eight bytes at
// a time: cells are too short to pay for a call to memchr or a dispatch to vector code.
template <class... Chars>
size_t find_any(std::string_view text, size_t at, Chars... wanted) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  if constexpr (std::endian::native == std::endian::little) {
    for (uint64_t word = 0; at + sizeof(word) <= text.size(); at += sizeof(word)) {
      std::memcpy(&word, text.data() + at, sizeof(word));
      // A borrow can mark a byte falsely, but only above one that is truly zero.
      const auto zeros = [](uint64_t x) { return (x - kOnes) & ~x & (kOnes << 7U); };
      const uint64_t found = (zeros(word ^ (kOnes * static_cast<uint8_t>(wanted))) | ...);
      if (found != 0) return at + (std::countr_zero(found) / 8);
    }
  }
  while (at < text.size() && ((text[at] != wanted) && ...)) ++at;
  return at;
}

bool is_padding(char byte, Dialect dialect) {
  return byte == ' ' && dialect.quoting == Quoting::kRelaxed && dialect.separator != ' ';
}

size_t after_padding(std::string_view text, size_t at, Dialect dialect) {
  while (at < text.size() && is_padding(text[at], dialect)) ++at;
  return at;
}

bool opens_cell(std::string_view row, size_t quote, Dialect dialect) {
  while (quote > 0 && is_padding(row[quote - 1], dialect)) --quote;
  return quote == 0 || row[quote - 1] == dialect.separator;
}

// The place after the quote that ends a quoted cell, or npos. Adds the cell's line ends to `lines`.
size_t after_quoted(std::string_view text, size_t at, Dialect dialect, int64_t& lines) {
  while ((at = find_any(text, at, '"', '\n', '\r')) < text.size()) {
    const char found = text[at++];
    const char next = at < text.size() ? text[at] : dialect.separator;
    if (found != '"') {
      if (found == '\n' || next != '\n') ++lines;
    } else if (next == '"') {
      ++at;
    } else if (dialect.quoting == Quoting::kRelaxed || next == dialect.separator || next == '\n' ||
               next == '\r') {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::optional<CsvRow> first_row(std::string_view text, Dialect dialect, bool ends_file) {
  CsvRow row;
  const char quote = dialect.quoting == Quoting::kNone ? '\n' : '"';
  size_t at = 0;
  while ((at = find_any(text, at, '\n', '\r', quote)) < text.size() && text[at] == '"') {
    at = opens_cell(text, at, dialect) ? after_quoted(text, at + 1, dialect, row.lines) : at + 1;
    row.is_unclosed = at == std::string_view::npos;
    at = std::min(at, text.size());
  }
  const std::string_view end = text.substr(at, 2);
  if (text.empty() || (!ends_file && (end.empty() || end == "\r"))) return std::nullopt;
  row.text = text.substr(0, at);
  row.size = std::min(at + (end == "\r\n" ? 2 : 1), text.size());
  return row;
}

bool is_blank(std::string_view row, Dialect dialect) {
  const auto is_filler = [&](char byte) {
    return byte == dialect.separator || byte == ' ' || byte == '\t' ||
           kEndPadding.find(byte) != std::string_view::npos;
  };
  const std::string_view rest = row.substr(std::ranges::find_if_not(row, is_filler) - row.begin());
  // A lone "" is how a table of one column says that a cell is empty.
  if (!rest.starts_with("\"\"") || row.size() == 2) return rest.empty();
  for (Cells cells(row, dialect); !cells.done();) {
    if (const Cell cell = cells.next(); cell.is_broken() || !stripped(cell.raw).empty()) {
      return false;
    }
  }
  return true;
}

std::string_view stripped(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  if (!text.empty() && is_visible(text.front()) && is_visible(text.back())) return text;
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    if (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
    if (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string_view Cell::unescape(std::string& scratch) const {
  scratch.clear();
  for (size_t at = 0; at < raw.size();) {
    const size_t end = find_any(raw, at, '"') + 1;
    scratch += raw.substr(at, end - at);
    at = end + 1;
  }
  return scratch;
}

std::string_view describe(Cell::Flaw flaw) {
  switch (flaw) {
    case Cell::Flaw::kStrayQuote:
      return "has a quote, but is not in quotes";
    case Cell::Flaw::kTextAfterQuote:
      return "is in quotes, and has a quote inside that is not doubled";
    case Cell::Flaw::kUnclosed:
      return "has no closing quote";
    case Cell::Flaw::kNone:
      break;
  }
  return "has no flaw";
}

Cell Cells::next() {
  const char separator = dialect_.separator;
  Cell cell;
  size_t end = find_any(rest_, 0, separator, dialect_.quoting == Quoting::kNone ? separator : '"');
  if (end < rest_.size() && rest_[end] != separator) {
    if (after_padding(rest_, 0, dialect_) == end) return next_quoted(end + 1);
    cell.flaw = Cell::Flaw::kStrayQuote;
    end = find_any(rest_, end, separator);
  }
  cell.raw = rest_.substr(0, end);
  pass(end);
  return cell;
}

Cell Cells::next_quoted(size_t start) {
  Cell cell;
  cell.is_quoted = true;
  size_t quote = find_any(rest_, start, '"');
  while (quote + 1 < rest_.size() && rest_[quote + 1] == '"') {
    cell.has_doubled_quotes = true;
    quote = find_any(rest_, quote + 2, '"');
  }
  cell.raw = rest_.substr(start, quote - start);
  if (quote == rest_.size()) {
    cell.flaw = Cell::Flaw::kUnclosed;
    pass(quote);
    return cell;
  }
  const size_t after = after_padding(rest_, quote + 1, dialect_);
  const size_t end = find_any(rest_, after, dialect_.separator);
  if (end != after) cell.flaw = Cell::Flaw::kTextAfterQuote;
  pass(end);
  return cell;
}

void Cells::pass(size_t separator_at) {
  done_ = separator_at == rest_.size();
  rest_.remove_prefix(done_ ? separator_at : separator_at + 1);
}

void Cells::pass_line_ends() {
  while (rest_.starts_with('\n') || rest_.starts_with('\r')) {
    rest_.remove_prefix(1);
    done_ = rest_.empty();
  }
}

}  // namespace feedline
