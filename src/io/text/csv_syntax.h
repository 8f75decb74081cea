#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// How CSV is cut into rows and cells. Nothing here throws: callers decide what a flaw means.
namespace feedline {

// The numbers are part of the plan format.
enum class Quoting : uint8_t {
  kNone = 0,     // A quote is text like any other.
  kStrict = 1,   // TensorFlow's: a quoted cell ends only at a quote before a separator or line end.
  kRelaxed = 2,  // Spaces may surround a quoted cell, which ends at its first lone quote.
};

struct Dialect {
  char separator = ',';
  Quoting quoting = Quoting::kStrict;

  friend bool operator==(const Dialect&, const Dialect&) = default;
};

struct CsvRow {
  std::string_view text;  // Without its line end, which is LF, CRLF or CR.
  size_t size = 0;        // With it.
  int64_t lines = 1;
  bool is_unclosed = false;  // The file ends inside its quotes.
};

// The row that `text` starts with. Nothing if that takes more text to tell, or there is none.
std::optional<CsvRow> first_row(std::string_view text, Dialect dialect, bool ends_file);

// DOS ended a file with Ctrl-Z, and some exports fill their last block with zeros.
inline constexpr std::string_view kEndPadding("\x1A\0", 2);

// Whether its cells have only white space or that padding.
bool is_blank(std::string_view row, Dialect dialect);

// Without the spaces, tabs and no-break spaces around it.
std::string_view stripped(std::string_view text);

struct Cell {
  enum class Flaw : uint8_t { kNone, kStrayQuote, kTextAfterQuote, kUnclosed };

  std::string_view raw;  // Without the quotes around it, but those inside it are still doubled.
  bool is_quoted = false;
  bool has_doubled_quotes = false;
  Flaw flaw = Flaw::kNone;

  // Whether its quotes make no sense even to a reader that allows stray ones.
  bool is_broken() const { return flaw > Flaw::kStrayQuote; }

  // The text that it stands for, which may be put in `scratch`.
  std::string_view value(std::string& scratch) const {
    return has_doubled_quotes ? unescape(scratch) : raw;
  }

 private:
  std::string_view unescape(std::string& scratch) const;
};

// What is wrong with a cell, as a predicate: "has ...".
std::string_view describe(Cell::Flaw flaw);

// The cells of a row, from left to right. An empty row has one.
class Cells {
 public:
  Cells(std::string_view row, Dialect dialect) : rest_(row), dialect_(dialect) {}

  bool done() const { return done_; }
  Cell next();

  // Passes line ends before the next cell. If only those are left, there is no next cell.
  void pass_line_ends();

 private:
  Cell next_quoted(size_t start);
  void pass(size_t separator_at);

  std::string_view rest_;
  Dialect dialect_;
  bool done_ = false;
};

}  // namespace feedline
