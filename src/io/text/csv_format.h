#pragma once

#include <cstdint>
#include <string>

#include "io/record_format.h"
#include "io/text/csv_syntax.h"

namespace feedline {

// Where the rows of a CSV file are.
struct CsvLayout {
  std::string encoding{};  // As decode_text() takes it.
  Dialect dialect{};
  int64_t skip_lines = 0;  // Lines above the table, whatever quotes they have.
  bool has_header = false;
  std::string header{};  // Unless empty, the header's text, which no other row may repeat.
  bool skips_blanks = false;
  std::string comment{};  // Unless empty, lines that start with it are passed over.
  std::string footer{};   // Unless empty, the rows end before the first that starts with it.

  friend bool operator==(const CsvLayout&, const CsvLayout&) = default;
};

// Its records are whole rows with no line end, numbered by the line that they start on.
RecordFormatPtr csv_format(CsvLayout layout);

// As first_row(), but a comment is one line, whatever quotes it has, and a layout that skips blanks
// drops the padding at the end of the file.
std::optional<CsvRow> first_row(std::string_view text, const CsvLayout& layout, bool ends_file);

bool starts_footer(std::string_view row, const CsvLayout& layout);

// False for a blank row or a comment, where the layout passes over those.
bool holds_cells(std::string_view row, const CsvLayout& layout);

}  // namespace feedline
